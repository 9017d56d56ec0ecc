package check

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/belfry/belfry/schemas"
)

// The times in these tests are seconds after an instant at which every rule's phase is 0.
func at(s float64) time.Time {
	return time.Unix(1_800_000_000, 0).Add(time.Duration(s * float64(time.Second)))
}

func event(topic schemas.Topic, stored float64, body any) Event {
	data, err := json.Marshal(body)
	if err != nil {
		panic(err)
	}
	return Event{topic, "s", at(stored), data}
}

func trigger(topic schemas.Topic, due, stored float64, edit func(*schemas.Trigger)) Event {
	t := schemas.Trigger{
		ID: fmt.Sprint(due), Schedule: "s", Source: schemas.SourceCron, FiredAt: schemas.Stamp{Time: at(stored)},
		ScheduledFor: at(due), CatchUp: topic == schemas.TopicCatchUp, Payload: []byte(`{"v":0}`),
	}
	if edit != nil {
		edit(&t)
	}
	return event(topic, stored, t)
}

func live(due float64) Event    { return trigger(schemas.TopicLive, due, due+0.01, nil) }
func catchUp(due float64) Event { return trigger(schemas.TopicCatchUp, due, 29, nil) }

func edited(due float64) Event {
	return trigger(schemas.TopicLive, due, due+0.01, func(t *schemas.Trigger) { t.Payload = []byte(`{"v":1}`) })
}

func backfill(due float64) Event {
	return trigger(schemas.TopicCatchUp, due, 29, func(t *schemas.Trigger) { t.Source = schemas.SourceBackfill })
}

func missed(from, to float64, count int64, catchUps int) Event {
	return event(schemas.TopicMissed, to+1, schemas.Missed{From: at(from), To: at(to), Count: count, CatchUps: catchUps})
}

func skipped(due float64, catchUp bool) Event {
	return event(schemas.TopicSkipped, due+0.01, schemas.Skipped{ScheduledFor: at(due), CatchUp: catchUp, Reason: schemas.ReasonOverlap})
}

func attempt(due float64, n int, stored float64) Event {
	return trigger(schemas.TopicLive, due, stored, func(t *schemas.Trigger) { t.Attempt, t.Deadline.Time = n, at(stored+12) })
}

func result(due float64, n int, stored float64, status schemas.RunStatus) Event {
	return event(schemas.TopicResult, stored, schemas.Result{ID: fmt.Sprint(due), Attempt: n, Status: status})
}

func cancel(due float64, n int, stored float64, reason schemas.Reason) Event {
	return event(schemas.TopicCancel, stored, schemas.Cancel{ID: fmt.Sprint(due), Attempt: n, Reason: reason})
}

var tens = State{Exists: true, Rule: Rule{Period: 10}}

// judge checks events against a schedule that is created at 1 and is due at 10, 20 and 30.
func judge(setup func(*Ledger, *Schedule), events []Event, view func(*schemas.View)) []Kind {
	s := &Schedule{Policy: schemas.PolicyAll, Changes: History{{State: tens, Sent: at(1), Acked: at(1.1)}}}
	ledger := &Ledger{Schedules: map[string]*Schedule{"s": s}, Grace: 5 * time.Second, Horizon: at(35)}
	if setup != nil {
		setup(ledger, s)
	}
	c := New(ledger)
	for _, e := range events {
		c.Event(e)
	}
	views := map[string]schemas.View{}
	if last := s.Changes.Last(); last.Exists {
		v := schemas.View{Schedule: schemas.Schedule{Payload: fmt.Appendf(nil, `{"v":%d}`, last.Version)}}
		if last.Paused {
			v.State = schemas.StatePaused
		}
		if view != nil {
			view(&v)
		}
		views["s"] = v
	}
	report, _ := c.Finish(views)
	return slices.Sorted(maps.Keys(report.Violations))
}

func change(sent, acked float64, state State) func(*Ledger, *Schedule) {
	return func(_ *Ledger, s *Schedule) {
		s.Changes = append(s.Changes, Change{State: state, Sent: at(sent), Acked: at(acked)})
	}
}

type row struct {
	name   string
	setup  func(*Ledger, *Schedule)
	events []Event
	want   Kind
}

func runRows(t *testing.T, rows []row) {
	for _, r := range rows {
		var want []Kind
		if r.want != "" {
			want = []Kind{r.want}
		}
		if got := judge(r.setup, r.events, nil); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", r.name, got, want)
		}
	}
}

func TestOccurrences(t *testing.T) {
	latest := func(_ *Ledger, s *Schedule) { s.Policy = schemas.PolicyLatest }
	filled := func(_ *Ledger, s *Schedule) { s.Backfill = &Span{at(-20).Unix(), at(-10).Unix()} }
	all := []Event{live(10), live(20), live(30)}
	runRows(t, []row{
		{"all fired", nil, all, ""},
		{"first absent", nil, all[1:], Lost},
		{"middle absent", nil, []Event{live(10), live(30)}, Lost},
		{"last absent", nil, all[:2], Lost},
		{"twice", nil, append(all, live(20)), Doubled},
		{"early", nil, []Event{trigger(schemas.TopicLive, 10, 9.999, nil), live(20), live(30)}, Early},
		{"swapped", nil, []Event{live(20), live(10), live(30)}, OutOfOrder},
		{"off the grid", nil, append(all, live(31)), NotDue},
		{"before the save", nil, append([]Event{trigger(schemas.TopicLive, 0, 2, nil)}, all...), NotDue},
		{"not JSON", nil, append(all, Event{schemas.TopicLive, "s", at(31), []byte("{")}), WrongRecord},
		{"unknown name", nil, append(all, Event{schemas.TopicLive, "x", at(31), []byte("{}")}), WrongRecord},
		{"skipped though untracked", nil, []Event{live(10), skipped(20, false), live(30)}, WrongRecord},

		{"caught up", nil, []Event{live(30), missed(10, 20, 2, 2), catchUp(10), catchUp(20)}, ""},
		{"catch-up skipped", nil, []Event{missed(10, 20, 2, 2), skipped(10, true), catchUp(20), live(30)}, ""},
		{"catch-up absent", nil, []Event{missed(10, 20, 2, 2), catchUp(10), live(30)}, CatchUpLost},
		{"catch-up twice", nil, []Event{missed(10, 20, 2, 2), catchUp(10), catchUp(10), catchUp(20), live(30)}, Doubled},
		{"catch-up of one fired", nil, append(all, catchUp(20)), Doubled},
		{"catch-ups swapped", nil, []Event{missed(10, 20, 2, 2), catchUp(20), catchUp(10), live(30)}, OutOfOrder},
		{"fired and missed", latest, append(all, missed(10, 20, 2, 1), catchUp(20)), Doubled},
		{"not the latest", latest, []Event{missed(10, 20, 2, 1), catchUp(10), live(30)}, NotDue},
		{"miscounted", latest, []Event{missed(10, 20, 3, 1), catchUp(20), live(30)}, WrongRecord},
		{"too few planned", nil, []Event{missed(10, 20, 2, 0), live(30)}, WrongRecord},
		{"missed within the grace", nil, []Event{missed(10, 10, 1, 1), catchUp(10), live(20), live(30)}, WrongRecord},

		{"backfilled", filled, append(all, backfill(-20), backfill(-10)), ""},
		{"backfill short", filled, append(all, backfill(-20)), Lost},
		{"backfill twice", filled, append(all, backfill(-20), backfill(-10), backfill(-20)), Doubled},
		{"backfill unasked", nil, append(all, backfill(-20)), NotDue},
	})
}

func TestChanges(t *testing.T) {
	paused, fives, same := tens, State{Exists: true, Rule: Rule{10, 5}, Version: 1}, tens
	paused.Paused, same.Version = true, 1
	waited := func(d time.Duration) func(*Ledger, *Schedule) {
		return func(l *Ledger, s *Schedule) {
			change(15, 16, paused)(l, s)
			s.Changes[1].Waited = d
		}
	}
	retimed := func(l *Ledger, s *Schedule) {
		s.Changes[0].Timetable = "t"
		l.Timetables = map[string]History{"t": {{State: tens, Sent: at(0), Acked: at(0.1)}, {State: fives, Sent: at(21), Acked: at(22)}}}
	}
	runRows(t, []row{
		{"paused", change(15, 16, paused), []Event{live(10)}, ""},
		{"fired while paused", change(15, 16, paused), []Event{live(10), live(20)}, NotDue},
		{"due before the pause", change(20.1, 21, paused), []Event{live(10)}, Lost},
		{"fired while a pause was in flight", change(15, 21, paused), []Event{live(10), live(20)}, ""},
		{"not fired while a pause was in flight", change(15, 21, paused), []Event{live(10)}, ""},
		{"fired within the slack", change(19, 19.5, paused), []Event{live(10), live(20)}, ""},
		{"fired while a pause was in the queue", waited(4 * time.Second), []Event{live(10), live(20)}, ""},
		{"fired after a pause left the queue", waited(2 * time.Second), []Event{live(10), live(20)}, NotDue},
		{"fired after a delete", change(15, 16, State{}), []Event{live(10), live(20)}, NotDue},
		{"a delete drops catch-ups", change(22, 23, State{}), []Event{missed(10, 20, 2, 2)}, ""},
		{"edited", change(21, 22, fives), []Event{live(10), live(20), edited(25), edited(35)}, ""},
		{"edit ignored", change(21, 22, fives), []Event{live(10), live(20)}, Lost},
		{"due under both revisions", change(15, 21, same), []Event{live(10), edited(30)}, Lost},
		{"old payload", change(15, 16, same), []Event{live(10), live(20), edited(30)}, ChangeLost},
		{"timetable edited", retimed, []Event{live(10), live(20), live(25), live(35)}, ""},
		{"timetable's old timing", retimed, []Event{live(10), live(20), live(25), live(30), live(35)}, NotDue},
		{"rejected", change(15, 16, paused), []Event{live(10), event(schemas.TopicRejected, 17, schemas.Rejected{})}, ChangeLost},
	})
	got := judge(change(15, 16, paused), []Event{live(10)}, func(v *schemas.View) { v.State = schemas.StateActive })
	if !slices.Equal(got, []Kind{ChangeLost}) {
		t.Errorf("a pause that is not stored: got %q", got)
	}
}

func TestRuns(t *testing.T) {
	// Only the occurrences up to horizon are required. The time-out is 12 s and the backoff 1 s.
	upTo := func(horizon float64) func(*Ledger, *Schedule) {
		return func(l *Ledger, s *Schedule) {
			l.Horizon = at(horizon)
			s.Run = &Run{Overlap: schemas.OverlapSkip, MaxConcurrent: 1, MaxRetries: 1, Backoff: time.Second}
		}
	}
	one, two := upTo(15), upTo(25)
	const ok, failed, timeout = schemas.RunOK, schemas.RunFailed, schemas.ReasonTimeout
	first := attempt(10, 1, 10)
	unfollowed := event(schemas.TopicSkipped, 12, schemas.Skipped{ScheduledFor: at(10), Reason: schemas.ReasonEdited})
	deleted := func(sent float64) func(*Ledger, *Schedule) {
		return func(l *Ledger, s *Schedule) {
			one(l, s)
			s.Run.Overlap = schemas.OverlapAllow
			change(sent, sent+0.1, State{})(l, s)
		}
	}
	runRows(t, []row{
		{"one after another", two, []Event{first, result(10, 1, 11, ok), attempt(20, 1, 20), result(20, 1, 21, ok)}, ""},
		{"overlap skipped", two, []Event{first, skipped(20, false), result(10, 1, 21, ok)}, ""},
		{"skipped with none open", two, []Event{first, result(10, 1, 11, ok), skipped(20, false)}, WrongRecord},
		{"skipped just after the result", two, []Event{first, result(10, 1, 18, ok), skipped(20, false)}, WrongRecord},
		{"deleted before it was picked up", deleted(11), []Event{unfollowed}, ""},
		{"skipped before its deletion", deleted(13), []Event{unfollowed}, WrongRecord},
		{"skipped as edited, and never deleted", one, []Event{unfollowed}, WrongRecord},
		{"replaced", two, []Event{first, cancel(10, 1, 20, schemas.ReasonReplaced), attempt(20, 1, 20), result(20, 1, 21, ok)}, ""},
		{"two open", two, []Event{first, attempt(20, 1, 20), result(10, 1, 21, ok), result(20, 1, 21, ok)}, TooManyOpen},
		{"retried", one, []Event{first, result(10, 1, 11, failed), attempt(10, 2, 12), result(10, 2, 13, failed)}, ""},
		{"timed out and retried", one, []Event{first, cancel(10, 1, 22, timeout), attempt(10, 2, 23), result(10, 1, 24, ok)}, ""},
		{"ok crosses the time-out", one, []Event{first, result(10, 1, 21.99, ok), cancel(10, 1, 22, timeout)}, ""},
		{"attempt twice", one, []Event{first, first, result(10, 1, 11, ok)}, AttemptTwice},
		{"retry twice", one, []Event{first, result(10, 1, 11, failed), attempt(10, 2, 12), attempt(10, 2, 13), result(10, 2, 14, ok)}, AttemptTwice},
		{"retry early", one, []Event{first, result(10, 1, 11, failed), attempt(10, 2, 11.5), result(10, 2, 13, ok)}, Early},
		{"retry without a failure", one, []Event{first, attempt(10, 2, 12), result(10, 2, 13, ok)}, WrongRecord},
		{"time-out early", one, []Event{first, cancel(10, 1, 21, timeout), result(10, 1, 22, ok)}, Early},
		{"timed out after its result", one, []Event{first, result(10, 1, 11, ok), cancel(10, 1, 22, timeout)}, ResultLost},
		{"retried after a late ok", one, []Event{first, cancel(10, 1, 22, timeout), result(10, 1, 22.1, ok), attempt(10, 2, 23)}, ResultLost},
		{"no retry", one, []Event{first, result(10, 1, 11, failed)}, RetryForgotten},
		{"no time-out", one, []Event{first}, RetryForgotten},
	})
}

func TestSpansAgreeWithAPlainSet(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	possible := Rule{Period: 3}.has
	for range 500 {
		var set spans
		plain := map[int64]bool{}
		for range 12 {
			from := 3 * rng.Int64N(30)
			span, fresh := Span{from, from + 3*rng.Int64N(3)}, true
			for s := span.From; s <= span.To; s += 3 {
				fresh, plain[s] = fresh && !plain[s], true
			}
			if got := set.add(span, possible); got != fresh {
				t.Fatalf("adding %v, to make %v: got %t", span, set, got)
			}
		}
		want := spans{}.absent(Span{10, 80}, func(s int64) bool { return possible(s) && !plain[s] })
		if got := set.absent(Span{10, 80}, possible); !slices.Equal(got, want) {
			t.Fatalf("%v lacks %v, want %v", set, got, want)
		}
	}
}

func TestMemoryDoesNotGrowWithEvents(t *testing.T) {
	c := New(&Ledger{Horizon: at(1e6), Schedules: map[string]*Schedule{"s": {Changes: History{{State: tens, Sent: at(1), Acked: at(2)}}}}})
	for i := range 5000 {
		c.Event(live(float64(10 + 10*i)))
	}
	if kept := c.names["s"].settled; len(kept) != 1 || c.report.Live != 5000 {
		t.Errorf("%d triggers left %d spans, want 5000 and 1", c.report.Live, len(kept))
	}
}
