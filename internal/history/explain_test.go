package history

import (
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/schemas"
)

func TestExplain(t *testing.T) {
	const (
		hour    = time.Hour
		hourly  = `{"cron":"30 * * * *"}`
		tracked = `{"cron":"30 * * * *","run":{}}`
		first   = 30 * time.Minute
	)
	attempt := func(w *world, o progress.Order, n int) {
		w.Fire(w.Def, o, progress.Attempt{Number: n, Max: 3, Timeout: time.Minute})
	}
	result := func(w *world, o progress.Order, n int, status schemas.RunStatus, retry time.Duration) {
		note := progress.Note{Op: progress.OpResult, Attempt: n, Status: status}
		if retry > 0 {
			note.Error, note.RetryAt = "disk\nfull", w.Stamp(w.Now+retry.Microseconds())
		}
		w.Note(o.ID, note)
	}
	closed := func(w *world, days ...string) {
		w.save(catalog.Entry{Key: "calendar/shut", Stored: catalog.Stored{Calendar: &schemas.Calendar{Closed: days}}})
	}
	reopened := func(w *world) {
		closed(w.at(time.Second), "2027-01-04")
		w.at(time.Minute).put(`{"cron":"30 * * * *","holidays":{"calendars":["shut"]}}`, false)
		closed(w.at(hour), "2027-02-01")
	}
	nothing := func(*world) {}
	for _, c := range []struct {
		name, schedule string
		story          func(*world)
		at             time.Duration
		outcome        schemas.Outcome
		words, kinds   string
	}{
		{"ahead", hourly, nothing, first, "still_ahead", "is due at 2027-01-04T00:30:00.000Z", ""},
		{"due", hourly, func(w *world) { w.at(hour) }, first, "still_ahead", "has not fired yet", ""},
		{"between", hourly, nothing, hour, "not_an_occurrence", "not one of the schedule's times", ""},
		{"window", `{"cron":"30 * * * *","windows":{"mon":["09:00-17:00"]}}`, nothing, first, "outside_window", "09:00-17:00", ""},
		{"before creation", hourly, nothing, -first, "not_an_occurrence", "before the schedule was created, at 2027-01-04T00:00:00.000Z. To send it: `belfry backfill job", ""},
		{"fired", hourly, func(w *world) { w.fire(w.next()) }, first, "fired", "fired at 2027-01-04T00:30:00.000Z.", "trigger"},
		{"manual", hourly, func(w *world) { w.at(hour).fire(progress.Order{ID: w.manual(monday+3600, progress.FromManual)}) }, hour, "fired", "A manual trigger", "trigger"},
		{"manual while paused", hourly, func(w *world) {
			w.at(time.Minute).put(hourly, true)
			w.at(first).fire(progress.Order{ID: w.manual(monday+1800, progress.FromManual)})
		}, first, "paused", "A manual trigger", "trigger"},
		{"paused, since resumed", hourly, func(w *world) { w.at(time.Minute).put(hourly, true); w.at(hour).put(hourly, false) }, first, "paused", "--from 2027-01-04T00:30:00Z --to 2027-01-04T00:30:00Z`", ""},
		{"paused within a span", hourly, func(w *world) {
			w.at(hour).put(hourly, true)
			w.at(2*hour).put(hourly, false)
			w.at(3*hour).miss(0, schemas.ReasonEdited)
		}, hour + first, "paused", "was paused", ""},
		{"at saved while paused", hourly, func(w *world) { w.at(hour).put(`{"at":"2027-01-03T00:00:00Z"}`, true) }, -24 * hour, "paused", "was paused", ""},
		{"at that had passed", `{"at":"2027-01-03T00:00:00Z"}`, func(w *world) { w.fire(w.next()) }, -24 * hour, "fired", "had passed when it was saved", "trigger"},
		{"at that was moved", `{"at":"2027-01-04T00:30:00Z"}`, func(w *world) { w.at(time.Minute).put(`{"at":"2027-01-05"}`, false); w.at(hour) }, first, "not_an_occurrence", "", ""},
		{"earlier timing", `{"cron":"45 * * * *"}`, func(w *world) { w.at(hour).put(hourly, false) }, first, "not_an_occurrence", "since been changed", ""},
		{"earlier calendar", hourly, reopened, first, "holiday", "shut", ""},
		{"calendar aged out", hourly, func(w *world) { reopened(w); w.bucket = append(w.bucket[:1], w.bucket[2:]...) }, first, "unknown", "timetable or calendar", ""},
		{"revision aged out", hourly, func(w *world) { w.at(hour).put(tracked, false); w.bucket = w.bucket[1:] }, first, "unknown", "the oldest dates from 2027-01-04T01:00:00Z", ""},
		{"revision aged out, record kept", hourly, func(w *world) { w.fire(w.next()); w.at(hour).put(tracked, false); w.bucket = w.bucket[1:] }, first, "fired", "", "trigger"},
		{"record aged out", hourly, func(w *world) { w.fire(w.next()); w.at(hour).ageOut() }, first, "unknown", "keeps events from 2027-01-04T01:00:00Z", ""},
		{"record removed", hourly, func(w *world) { w.fire(w.next()); w.Batch.Reset(); w.fire(w.next()) }, first, "unknown", "no record of it", ""},
		{"after deletion", hourly, func(w *world) { w.fire(w.next()); w.at(hour).remove() }, hour + first, "not_an_occurrence", "was deleted", ""},
		{"earlier schedule of that name", hourly, func(w *world) {
			w.fire(w.next())
			w.at(hour).remove()
			w.bucket = nil
			w.at(2*hour).put(hourly, false)
		}, time.Minute, "unknown", "no longer kept", ""},

		{"missed, last", hourly, func(w *world) { w.at(hour).miss(0, schemas.ReasonTooOld) }, first, "missed", "(too_old). To send it: `belfry run job --missed job@2027-01-04T00:30:00Z~", "missed"},
		{"missed, not the latest", hourly, func(w *world) { w.at(2*hour).miss(1, ""); w.fire(w.planned()) }, first, "missed", "only the last of them is caught up. To send it: `belfry backfill job", "missed"},
		{"beyond max_count", hourly, func(w *world) { w.at(3*hour).miss(2, schemas.ReasonMaxCount) }, first, "missed", "(max_count)", "missed"},
		{"in the lane", hourly, func(w *world) { w.at(3*hour).miss(2, schemas.ReasonMaxCount) }, hour + first, "missed", "waits its turn", "missed"},
		{"lane paused", hourly, func(w *world) { w.at(hour).miss(1, ""); w.at(hour+1000).put(hourly, true) }, first, "missed", "`belfry resume job`", "missed"},
		{"lane deleted", hourly, func(w *world) { w.at(2*hour).miss(2, ""); w.remove() }, first, "missed", "deleted before its catch-up", "missed"},
		{"span of a deleted schedule", hourly, func(w *world) { w.at(3*hour).miss(0, schemas.ReasonPolicy); w.remove() }, hour, "unknown", "within a missed span", "missed"},
		{"caught up", hourly, func(w *world) { w.at(hour).miss(1, ""); w.fire(w.planned()) }, first, "caught_up", "as a catch-up", "missed trigger"},
		{"caught up, span aged out", hourly, func(w *world) { w.at(hour).miss(1, ""); w.ageOut(); w.fire(w.planned()) }, first, "caught_up", "as a catch-up", "trigger"},
		{"catch-up dropped", hourly, func(w *world) { w.at(hour).miss(1, ""); w.Skip(w.Def, w.planned(), schemas.ReasonNextDue) }, first, "skipped", "(next_due). To send it: `belfry run", "missed skipped"},
		{"served", hourly, func(w *world) { w.serve(w.at(hour).miss(0, schemas.ReasonPolicy)) }, first, "caught_up", "by a manual run", "missed trigger"},
		{"backfill waits", hourly, func(w *world) { w.at(hour).miss(0, schemas.ReasonPolicy); w.backfill(monday + 1800) }, first, "missed", "(policy). A backfill asked for", "missed"},
		{"history lost", hourly, func(w *world) { w.at(hour).miss(0, schemas.ReasonHistoryLost) }, first, "unknown", "may have fired", "missed"},

		{"overlap", tracked, func(w *world) { w.Skip(w.Def, w.next(), schemas.ReasonOverlap) }, first, "skipped", "(overlap)", "skipped"},
		{"queued, deleted", tracked, func(w *world) { w.Note(w.next().ID, progress.Note{Op: progress.OpQueue}); w.at(hour).remove() }, first, "skipped", "was dropped", ""},
		{"retry waits", tracked, func(w *world) {
			o := w.next()
			attempt(w, o, 1)
			result(w, o, 1, schemas.RunFailed, time.Minute)
		}, first, "fired", `Attempt 1 failed with "disk\nfull"; the next is due at 2027-01-04T00:31:00.000Z.`, "trigger result"},
		{"retried among other runs", tracked, func(w *world) {
			o := w.next()
			attempt(w, o, 1)
			result(w, o, 1, schemas.RunFailed, 2*hour)
			other := w.next()
			attempt(w, other, 1)
			result(w, other, 1, schemas.RunSkipped, 0)
			attempt(w.at(2*hour+first), o, 2)
			result(w, o, 2, schemas.RunOK, 0)
		}, first, "fired", "Attempt 2 succeeded.", "trigger result trigger result"},
		{"ok after a time-out", tracked, func(w *world) {
			o := w.next()
			attempt(w, o, 1)
			w.at(first+time.Minute).Cancel(w.Run(o.ID), schemas.ReasonTimeout, w.Now+60e6)
			result(w, o, 1, schemas.RunOK, 0)
		}, first, "fired", "Attempt 1 succeeded.", "trigger cancel result"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, c.schedule)
			c.story(w)
			got := w.explain(monday + int64(c.at.Seconds()))
			if got.Outcome != c.outcome || !strings.Contains(got.Why, c.words) || Kinds(got.Entries) != c.kinds {
				t.Errorf("got %s [%s]: %s\nwant %s [%s]: %s", got.Outcome, Kinds(got.Entries), got.Why, c.outcome, c.kinds, c.words)
			}
		})
	}
}

func TestExplainTakesTheDelayedTimeToo(t *testing.T) {
	w := newWorld(t, `{"cron":"30 * * * *","jitter":"20m"}`)
	w.fire(w.next())
	nominal, delayed := w.explain(monday+1800), w.explain(w.Now/1e6)
	if w.Now/1e6 == monday+1800 || delayed.Why != nominal.Why || delayed.Outcome != schemas.OutcomeFired {
		t.Errorf("at %d got %+v, and at the occurrence %+v", w.Now, delayed, nominal)
	}
}
