// Package check judges an event stream against Belfry's promise. It knows the
// wire types, a ledger of the changes that were acknowledged, and the stream,
// and works out occurrences by its own arithmetic. It does no I/O. Its memory
// grows with the schedules and the changes, not with the events.
package check

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/belfry/belfry/schemas"
)

// Slack is how long after a change was acknowledged the revision before it may
// still fire, which happens when the owner's connection to NATS has stalled.
const Slack = 1500 * time.Millisecond

// Rule is a timing: the Unix seconds that leave Phase when divided by Period,
// or with no Period, the one second Phase.
type Rule struct{ Period, Phase int64 }

func (r Rule) has(t int64) bool {
	if r.Period == 0 {
		return t == r.Phase
	}
	return t%r.Period == r.Phase
}

// State is a schedule or timetable as a change left it.
type State struct {
	Exists, Paused bool
	// Rule applies unless Timetable is set.
	Rule      Rule
	Timetable string
	// Version is the index of the last put. The payload carries it.
	Version int
	// Life is the index of the put that created it.
	Life int
}

func (s State) firing() bool { return s.Exists && !s.Paused }

// Payload is the payload of every schedule in a ledger.
type Payload struct {
	Version int `json:"v"`
}

// Change took effect at some instant from Sent to Acked.
type Change struct {
	State
	Sent, Acked time.Time
	// Queued is set if it was published rather than requested. While Belfry is
	// up, the revision before it may then fire until it has been applied. Waited
	// is how long after Acked it was seen to have left the queue.
	Queued bool
	Waited time.Duration
	// Repeated is set if a try went unanswered, so that it may arrive twice.
	Repeated bool
}

// inForce is when the revision before it must have stopped firing.
func (c Change) inForce() time.Time { return c.Acked.Add(c.Waited + Slack) }

func (c Change) String() string {
	return fmt.Sprintf("sent %s acknowledged %s queued=%t waited=%s repeated=%t %+v", Clock(c.Sent), Clock(c.Acked), c.Queued, c.Waited.Round(time.Millisecond), c.Repeated, c.State)
}

// History is the changes to one name. Each was sent after the one before it was acknowledged.
type History []Change

// Last is the present state.
func (h History) Last() State {
	if len(h) == 0 {
		return State{}
	}
	return h[len(h)-1].State
}

// governing yields each state that may govern the second t, newest first.
func (h History) governing(t int64) func(func(State) bool) {
	return func(yield func(State) bool) {
		at := time.Unix(t, 0)
		// A save may be recorded to the millisecond.
		i := sort.Search(len(h), func(i int) bool { return h[i].Sent.Truncate(time.Millisecond).After(at) }) - 1
		for newest := i; i >= -1; i-- {
			var state State
			if i >= 0 {
				state = h[i].State
			}
			// A state that fires nothing leaves nothing to undo, so it ends on time.
			possible := i == newest || !at.After(h[i+1].Acked)
			if !possible && at.After(h[i+1].inForce()) {
				return
			}
			if (possible || state.firing()) && !yield(state) {
				return
			}
		}
	}
}

// deleted reports whether the life that began with the change at index life has ended.
func (h History) deleted(life int) bool {
	last := h.Last()
	return !last.Exists || last.Life != life
}

// deletedBetween reports whether a deletion may have been saved between two instants.
func (h History) deletedBetween(from, to time.Time) bool {
	return slices.ContainsFunc(h, func(c Change) bool { return !c.Exists && !c.Acked.Before(from) && !c.Sent.After(to) })
}

// Run is the settings of tracked runs.
type Run struct {
	Overlap                   schemas.Overlap
	MaxConcurrent, MaxRetries int
	Timeout, Backoff          time.Duration
}

// Span is the seconds from From to To, both included.
type Span struct{ From, To int64 }

// Schedule is what was done to one name. Policy and Run never change.
type Schedule struct {
	Policy schemas.Policy
	// Run is nil if runs are not tracked.
	Run     *Run
	Changes History
	// Backfill is a span that was acknowledged, of a schedule whose Rule never changes.
	Backfill *Span
}

// Ledger is all that the checker knows beside the stream.
type Ledger struct {
	Schedules  map[string]*Schedule
	Timetables map[string]History
	Grace      time.Duration
	// Horizon is the time up to which everything must be finished by the stream's end.
	Horizon time.Time
}

// occurs reports whether the second t may be an occurrence, and whether it
// must be. The two differ only while a change is taking effect.
func (l *Ledger) occurs(s *Schedule, t int64) (may, must bool) {
	must = true
	note := func(yes bool) { may, must = may || yes, must && yes }
	for state := range s.Changes.governing(t) {
		if !state.firing() || state.Timetable == "" {
			note(state.firing() && state.Rule.has(t))
			continue
		}
		for table := range l.Timetables[state.Timetable].governing(t) {
			note(table.Exists && table.Rule.has(t))
		}
	}
	return may, may && must
}

// count returns how many seconds of a span may be occurrences, and how many must.
func (l *Ledger) count(s *Schedule, span Span) (most, least int64) {
	for t := span.From; t <= span.To; t++ {
		may, must := l.occurs(s, t)
		if may {
			most++
		}
		if must {
			least++
		}
	}
	return most, least
}

// Clock writes a time of day as logs and violations show it.
func Clock(t time.Time) string { return t.UTC().Format("15:04:05.000") }

func second(t int64) string { return time.Unix(t, 0).UTC().Format(time.TimeOnly) }
