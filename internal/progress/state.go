// Package progress is what a schedule's records add up to. It is pure.
//
// Every change of a State is one message in the event stream, and each message
// stands alone, so that any prefix of a batch leaves a sound State. The owner
// applies a record as it writes it (Turn), and a successor applies the same
// record as it reads it (Record.Apply), through the same functions.
//
// Occurrences are Unix seconds. Every other instant is Unix microseconds.
package progress

import (
	"encoding/json"
	"slices"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/schemas"
)

// State is one schedule's progress.
type State struct {
	// Cursor is the last occurrence that is settled: fired, queued or on record.
	// It and Once only rise, also when the name is deleted and used again.
	Cursor int64
	// Once is the tag of the last `at` that is settled.
	Once int64
	// LastFired is the fired_at of the last trigger that the clock caused, or 0.
	LastFired int64
	// More is nil for most schedules.
	More *More
}

// More is the progress of catch-ups and tracked runs. Once a batch is over, it
// is never written to again: the next batch works on a clone.
type More struct {
	// Started is when the last start trigger was settled.
	Started int64 `json:"started,omitempty"`
	// Stopped is the last Def.CancelledAt that was carried out.
	Stopped int64 `json:"stopped,omitempty"`
	// Asked is the last queued run or backfill that was carried out.
	Asked catalog.Position `json:"asked,omitzero"`
	// Staged holds the catch-ups of the missed record that comes next.
	Staged Times `json:"staged,omitzero"`
	// Plans holds catch-ups and backfills not yet sent, oldest first.
	Plans []Plan `json:"plans,omitempty"`
	// Unserved holds the last occurrences of spans that block deletion.
	Unserved []int64 `json:"unserved,omitempty"`
	// Runs holds the open runs, oldest first. Each is immutable.
	Runs []*Run `json:"runs,omitempty"`
	// Queue holds live triggers that wait for a place, oldest first.
	Queue []Order `json:"queue,omitempty"`

	LastResult schemas.RunStatus `json:"last_result,omitempty"`
	LastError  string            `json:"last_error,omitempty"`
	Failures   int               `json:"failures,omitempty"`
}

// Plan is the unsent part of one span's catch-ups, or of one backfill.
type Plan struct {
	// ID is that of its triggers, but for At.
	ID    ID    `json:"id"`
	Times Times `json:"times"`
	// Policy and Noticed are the span's. A backfill has neither.
	Policy  schemas.Policy `json:"policy,omitempty"`
	Noticed int64          `json:"noticed,omitempty"`
}

// Next returns the id of the plan's next trigger.
func (p Plan) Next() ID {
	p.ID.At = p.Times.First
	return p.ID
}

// Order is a trigger that is yet to be published.
type Order struct {
	ID          ID     `json:"id"`
	CatchUp     bool   `json:"catch_up,omitempty"`
	ShiftedFrom int64  `json:"shifted_from,omitempty"`
	Missed      string `json:"missed,omitempty"`
	// Payload, if set, replaces the schedule's own.
	Payload json.RawMessage `json:"payload,omitempty"`
}

// Run is an open tracked run.
type Run struct {
	// Order keeps the payload only if the run may be retried.
	Order
	Attempt     int `json:"attempt"`
	MaxAttempts int `json:"max_attempts,omitempty"`
	// Until is the attempt's deadline or, if Waiting, when the retry is due.
	Until   int64 `json:"until"`
	Waiting bool  `json:"waiting,omitempty"`
}

var nothingMore More

// Extra returns More for reading. It is never nil.
func (s *State) Extra() *More {
	if s.More == nil {
		return &nothingMore
	}
	return s.More
}

// Backlog counts the catch-ups and backfills not yet sent.
func (s *State) Backlog() (n int) {
	for _, plan := range s.Extra().Plans {
		n += plan.Times.Len
	}
	return n
}

// Idle reports whether nothing is open, queued, planned or unserved.
func (s *State) Idle() bool {
	m := s.Extra()
	return len(m.Plans)+len(m.Unserved)+len(m.Runs)+len(m.Queue) == 0
}

// Run returns the open run with that id, or nil.
func (s *State) Run(id ID) *Run {
	if i := s.runIndex(id); i >= 0 {
		return s.More.Runs[i]
	}
	return nil
}

func (s *State) runIndex(id ID) int {
	return slices.IndexFunc(s.Extra().Runs, func(r *Run) bool { return r.ID == id })
}

// Detach makes s safe to change while copies of it are in use.
func (s *State) Detach() {
	if s.More == nil {
		return
	}
	m := *s.More
	m.Plans, m.Unserved = slices.Clone(m.Plans), slices.Clone(m.Unserved)
	m.Runs, m.Queue = slices.Clone(m.Runs), slices.Clone(m.Queue)
	s.More = &m
}

// Trim frees More if it holds nothing.
func (s *State) Trim() {
	if m := s.More; m != nil && s.Idle() && m.Started == 0 && m.Stopped == 0 && m.Asked.Seq == 0 && m.Staged.Len == 0 && m.LastResult == "" {
		s.More = nil
	}
}

// StartAfresh drops what belonged to a deleted schedule of the same name.
func (s *State) StartAfresh() { s.LastFired, s.More = 0, nil }

func (s *State) more() *More {
	if s.More == nil {
		s.More = &More{}
	}
	return s.More
}
