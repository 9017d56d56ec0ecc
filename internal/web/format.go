package web

import (
	"cmp"
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/belfry/belfry/schemas"
)

// formats are the functions that templates call. Each returns plain text, which
// html/template escapes.
var formats = template.FuncMap{
	"relative":   humanize.Time,
	"day":        func(t time.Time) string { return t.Format("Mon 2 Jan 2006") },
	"clock":      func(t time.Time) string { return t.Format(time.TimeOnly) },
	"offset":     offset,
	"rfc3339":    func(t time.Time) string { return t.Format(time.RFC3339) },
	"millis":     millis,
	"percent":    func(p float64) string { return fmt.Sprintf("%.2f%%", p) },
	"number":     func(n int) string { return humanize.Comma(int64(n)) },
	"plural":     func(n int, noun string) string { return english.Plural(n, noun, "") },
	"int":        func(n int64) int { return int(n) },
	"words":      func(code any) string { return strings.ReplaceAll(fmt.Sprint(code), "_", " ") },
	"isTrue":     isTrue,
	"lastResult": lastResult,
	"reason":     reason,
	"plan":       plan,
	"tone":       tone,
	"endingTone": endingTone,
}

// offset names a time's distance from UTC. Times come in the schedule's zone
// and are shown so, whatever the zone of the replica or the reader.
func offset(t time.Time) string { return "UTC" + strings.TrimSuffix(t.Format("Z07:00"), "Z") }

func millis(ms float64) string {
	switch {
	case ms >= 1000:
		return humanize.FtoaWithDigits(ms/1000, 1) + " s"
	case ms >= 100:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return humanize.FtoaWithDigits(ms, 1) + " ms"
}

func isTrue(b *bool) bool { return b != nil && *b }

var tones = map[string]string{
	"active": "good", "fired": "good", "retried": "good", "ok": "good",
	"caught up": "info", "caught_up": "info", "backfilled": "info",
	"missed": "warn",
	"failed": "bad", "timeout": "bad", "rejected": "bad",
}

// tone is the style class for a state, label, status or outcome.
func tone(word any) string { return cmp.Or(tones[fmt.Sprint(word)], "quiet") }

var reasons = map[schemas.Reason]string{
	schemas.ReasonTooOld:      "older than catch_up_max_age",
	schemas.ReasonEdited:      "the schedule was changed or paused since",
	schemas.ReasonNextDue:     "the next was too close",
	schemas.ReasonWindow:      "it was outside the windows by then",
	schemas.ReasonLimit:       "the recovery had reached BELFRY_CATCHUP_LIMIT",
	schemas.ReasonMaxCount:    "more than catch_up_max_count",
	schemas.ReasonPolicy:      "catch_up is none",
	schemas.ReasonOverlap:     "an earlier run was still open",
	schemas.ReasonQueueFull:   "the queue of runs was full",
	schemas.ReasonHistoryLost: "the events that would tell whether it fired are gone",
	schemas.ReasonTimeout:     "no result came in time",
	schemas.ReasonReplaced:    "a newer run replaced it",
	schemas.ReasonPaused:      "the schedule was paused",
}

func reason(r schemas.Reason) string { return cmp.Or(reasons[r], string(r)) }

// plan says what was to be done about a missed span.
func plan(catchUps int, r schemas.Reason) string {
	text := "No catch-up"
	if catchUps > 0 {
		text = english.Plural(catchUps, "catch-up", "") + " planned"
	}
	if r != "" {
		text += ": " + reason(r)
	}
	return text + "."
}

func lastResult(v schemas.View) schemas.RunStatus {
	if v.LastResult == nil {
		return ""
	}
	return *v.LastResult
}
