package schemas

import "time"

// Kind is the sort of a history entry.
type Kind string

// The kinds of entry.
const (
	KindTrigger  Kind = "trigger"
	KindMissed   Kind = "missed"
	KindSkipped  Kind = "skipped"
	KindCancel   Kind = "cancel"
	KindResult   Kind = "result"
	KindRejected Kind = "rejected"
)

// Entry is one event in a schedule's history. Beside kind, at and id it has
// the fields of the event that it stands for, without the payload.
type Entry struct {
	Kind Kind `json:"kind"`
	// At is when the stream took the event.
	At Stamp  `json:"at"`
	ID string `json:"id"`

	Source       Source    `json:"source,omitempty"`
	ScheduledFor time.Time `json:"scheduled_for,omitzero"`
	FiredAt      Stamp     `json:"fired_at,omitzero"`
	CatchUp      *bool     `json:"catch_up,omitempty"`
	ShiftedFrom  time.Time `json:"shifted_from,omitzero"`
	Missed       string    `json:"missed,omitempty"`
	Attempt      int       `json:"attempt,omitempty"`

	From     time.Time `json:"from,omitzero"`
	To       time.Time `json:"to,omitzero"`
	Count    int64     `json:"count,omitempty"`
	CatchUps *int      `json:"catch_ups,omitempty"`
	// Served is true once a missed span's last occurrence has been sent.
	Served *bool `json:"served,omitempty"`

	Reason  Reason    `json:"reason,omitempty"`
	Status  RunStatus `json:"status,omitempty"`
	Error   string    `json:"error,omitempty"`
	RetryAt Stamp     `json:"retry_at,omitzero"`
}

// HistoryReply is a page of history, newest first. Only an absent cursor means the end.
type HistoryReply struct {
	Entries []Entry `json:"entries"`
	Cursor  string  `json:"cursor,omitempty"`
}

// ExplainRequest is the body of explain.
type ExplainRequest struct {
	At string `json:"at"`
}

// Outcome is what happened, or will happen, at an instant.
type Outcome string

// The outcomes.
const (
	OutcomeFired         Outcome = "fired"
	OutcomeCaughtUp      Outcome = "caught_up"
	OutcomeMissed        Outcome = "missed"
	OutcomeSkipped       Outcome = "skipped"
	OutcomeOutsideWindow Outcome = "outside_window"
	OutcomeHoliday       Outcome = "holiday"
	OutcomePaused        Outcome = "paused"
	OutcomeClockChange   Outcome = "clock_change"
	OutcomeNotOccurrence Outcome = "not_an_occurrence"
	OutcomeStillAhead    Outcome = "still_ahead"
	// OutcomeUnknown means that the record or the revision has aged out.
	OutcomeUnknown Outcome = "unknown"
)

// ExplainReply is an outcome and a sentence that a person can act on.
type ExplainReply struct {
	Outcome Outcome `json:"outcome"`
	Why     string  `json:"why"`
	// Entries holds the events of that occurrence, oldest first.
	Entries []Entry `json:"entries,omitempty"`
}
