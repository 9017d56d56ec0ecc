package history

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/belfry/belfry/schemas"
)

var reasons = map[schemas.Reason]string{
	schemas.ReasonTooOld:    "it was older than catch_up_max_age allows",
	schemas.ReasonEdited:    "the schedule was changed, paused or deleted before it could be sent",
	schemas.ReasonNextDue:   "the next occurrence had fired or was due within a minute",
	schemas.ReasonWindow:    "Belfry came back to it outside the schedule's windows",
	schemas.ReasonLimit:     "the recovery pass had used up BELFRY_CATCHUP_LIMIT",
	schemas.ReasonMaxCount:  "only the newest catch_up_max_count are sent",
	schemas.ReasonPolicy:    "catch_up is none",
	schemas.ReasonOverlap:   "max_concurrent runs were still open",
	schemas.ReasonQueueFull: "the overlap queue was full",
	schemas.ReasonReplaced:  "a newer trigger took its place under kill_and_run",
	schemas.ReasonPaused:    "the schedule was paused with cancel",
}

// because spells out a reason, and names it as the record does.
func because(reason schemas.Reason) string {
	if words, ok := reasons[reason]; ok {
		return fmt.Sprintf("%s (%s)", words, reason)
	}
	return schemas.Quote(cmp.Or(string(reason), "no reason given"))
}

// subject names the occurrence, with whatever moves it.
func (f *facts) subject() string {
	var asides []string
	if due := f.due; due != nil {
		if due.ShiftedFrom != 0 {
			asides = append(asides, "moved to a business day from "+f.second(due.ShiftedFrom))
		}
		if due.Began >= (due.At+1)*1e6 {
			asides = append(asides, "which had passed when it was saved, at "+f.stamp(time.UnixMicro(due.Began)))
		}
		if jitter := due.Def.Options.Jitter; jitter > 0 {
			asides = append(asides, fmt.Sprintf("delayed %s by jitter", jitter))
		}
	}
	if asides == nil {
		return "The occurrence at " + f.second(f.at)
	}
	return fmt.Sprintf("The occurrence at %s (%s)", f.second(f.at), strings.Join(asides, "; "))
}

// remedy gives the command that sends the occurrence after all, if there is one.
func (f *facts) remedy() string {
	if len(f.line) == 0 || f.line.Current().Deleted() || f.backfill != nil && f.alive(f.backfill) {
		return ""
	}
	if span := f.span; span != nil && span.id.At == f.at && f.alive(span) {
		return " To send it: " + f.command("run", "--missed", span.ID) + "."
	}
	if f.line.Current().Timing.Count(f.at-1, f.at) == 0 {
		return "" // a backfill goes by the present timing
	}
	return " To send it: " + f.command("backfill", "--from", f.second(f.at), "--to", f.second(f.at)) + "."
}

// lane says what a catch-up or a backfill is waiting for.
func (f *facts) lane() string {
	switch d := f.line.Current(); {
	case d.Paused(f.now):
		return "it waits while the schedule is paused, so until " + f.command("resume")
	case !d.Timing.Open(f.now / 1e6):
		return "it waits until the schedule's windows open"
	case d.Options.Run != nil:
		return "it waits its turn in the catch-up lane, and for a place among the open runs"
	}
	return "it waits its turn in the catch-up lane"
}

// command writes a command line for the schedule. Names, ids and times need no quoting.
func (f *facts) command(verb string, flags ...string) string {
	words := append([]string{"belfry", verb, f.name}, flags...)
	if strings.HasPrefix(f.name, "-") {
		words = append(append([]string{"belfry", verb}, flags...), "--", f.name)
	}
	return "`" + strings.Join(words, " ") + "`"
}

func (f *facts) second(at int64) string { return time.Unix(at, 0).In(f.zone).Format(time.RFC3339) }

func (f *facts) stamp(t time.Time) string { return t.In(f.zone).Format(schemas.StampLayout) }

func (f *facts) when(e *event) string { return f.stamp(e.At.Time) }
