package web

import (
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/belfry/belfry/schemas"
)

// row is one line of a timeline: an event, and for a trigger how its run ended.
type row struct {
	schemas.Entry
	// Label says what happened.
	Label string
	// When is the occurrence, or the time of an event that has none.
	When time.Time
	// Occurrence is true if "why?" can be asked of When.
	Occurrence bool
	// Endings holds a trigger's results and cancels, oldest first.
	Endings []schemas.Entry
	// Command runs a missed span.
	Command string
}

// timeline turns a schedule's events into rows, both newest first. A result or
// cancel joins the row of its trigger where that is among the events.
func timeline(ns schemas.Namespace, name string, entries []schemas.Entry) []row {
	type attempt struct {
		id     string
		number int
	}
	var rows []row
	triggers := map[attempt]int{}
	for _, e := range slices.Backward(entries) {
		key := attempt{e.ID, e.Attempt}
		if i, ok := triggers[key]; ok && (e.Kind == schemas.KindResult || e.Kind == schemas.KindCancel) {
			rows[i].Endings = append(rows[i].Endings, e)
			continue
		}
		r := row{Entry: e, Label: string(e.Kind), When: e.At.Time}
		switch e.Kind {
		case schemas.KindTrigger:
			triggers[key] = len(rows)
			r.Label, r.When, r.Occurrence = triggerLabel(e), e.ScheduledFor, e.Source == schemas.SourceCron
		case schemas.KindSkipped:
			r.When, r.Occurrence = e.ScheduledFor, e.Source == schemas.SourceCron
		case schemas.KindMissed:
			r.When, r.Occurrence, r.Command = e.To, true, runCommand(ns, name, e.ID)
		case schemas.KindResult, schemas.KindCancel:
			r.Endings = []schemas.Entry{e}
		case schemas.KindRejected:
			// The refusal may quote the refused body, and so a payload.
			r.Error = ""
		}
		rows = append(rows, r)
	}
	slices.Reverse(rows)
	return rows
}

func triggerLabel(e schemas.Entry) string {
	switch {
	case e.Attempt > 1:
		return "retried"
	case e.Source == schemas.SourceBackfill:
		return "backfilled"
	case isTrue(e.CatchUp):
		return "caught up"
	}
	return "fired"
}

// Tone is the colour of the row's mark: that of its ending if the run went wrong.
func (r row) Tone() string {
	if len(r.Endings) == 0 || slices.ContainsFunc(r.Endings, func(e schemas.Entry) bool { return e.Status == schemas.RunOK }) {
		return tone(r.Label)
	}
	return endingTone(r.Endings[0])
}

func endingTone(e schemas.Entry) string {
	if e.Kind == schemas.KindCancel {
		return tone(e.Reason)
	}
	return tone(e.Status)
}

// runCommand is the shell command that runs a missed span's last occurrence.
func runCommand(ns schemas.Namespace, name, id string) string {
	flags := []string{"--missed", id}
	if ns != schemas.DefaultNamespace {
		flags = append(flags, "--namespace", string(ns))
	}
	args := slices.Concat([]string{name}, flags)
	if name[0] == '-' {
		args = append(flags, "--", name)
	}
	return "belfry run " + shellescape.QuoteCommand(args)
}
