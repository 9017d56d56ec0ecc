package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// samples are measurements of one thing.
type samples []float64

// quantile is by nearest rank, and NaN if there are no samples.
func (s samples) quantile(q float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Clone(s)
	slices.Sort(sorted)
	return sorted[max(0, int(math.Ceil(q*float64(len(s))))-1)]
}

func (s samples) median() float64 {
	if len(s)%2 == 0 {
		return (s.quantile(0.5) + s.quantile(0.5+0.5/float64(len(s)))) / 2
	}
	return s.quantile(0.5)
}

// A unit writes a figure.
type unit func(float64) string

func seconds(v float64) string {
	if v < 0.9995 {
		return fmt.Sprintf("%.3g ms", v*1000)
	}
	return fmt.Sprintf("%.2f s", v)
}
func whole(v float64) string     { return humanize.Comma(int64(math.Round(v))) }
func perSecond(v float64) string { return whole(v) + "/s" }
func megabytes(v float64) string { return whole(v/1e6) + " MB" }
func percent(v float64) string   { return fmt.Sprintf("%.2f%%", v*100) }
func times(v float64) string     { return fmt.Sprintf("%.2fx", v) }
func count(n int) string         { return whole(float64(n)) }

// A row is one figure. baseline is Belfry's own under the easier condition that the figure names.
type row struct {
	name, figure                  string
	unit                          unit
	belfry, peer, floor, baseline samples
	score                         score
	target                        target
}

// A score is what a row's target applies to, from the medians of its runs.
type score int

const (
	itself score = iota
	peerOverBelfry
	belfryOverPeer
	belfryOverFloor
	belfryOverBaseline
	belfryLessFloor
)

func (r row) scored() (float64, unit, string) {
	own := r.belfry.median()
	switch r.score {
	case peerOverBelfry:
		return r.peer.median() / own, times, "peer/Belfry"
	case belfryOverPeer:
		return own / r.peer.median(), times, "Belfry/peer"
	case belfryOverFloor:
		return own / r.floor.median(), times, "Belfry/floor"
	case belfryOverBaseline:
		return own / r.baseline.median(), times, "Belfry/baseline"
	case belfryLessFloor:
		return own - r.floor.median(), r.unit, "Belfry-floor"
	default:
		return own, r.unit, ""
	}
}

// A target bounds a score from below or from above. The zero value is none.
type target struct{ least, most, aim float64 }

func (t target) judge(value float64, write unit) (text, met string) {
	switch {
	case t.least > 0:
		text = "at least " + write(t.least)
	case t.most > 0:
		text = "at most " + write(t.most)
	}
	switch {
	case text == "" || math.IsNaN(value):
	case t.least > 0 && value < t.least, t.most > 0 && value > t.most:
		met = "NO"
	default:
		met = "yes"
	}
	if t.aim > 0 {
		text = strings.TrimPrefix(text+", aim "+write(t.aim), ", ")
	}
	return text, met
}

func (r row) columns() []samples { return []samples{r.belfry, r.peer, r.floor, r.baseline} }

// report adds rows to the table, and logs the runs behind them.
func (s *session) report(rows ...row) {
	for _, r := range rows {
		r.name = s.current
		s.rows = append(s.rows, r)
		text := r.figure
		for i, runs := range r.columns() {
			separator := "; " + []string{sideBelfry, sidePeer, sideFloor, "baseline"}[i] + " "
			for _, figure := range runs {
				text, separator = text+separator+r.unit(figure), ", "
			}
		}
		s.logf("%s", text)
	}
}

// writeTable writes Markdown that also reads well in a terminal.
func writeTable(out io.Writer, rows []row) error {
	head := []string{"Case", "Figure", "Belfry", "Peer", "Floor", "Baseline", "Comparison", "Target", "Met"}
	lines := [][]string{head, slices.Repeat([]string{"---"}, len(head))}
	for _, r := range rows {
		line := []string{r.name, r.figure}
		for _, runs := range r.columns() {
			line = append(line, cell(runs.median(), r.unit))
		}
		value, write, how := r.scored()
		comparison := cell(value, write)
		if comparison == "" || how == "" {
			comparison, how = "", ""
		}
		text, met := r.target.judge(value, write)
		lines = append(lines, append(line, comparison+" "+how, text, met))
	}
	w := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	for _, line := range lines {
		_, _ = fmt.Fprintf(w, "| %s\t|\n", strings.Join(line, "\t| ")) // Flush has the error
	}
	return w.Flush()
}

func cell(value float64, write unit) string {
	if math.IsNaN(value) {
		return ""
	}
	return write(value)
}
