package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/belfry/belfry/schemas"
)

// slack is how long after its reply the revision before a change may still fire.
const slack = 1500 * time.Millisecond

func TestFiring(t *testing.T) {
	t.Parallel()
	s := dev(t)
	s.also("a trigger", trigger)
	s.also("at", at)
	s.also("bounds", bounds)
	s.also("an edit applies from its save", edit)
	s.also("pause and resume", pauseAndResume)
	s.also("pause until", pauseUntil)
	s.also("windows", windows)
	s.also("jitter", jitter)
	s.also("delete and create again", createAgain)
	s.also("delete when finished", deleteWhenFinished)
}

func trigger(s site) {
	const name, payload = "tick.cron", `{"big":12345678901234567890,"price":1.10,"text":"<a&b> é {{x}}"}`
	before := time.Now()
	s.put(name, `{"cron":"* * * * * *","timezone":"Asia/Kolkata","payload":%s}`, payload)
	s.put("tick.bare", everySecond)
	triggers := s.live(name).atLeast(3)
	first := triggers[0]
	equal(s.T, "schedule", first.Schedule, name)
	equal(s.T, "source", first.Source, schemas.SourceCron)
	equal(s.T, "catch_up", first.CatchUp, false)
	equal(s.T, "payload", string(first.Payload), payload)
	equal(s.T, "attempt", first.Attempt, 0)
	equal(s.T, "nanoseconds", first.ScheduledFor.Nanosecond(), 0)
	mentions(s.T, stamp(first.ScheduledFor), "+05:30")
	mentions(s.T, stamp(first.FiredAt.Time), "+05:30")
	if first.ID == triggers[1].ID || first.ScheduledFor.Before(before) {
		s.Errorf("saved at %s, and got %s", before, s.json(triggers))
	}
	s.keepsPromise(name)
	if last := s.get(name).LastFiredAt; last == nil || last.Before(first.FiredAt.Time) {
		s.Errorf("last_fired_at is %v after a trigger at %v", last, first.FiredAt)
	}
	equal(s.T, "payload without one", string(s.live("tick.bare").first().Payload), "")
}

func at(s site) {
	const name = "once"
	s.put(name, `{"at":"2020-02-03 04:05","timezone":"Europe/Paris"}`)
	s.live(name).first()
	equal(s.T, "occurrences ahead", len(s.awaitState(name, schemas.StateFinished).Next), 0)

	due := soon(3)
	s.put(name, `{"at":%q}`, stamp(due))
	second := s.live(name).atLeast(2)[1]
	if second.FiredAt.Before(due) {
		s.Errorf("due at %s, fired at %s", due, second.FiredAt)
	}
	s.awaitState(name, schemas.StateFinished)
	equal(s.T, "triggers", len(s.settle(name, 2)), 2)
	s.missed(name).has(0)
}

// putAhead saves the schedule that body makes for a time a little ahead, and
// returns that time while it is still at least a second away.
func (s site) putAhead(name string, body func(due time.Time) string) time.Time {
	s.Helper()
	for lead := 3; ; lead *= 2 {
		due := soon(lead)
		_, refusal := s.ask(schemas.VerbPut, name, body(due))
		if time.Until(due) > time.Second {
			if refusal != nil {
				s.Fatal(refusal)
			}
			return due
		}
	}
}

func bounds(s site) {
	const name = "bounded"
	start := s.putAhead(name, func(start time.Time) string {
		return fmt.Sprintf(`{"every":"2s","start_at":%q,"end_at":%q}`, stamp(start), stamp(start.Add(4*time.Second)))
	})
	saved := s.get(name)
	s.awaitState(name, schemas.StateFinished)
	triggers := s.settle(name, 3)
	equalList(s.T, "last occurrences", pluck(triggers[max(0, len(triggers)-3):], scheduledFor),
		stamp(start), stamp(start.Add(2*time.Second)), stamp(start.Add(4*time.Second)))
	equal(s.T, "revision after an equal put", s.view(schemas.VerbPut, name, s.json(saved.Schedule)).Revision, saved.Revision)
}

func edit(s site) {
	const name = "edited"
	s.put(name, rarely)
	time.Sleep(2 * time.Second)
	before := time.Now()
	s.put(name, `{"every":"1s","catch_up":"all","payload":"old"}`)
	if first := s.live(name).first(); first.ScheduledFor.Before(before) {
		s.Errorf("an edit at %s fired %s", before, s.json(first))
	}
	s.put(name, `{"every":"1s","catch_up":"all","payload":"new"}`)
	triggers := s.firedPast(name, time.Now().Add(slack))
	equal(s.T, "payload", string(triggers[len(triggers)-1].Payload), `"new"`)
	s.keepsPromise(name)
	s.missed(name).has(0)
}

func pauseAndResume(s site) {
	const name = "paused"
	s.put(name, `{"every":"1s","catch_up":"all"}`)
	s.live(name).first()
	equal(s.T, "state", s.view(schemas.VerbPause, name, "").State, schemas.StatePaused)
	paused := time.Now().Add(slack)
	time.Sleep(time.Until(paused) + 2*time.Second)
	resumed := time.Now()
	equal(s.T, "state", s.view(schemas.VerbResume, name, "").State, schemas.StateActive)
	s.firedNoneBetween(s.firedPast(name, resumed), paused, resumed)
	s.missed(name).has(0)
	equal(s.T, "outcome", s.explain(name, paused.Add(time.Second)).Outcome, schemas.OutcomePaused)
}

func pauseUntil(s site) {
	const name = "snoozed"
	s.put(name, everySecond)
	until := soon(7)
	view := s.view(schemas.VerbPause, name, fmt.Sprintf(`{"until":%q}`, stamp(until)))
	paused := time.Now().Add(slack)
	equal(s.T, "paused_until", stamp(view.PausedUntil), stamp(until))
	s.firedNoneBetween(s.firedPast(name, until), paused, until)
	equal(s.T, "state", s.get(name).State, schemas.StateActive)
	s.missed(name).has(0)
}

// closedNow is a per-second schedule whose only window is half a day away.
func closedNow() string {
	open := time.Now().UTC().Add(12 * time.Hour)
	return fmt.Sprintf(`{"every":"1s","windows":{"default":["%s-%s"]}}`, open.Format("15:04"), open.Add(time.Minute).Format("15:04"))
}

func windows(s site) {
	const name = "shut"
	s.view(schemas.VerbPut, name, closedNow())
	inside := soon(1)
	equal(s.T, "triggers", len(s.settle(name, 3)), 0)
	equal(s.T, "outcome", s.explain(name, inside).Outcome, schemas.OutcomeOutsideWindow)
}

// jitter cannot know a name's delay, but of eight delays below three seconds
// one is all but sure to pass a second.
func jitter(s site) {
	for i := range 8 {
		s.put(fmt.Sprint("jittered.", i), `{"every":"4s","jitter":"3s"}`)
	}
	var longest time.Duration
	for i := range 8 {
		shortest := time.Hour
		for _, trigger := range s.live(fmt.Sprint("jittered.", i)).atLeast(2) {
			equal(s.T, "offset from the grid", trigger.ScheduledFor.UnixMilli()%4000, 0)
			shortest = min(shortest, trigger.FiredAt.Sub(trigger.ScheduledFor))
		}
		longest = max(longest, shortest)
	}
	if longest < time.Second {
		s.Errorf("the longest delay is %s", longest)
	}
}

func createAgain(s site) {
	const name, past = "again", `{"at":"2020-01-01T00:00:00Z"}`
	s.put(name, past)
	s.live(name).first()
	s.delete(schemas.VerbDelete, name)
	s.put(name, past)
	if triggers := s.live(name).atLeast(2); triggers[0].ID == triggers[1].ID {
		s.Errorf("a schedule created again repeats the id %s", triggers[0].ID)
	}

	s.put(name, everySecond)
	s.live(name).atLeast(3)
	s.delete(schemas.VerbDelete, name)
	deleted := time.Now().Add(slack)
	time.Sleep(time.Until(deleted) + 2*time.Second)
	created := time.Now()
	equal(s.T, "last_fired_at", s.put(name, rarely).LastFiredAt, nil)
	s.firedNoneBetween(s.settle(name, 0), deleted, created)
}

func deleteWhenFinished(s site) {
	s.put("fleeting.plain", `{"at":"now","delete_when_finished":true}`)
	s.awaitGone(schemas.VerbGet, "fleeting.plain")
	s.live("fleeting.plain").has(1)

	const tracked = "fleeting.tracked"
	s.put(tracked, `{"at":"now","delete_when_finished":true,"run":{}}`)
	open := s.live(tracked).first()
	time.Sleep(2 * time.Second)
	equal(s.T, "open runs", s.get(tracked).OpenRuns, 1)
	s.report(open, schemas.RunOK)
	s.awaitGone(schemas.VerbGet, tracked)
}
