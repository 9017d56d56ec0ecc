package check

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/belfry/belfry/schemas"
)

// Event is a public message of the stream.
type Event struct {
	Topic schemas.Topic
	Name  string
	// Stored is the stream's own timestamp.
	Stored time.Time
	Body   []byte
}

// Checker takes a stream's events in order.
type Checker struct {
	// OnLive, if set, is called for the first attempt of each live trigger.
	OnLive func(s *Schedule, due, stored time.Time)

	ledger *Ledger
	names  map[string]*account
	report Report
}

// account is what the stream has said so far about one name.
type account struct {
	*Schedule
	c    *Checker
	name string
	// settled holds the occurrences that were fired live, skipped or recorded as missed.
	settled, backfilled spans
	// lastLive is the newest occurrence fired live, by life.
	lastLive map[int]int64
	owed     []*debt
	runs     map[string]*run
	// lastClosed is when a run last ended.
	lastClosed time.Time
}

// New makes a checker for a ledger that is complete.
func New(ledger *Ledger) *Checker {
	c := &Checker{ledger: ledger, names: map[string]*account{}, report: Report{Violations: map[Kind]int{}}}
	for name, s := range ledger.Schedules {
		c.names[name] = &account{Schedule: s, c: c, name: name, lastLive: map[int]int64{}, runs: map[string]*run{}}
	}
	return c
}

// Event checks the stream's next event.
func (c *Checker) Event(e Event) {
	a := c.names[e.Name]
	if a == nil {
		// A timetable is never refused either, and has no other events.
		c.report.add(Violation{WrongRecord, e.Name, e.Stored.Unix(), fmt.Sprintf("%s for no schedule: %s", e.Topic, e.Body)})
		return
	}
	switch e.Topic {
	case schemas.TopicLive, schemas.TopicCatchUp:
		decode(a, e, a.trigger)
	case schemas.TopicMissed:
		decode(a, e, a.missed)
	case schemas.TopicSkipped:
		decode(a, e, a.skipped)
	case schemas.TopicCancel:
		decode(a, e, a.cancel)
	case schemas.TopicResult:
		decode(a, e, a.result)
	case schemas.TopicRejected:
		// Every change is valid, except the second copy of a delete.
		if !slices.ContainsFunc(a.Changes, func(c Change) bool { return c.Repeated && !c.Exists }) {
			a.fail(ChangeLost, e.Stored.Unix(), "a valid change was rejected: %s", e.Body)
		}
	}
}

func decode[T any](a *account, e Event, use func(Event, *T)) {
	var body T
	if err := json.Unmarshal(e.Body, &body); err != nil {
		a.fail(WrongRecord, e.Stored.Unix(), "%v in %s", err, e.Body)
		return
	}
	use(e, &body)
}

func (a *account) fail(kind Kind, at int64, format string, args ...any) {
	a.c.report.add(Violation{kind, a.name, at, fmt.Sprintf(format, args...)})
}

// tally counts n for the second at, if that is within the horizon.
func (a *account) tally(count *int64, at, n int64) {
	if at <= a.c.ledger.Horizon.Unix() {
		*count += n
	}
}

func (a *account) possible(t int64) bool {
	may, _ := a.c.ledger.occurs(a.Schedule, t)
	return may
}

// Finish judges the stream as if it ended here. stored is what the API lists,
// by name. complete is false if something is absent that later events might
// yet bring: the caller may go on, and call Finish again.
func (c *Checker) Finish(stored map[string]schemas.View) (report Report, complete bool) {
	before := c.report
	c.report.Violations, c.report.Examples = maps.Clone(before.Violations), slices.Clone(before.Examples)
	for _, name := range slices.Sorted(maps.Keys(c.names)) {
		a := c.names[name]
		view, listed := stored[name]
		a.compare(view, listed)
		a.findLost()
		a.findUnpaid()
		a.findOpenRuns()
	}
	report, c.report = c.report, before
	return report, maps.Equal(report.Violations, before.Violations)
}

// compare checks that the last acknowledged change is the one that stands.
func (a *account) compare(view schemas.View, listed bool) {
	want, at := a.Changes.Last(), a.c.ledger.Horizon.Unix()
	var payload Payload
	switch {
	case listed != want.Exists:
		a.fail(ChangeLost, at, "listed is %t, want %t", listed, want.Exists)
	case !listed:
	case json.Unmarshal(view.Schedule.Payload, &payload) != nil || payload.Version != want.Version || (view.State == schemas.StatePaused) != want.Paused:
		a.fail(ChangeLost, at, "it is %s with payload %s, want %+v", view.State, view.Schedule.Payload, want)
	}
}
