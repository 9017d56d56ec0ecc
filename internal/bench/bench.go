// Package bench measures the built belfry binary on real servers, beside NATS's
// own message schedules (the peer) and bare publishing (the floor). Every case
// reads the stream afterwards, and fails unless each event is there exactly
// once. It reads /proc, so it runs on Linux.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"
)

// The sides.
const (
	sideBelfry = "belfry"
	sidePeer   = "peer"
	sideFloor  = "floor"
)

// Sides lists what can be measured side by side.
var Sides = []string{sideBelfry, sidePeer, sideFloor}

// Config says what to measure.
type Config struct {
	// Cases are all of them if empty.
	Cases, Sides []string
	Seed         uint64
	// Scale multiplies every size.
	Scale float64
	// Runs is how many runs a median is taken of, and LongRuns the same for the
	// figures of which one run takes about a minute or more.
	Runs, LongRuns int
	// Hold is how long per-second schedules must be kept up with.
	Hold time.Duration
	// Profiles is a folder for profiles of Belfry, and Plot a file for the
	// plot. Either may be empty.
	Profiles, Plot string
	// Log receives progress, each run's figure and the CPU time used.
	Log io.Writer
}

// session is one use of the benchmark.
type session struct {
	Config
	inputs
	rand    *rand.Rand
	dir     string
	started time.Time
	current string // the case that is running
	rows    []row
	points  []point
	sites   []*site
	files   int // counts the profiles
}

// Run measures the cases and writes their table to out. A case that fails does
// not stop the others. A target that is not met shows in the table, and is no error.
func Run(ctx context.Context, cfg Config, out io.Writer) error {
	if err := cfg.check(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "belfry-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	in, err := newInputs(cfg.Seed)
	if err != nil {
		return err
	}
	s := &session{Config: cfg, inputs: in, dir: dir, started: time.Now()}
	for _, g := range groups {
		i := slices.IndexFunc(g.cases, func(c benchCase) bool { return s.wants(c.name) })
		if i < 0 || ctx.Err() != nil {
			continue
		}
		s.begin(g.cases[i].name)
		if failure := g.run(ctx, s); failure != nil {
			s.logf("failed: %v%s", failure, s.belfryLogs())
			err = errors.Join(err, fmt.Errorf("%s: %w", s.current, failure))
		}
		s.closeSites()
	}
	s.logf("done")
	return errors.Join(err, writeTable(out, s.rows), s.savePlot())
}

func (c Config) check() error {
	for _, name := range c.Cases {
		if !slices.Contains(caseNames(), name) {
			return fmt.Errorf("there is no case %q: choose from %s", name, strings.Join(caseNames(), ", "))
		}
	}
	for _, side := range c.Sides {
		if !slices.Contains(Sides, side) {
			return fmt.Errorf("there is no side %q: choose from %s", side, strings.Join(Sides, ", "))
		}
	}
	switch {
	case len(c.Sides) == 0:
		return errors.New("sides is empty: give at least one")
	case c.Runs < 1 || c.LongRuns < 1:
		return fmt.Errorf("runs is %d and long-runs is %d: each must be at least 1", c.Runs, c.LongRuns)
	case !(c.Scale > 0 && c.Scale <= 10):
		return fmt.Errorf("scale is %v: it must be above 0 and at most 10", c.Scale)
	case c.Hold < time.Second:
		return fmt.Errorf("hold is %s: it must be at least 1s", c.Hold)
	case c.Profiles != "":
		return os.MkdirAll(c.Profiles, 0o750)
	}
	return nil
}

func (s *session) wants(name string) bool { return len(s.Cases) == 0 || slices.Contains(s.Cases, name) }

func (s *session) wantsSide(side string) bool { return slices.Contains(s.Sides, side) }

// begin makes name the running case, if it was asked for. A case draws the same
// random numbers whichever cases ran before it.
func (s *session) begin(name string) bool {
	if !s.wants(name) {
		return false
	}
	s.current, s.rand, s.now = name, s.source(-1), time.Now()
	return true
}

// size scales a case's full size.
func (s *session) size(full int) int { return max(1, int(float64(full)*s.Scale)) }

func (s *session) logf(format string, args ...any) {
	_, _ = fmt.Fprintf(s.Log, "%5.0fs %s: %s\n", time.Since(s.started).Seconds(), s.current, fmt.Sprintf(format, args...))
}

func sleepUntil(ctx context.Context, t time.Time) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(t)):
		return nil
	}
}

// secondAfter is the first whole second that is more than lead away.
func secondAfter(lead time.Duration) time.Time {
	return time.Now().Add(lead + time.Second).Truncate(time.Second)
}
