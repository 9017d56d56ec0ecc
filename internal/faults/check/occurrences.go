package check

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/belfry/belfry/schemas"
)

// debt is a missed span whose planned catch-ups have not all been seen.
type debt struct {
	Span
	planned  int
	paid     map[int64]bool
	lastSent int64
}

func (a *account) trigger(e Event, t *schemas.Trigger) {
	at, tracked := t.ScheduledFor.Unix(), a.Run != nil
	var payload Payload
	if json.Unmarshal(t.Payload, &payload) != nil || payload.Version < 0 || payload.Version >= len(a.Changes) ||
		a.Changes[payload.Version].Sent.After(e.Stored) ||
		t.Schedule != a.name || t.CatchUp != (e.Topic == schemas.TopicCatchUp) || (t.Attempt > 0) != tracked {
		a.fail(WrongRecord, at, "a trigger does not fit its subject or schedule: %s", e.Body)
		return
	}
	life := a.Changes[payload.Version].Life
	if tracked && !a.attempt(e, t, life) {
		return
	}
	if t.Source == schemas.SourceBackfill {
		a.backfill(e, at)
		return
	}
	if t.Source != schemas.SourceCron {
		a.fail(WrongRecord, at, "nobody asked for %s", e.Body)
		return
	}
	if e.Stored.Before(t.ScheduledFor) || t.FiredAt.Before(t.ScheduledFor) {
		a.fail(Early, at, "stored at %s: %s", Clock(e.Stored), e.Body)
	}
	oldest := 0
	for state := range a.Changes.governing(at) {
		oldest = state.Version
	}
	if payload.Version < oldest {
		a.fail(ChangeLost, at, "version %d governs, yet at %s: %s", oldest, Clock(e.Stored), e.Body)
	}
	if t.CatchUp {
		a.tally(&a.c.report.CatchUps, at, 1)
		a.pay(e, at)
		return
	}
	a.tally(&a.c.report.Live, at, 1)
	if a.settle(e, Span{at, at}) && at < a.lastLive[life] {
		a.fail(OutOfOrder, at, "stored at %s, after the trigger for %s", Clock(e.Stored), second(a.lastLive[life]))
	}
	a.lastLive[life] = max(a.lastLive[life], at)
	if a.c.OnLive != nil {
		a.c.OnLive(a.Schedule, t.ScheduledFor, e.Stored)
	}
}

// settle accounts for a span of occurrences, and returns false if it may not.
func (a *account) settle(e Event, span Span) bool {
	switch {
	case span.From > span.To || !a.possible(span.From) || span.To != span.From && !a.possible(span.To):
		a.fail(NotDue, span.From, "%s stored at %s: %s", e.Topic, Clock(e.Stored), e.Body)
	case !a.settled.add(span, a.possible):
		a.fail(Doubled, span.From, "already accounted for, and then %s stored at %s: %s", e.Topic, Clock(e.Stored), e.Body)
	default:
		return true
	}
	return false
}

func (a *account) skipped(e Event, s *schemas.Skipped) {
	at := s.ScheduledFor.Unix()
	if e.Stored.Before(s.ScheduledFor) {
		a.fail(Early, at, "stored at %s: %s", Clock(e.Stored), e.Body)
	}
	if s.CatchUp {
		a.pay(e, at)
		return
	}
	a.tally(&a.c.report.Skipped, at, 1)
	if a.settle(e, Span{at, at}) && !a.maySkip(s, e.Stored) {
		a.fail(WrongRecord, at, "nothing stood in the way of %s", e.Body)
	}
}

func (a *account) missed(e Event, m *schemas.Missed) {
	span := Span{m.From.Unix(), m.To.Unix()}
	a.tally(&a.c.report.Missed, span.To, m.Count)
	if m.CatchUps > 0 {
		a.owed = append(a.owed, &debt{Span: span, planned: m.CatchUps, paid: map[int64]bool{}})
	}
	if e.Stored.Before(m.To) {
		a.fail(Early, span.To, "stored at %s: %s", Clock(e.Stored), e.Body)
		return
	}
	if !a.settle(e, span) {
		return
	}
	var full int64
	switch a.Policy {
	case schemas.PolicyAll:
		full = m.Count
	case schemas.PolicyLatest:
		full = 1
	}
	// A span is cut where a revision ends, so only an unchanged schedule's is sure to be old and whole.
	unchanged := len(a.Changes) == 1 && a.Changes[0].Timetable == ""
	most, least := a.c.ledger.count(a.Schedule, span)
	switch planned := int64(m.CatchUps); {
	case m.Count < least || m.Count > most:
		a.fail(WrongRecord, span.From, "the span has %d to %d occurrences: %s", least, most, e.Body)
	case m.Reason == schemas.ReasonHistoryLost:
		a.fail(WrongRecord, span.From, "nothing was removed from the stream: %s", e.Body)
	case planned > full || planned < full && (m.Reason == "" || unchanged && a.Policy == schemas.PolicyAll && planned < defaultMaxCount):
		a.fail(WrongRecord, span.From, "the policy %s sends %d: %s", a.Policy, full, e.Body)
	case unchanged && e.Stored.Sub(m.From) <= a.c.ledger.Grace:
		a.fail(WrongRecord, span.From, "still within the grace at %s: %s", Clock(e.Stored), e.Body)
	}
}

// defaultMaxCount is the most catch-ups that the policy "all" plans for a span.
const defaultMaxCount = 1000

// pay sets a catch-up, or the skipped record in its place, against the span that planned it.
func (a *account) pay(e Event, at int64) {
	i := slices.IndexFunc(a.owed, func(d *debt) bool { return d.From <= at && at <= d.To })
	if i < 0 || a.owed[i].paid[at] {
		a.fail(Doubled, at, "no catch-up is owed, yet %s stored at %s: %s", e.Topic, Clock(e.Stored), e.Body)
		return
	}
	d := a.owed[i]
	if _, newer := a.c.ledger.count(a.Schedule, Span{at + 1, d.To}); !a.possible(at) || newer >= int64(d.planned) {
		a.fail(NotDue, at, "not among the newest %d of its span: %s", d.planned, e.Body)
	}
	if e.Topic == schemas.TopicCatchUp {
		if at < d.lastSent {
			a.fail(OutOfOrder, at, "stored at %s, after the catch-up for %s", Clock(e.Stored), second(d.lastSent))
		}
		d.lastSent = at
	}
	if d.paid[at] = true; len(d.paid) == d.planned {
		a.owed = slices.Delete(a.owed, i, i+1)
	}
}

func (a *account) backfill(e Event, at int64) {
	a.tally(&a.c.report.Backfills, at, 1)
	rule := a.Changes.Last().Rule
	switch {
	case a.Backfill == nil || at < a.Backfill.From || at > a.Backfill.To || !rule.has(at):
		a.fail(NotDue, at, "no backfill has %s", e.Body)
	case !a.backfilled.add(Span{at, at}, rule.has):
		a.fail(Doubled, at, "backfilled again at %s: %s", Clock(e.Stored), e.Body)
	}
}

// lifeAt is the life in which the second t must be an occurrence.
func (a *account) lifeAt(t int64) (life int) {
	for state := range a.Changes.governing(t) {
		life = state.Life
	}
	return life
}

func (a *account) findLost() {
	if len(a.Changes) == 0 {
		return
	}
	lost := a.settled.absent(Span{a.Changes[0].Sent.Unix(), a.c.ledger.Horizon.Unix()}, func(t int64) bool {
		_, must := a.c.ledger.occurs(a.Schedule, t)
		// A delete drops the runs that wait for a place, which are those after the last one sent.
		return must && (a.Run == nil || a.Run.Overlap == schemas.OverlapAllow || !a.Changes.deleted(a.lifeAt(t)) || t < a.lastLive[a.lifeAt(t)])
	})
	if a.Backfill != nil {
		lost = append(lost, a.backfilled.absent(*a.Backfill, a.Changes.Last().Rule.has)...)
	}
	if len(lost) > 0 {
		a.fail(Lost, lost[0], "%d occurrences, up to %s, have no trigger and no record", len(lost), second(lost[len(lost)-1]))
	}
}

func (a *account) findUnpaid() {
	for _, d := range a.owed {
		// A delete drops unsent catch-ups, and a pause holds them.
		excused := a.Changes.Last().Paused || d.To > a.c.ledger.Horizon.Unix() ||
			slices.ContainsFunc(a.Changes, func(c Change) bool { return !c.Exists && c.inForce().After(time.Unix(d.From, 0)) })
		if !excused {
			a.fail(CatchUpLost, d.From, "%d of the %d planned up to %s came", len(d.paid), d.planned, second(d.To))
		}
	}
}
