package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

func TestQueuedChanges(t *testing.T) {
	t.Parallel()
	s := dev(t)
	s.also("every verb", queuedVerbs)
	s.also("in order", queuedInOrder)
	s.also("refusals", queuedRefusals)
}

func queuedVerbs(s site) {
	const name = "queued"
	s.queue(schemas.VerbCalendarPut, name, `{"closed":["2024-01-02"]}`)
	s.queue(schemas.VerbTimetablePut, name, `{"cron":"0 0 1-3 1 *","holidays":{"calendars":["queued"]}}`)
	s.queue(schemas.VerbPut, name, `{"timetable":"queued"}`)
	s.queue(schemas.VerbBackfill, name, `{"from":"2024-01-01","to":"2024-01-03"}`)
	equalList(s.T, "backfill", pluck(s.catchUps(name).atLeast(2), scheduledFor), "2024-01-01T00:00:00Z", "2024-01-03T00:00:00Z")
	s.queue(schemas.VerbPause, name, "")
	s.awaitState(name, schemas.StatePaused)
	s.queue(schemas.VerbResume, name, "")
	s.awaitState(name, schemas.StateActive)

	s.queue(schemas.VerbDelete, name, "")
	s.queue(schemas.VerbTimetableDelete, name, "")
	s.queue(schemas.VerbCalendarDelete, name, "")
	for _, get := range []schemas.Verb{schemas.VerbGet, schemas.VerbTimetableGet, schemas.VerbCalendarGet} {
		s.awaitGone(get, name)
	}
	s.rejected(name).has(0)
}

func payloadOf(trigger schemas.Trigger) string { return string(trigger.Payload) }

func queuedInOrder(s site) {
	const name = "ordered"
	var want []string
	for i := range 20 {
		want = append(want, fmt.Sprint(i))
		s.queue(schemas.VerbPut, name, fmt.Sprintf(`{"cron":"0 0 29 2 *","payload":%d}`, i))
		s.queue(schemas.VerbRun, name, "")
	}
	equalList(s.T, "payloads", pluck(s.live(name).atLeast(len(want)), payloadOf), want...)
}

func queuedRefusals(s site) {
	const name = "refused"
	s.queue(schemas.VerbPause, name, "")
	s.queue(schemas.VerbPut, name, rarely)
	s.queue(schemas.VerbPut, name, `{"cron":`)
	s.queue(schemas.VerbPut, name, `{"cron":"@daily","timezone":"Mars/Olympus"}`)
	s.queue(schemas.VerbPut, name, everySecond, ifRevision(0))
	s.queue(schemas.VerbGet, name, "")
	s.queue(schemas.VerbPut, "bad!name", rarely)
	for _, status := range notices {
		s.queue(schemas.VerbDelete, "noticed", "", header{"Status", status})
	}
	s.queue(schemas.VerbRun, name, "")

	s.live(name).first()
	s.rejected("noticed").atLeast(len(notices))
	rejected := s.rejected(name).atLeast(5)
	equalList(s.T, "codes", pluck(rejected, func(r schemas.Rejected) schemas.Code { return r.Error.Code }),
		schemas.CodeNotFound, schemas.CodeInvalid, schemas.CodeInvalid, schemas.CodeConflict, schemas.CodeInvalid)
	equal(s.T, "subject", rejected[2].Subject, s.ns.Change(schemas.VerbPut, name))
	equal(s.T, "field", rejected[2].Error.Field, "timezone")
	equal(s.T, "cron", s.get(name).Schedule.Cron, "0 0 29 2 *")
	s.rejected(">").until("the bad name", func(all []schemas.Rejected) bool { return containsFold(s.json(all), "bad!name") })
}

func TestChangesQueuedWhileDown(t *testing.T) {
	t.Parallel()
	d := deploy(t, "BELFRY_GRACE=1s")
	const all = `{"every":"1s","catch_up":"all"}`
	d.put("stopped", all)
	d.put("dropped", all)
	d.live("stopped").first()
	d.live("dropped").first()
	d.belfry.Kill()

	before := time.Now()
	d.queue(schemas.VerbPause, "stopped", "")
	d.queue(schemas.VerbDelete, "dropped", "")
	d.queue(schemas.VerbPut, "broken", `{"every":"0s"}`)
	d.queue(schemas.VerbPut, "added", all)
	d.queue(schemas.VerbPut, "asked", rarely)
	d.queue(schemas.VerbRun, "asked", "")
	queued := time.Now()
	time.Sleep(3 * time.Second)
	d.restart()

	// A queued change counts as saved when the stream took it.
	if span := d.missed("added").first(); span.From.Before(before) || span.From.After(queued.Add(time.Second)) {
		t.Errorf("queued between %s and %s, but missed from %s", before, queued, span.From)
	}
	d.catchUps("added").first()
	d.awaitGone(schemas.VerbGet, "dropped")
	equal(t, "field", d.rejected("broken").first().Error.Field, "every")

	// None is applied again after another crash.
	d.live("asked").first()
	d.belfry.Kill()
	d.restart()
	d.keepsPromise("added")
	equal(t, "manual runs", len(d.settle("asked", 0)), 1)
	d.rejected(">").has(1)
	for _, name := range []string{"stopped", "dropped"} {
		d.firedNoneBetween(append(d.live(name).all(), d.catchUps(name).all()...), queued, soon(60))
	}
}

func TestALongQueueIsAppliedOnceThroughACrash(t *testing.T) {
	t.Parallel()
	const many = 9000 // more than two readings of the queue
	d := deploy(t)
	d.belfry.Kill()
	d.queue(schemas.VerbPut, "early", `{"timetable":"late"}`)
	for i := range many {
		if d.queue(schemas.VerbPut, fmt.Sprint("many.", i), rarely); i == many/2 {
			d.queue(schemas.VerbTimetablePut, "late", rarely)
		}
	}
	d.queue(schemas.VerbDelete, "many.0", "")
	d.must(d.belfry.Start())
	rig.Eventually(t, func() error {
		if reply, refusal := d.ask(schemas.VerbTimetableGet, "late", ""); refusal != nil {
			return fmt.Errorf("the timetable is not there yet: %s", reply)
		}
		return nil
	})
	d.belfry.Kill()
	d.restart()

	equal(t, "schedules", d.attended().Schedules, many-1)
	d.refused(schemas.CodeNotFound, schemas.VerbGet, "early", "")
	d.rejected(">").has(1)
	// Revisions count every write to the bucket, so none was made twice. The deletion may have been purged since.
	if revision := d.put("after", rarely).Revision; revision != many+3 && revision != many+4 {
		t.Errorf("the next revision is %d, after %d changes were applied", revision, many+2)
	}
}

func TestManyDeletionsLeaveOnlyTheirMarkers(t *testing.T) {
	t.Parallel()
	const many = 1100 // more than one pass of tidying
	s := dev(t)
	for i := range many {
		s.queue(schemas.VerbPut, fmt.Sprint("many.", i), rarely)
		s.queue(schemas.VerbDelete, fmt.Sprint("many.", i), "")
	}
	eventually(t, "a put, a deletion and a purge of each, read by one consumer", func() (bool, any) {
		state := s.stream("KV_belfry_schedules").CachedInfo().State
		return state.LastSeq == 3*many && state.Msgs == many && state.Consumers == 1, state
	})
}
