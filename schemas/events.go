package schemas

import (
	"encoding/json"
	"time"
)

// Source is what caused a trigger.
type Source string

// The sources. SourceCron covers every kind of timing.
const (
	SourceCron     Source = "cron"
	SourceManual   Source = "manual"
	SourceStart    Source = "start"
	SourceBackfill Source = "backfill"
)

// Trigger tells subscribers that a schedule is due.
type Trigger struct {
	// ID is opaque and unique to the run. Retries share it.
	ID       string `json:"id"`
	Schedule string `json:"schedule"`
	Source   Source `json:"source"`
	// FiredAt is when it was published.
	FiredAt Stamp `json:"fired_at"`
	// ScheduledFor is the occurrence, or when a manual or start trigger was asked for.
	ScheduledFor time.Time `json:"scheduled_for"`
	CatchUp      bool      `json:"catch_up"`
	// ShiftedFrom is the time that a holiday shift moved this occurrence from.
	ShiftedFrom time.Time `json:"shifted_from,omitzero"`
	// Missed is the id of the missed record that a manual run serves.
	Missed string `json:"missed,omitempty"`
	// Attempt counts from 1 on tracked runs, and is absent on others.
	Attempt int `json:"attempt,omitempty"`
	// MaxAttempts is present on tracked runs that may be retried.
	MaxAttempts int   `json:"max_attempts,omitempty"`
	Deadline    Stamp `json:"deadline,omitzero"`
	// ReportTo is the subject on which a tracked run's Result is due.
	ReportTo string          `json:"report_to,omitempty"`
	Payload  json.RawMessage `json:"payload,omitempty"`
}

// Reason says why something was not sent, or was stopped.
type Reason string

// Why a missed span gets fewer catch-ups, or a trigger is skipped.
const (
	ReasonTooOld    Reason = "too_old"
	ReasonEdited    Reason = "edited"
	ReasonNextDue   Reason = "next_due"
	ReasonWindow    Reason = "window"
	ReasonLimit     Reason = "limit"
	ReasonMaxCount  Reason = "max_count"
	ReasonPolicy    Reason = "policy"
	ReasonOverlap   Reason = "overlap"
	ReasonQueueFull Reason = "queue_full"
	// ReasonHistoryLost marks a span that may have fired: the events that
	// would tell were removed from the stream before a checkpoint held them.
	ReasonHistoryLost Reason = "history_lost"
)

// Why a run is cancelled. A queued run that a pause drops is skipped as
// ReasonPaused too.
const (
	ReasonTimeout  Reason = "timeout"
	ReasonReplaced Reason = "replaced"
	ReasonPaused   Reason = "paused"
)

// Missed records one span of occurrences that were not fired on time.
type Missed struct {
	ID       string `json:"id"`
	Schedule string `json:"schedule"`
	// Status is always "missed".
	Status string `json:"status"`
	// From and To are the first and the last occurrence.
	From      time.Time `json:"from"`
	To        time.Time `json:"to"`
	Count     int64     `json:"count"`
	NoticedAt Stamp     `json:"noticed_at"`
	// CatchUps is how many are planned.
	CatchUps int `json:"catch_ups"`
	// Reason says why that is fewer than the policy would send.
	Reason Reason `json:"reason,omitempty"`
	Policy Policy `json:"policy"`
	// BlocksDeletion is set where delete_when_finished waits for this span to be served.
	BlocksDeletion bool `json:"blocks_deletion,omitempty"`
}

// Skipped records a trigger that was withheld when its turn came.
type Skipped struct {
	// ID is the id that the trigger would have had.
	ID       string `json:"id"`
	Schedule string `json:"schedule"`
	// Status is always "skipped".
	Status       string    `json:"status"`
	Source       Source    `json:"source"`
	ScheduledFor time.Time `json:"scheduled_for"`
	CatchUp      bool      `json:"catch_up"`
	SkippedAt    Stamp     `json:"skipped_at"`
	Reason       Reason    `json:"reason"`
}

// Cancel tells a subscriber to stop an attempt of a tracked run.
type Cancel struct {
	ID          string `json:"id"`
	Schedule    string `json:"schedule"`
	Attempt     int    `json:"attempt"`
	Reason      Reason `json:"reason"`
	CancelledAt Stamp  `json:"cancelled_at"`
	// RetryAt is when the next attempt is due, if a time-out is retried.
	RetryAt Stamp `json:"retry_at,omitzero"`
}

// RunStatus is how an attempt ended.
type RunStatus string

// A subscriber reports one of the first three.
const (
	RunOK        RunStatus = "ok"
	RunFailed    RunStatus = "failed"
	RunSkipped   RunStatus = "skipped"
	RunCancelled RunStatus = "cancelled"
)

// Limits on a result. A larger body is ignored; a longer error text is cut.
const (
	MaxResultBytes = 64 << 10
	MaxErrorBytes  = 2048
)

// Result is a subscriber's report on an attempt of a tracked run.
type Result struct {
	ID      string    `json:"id"`
	Attempt int       `json:"attempt"`
	Status  RunStatus `json:"status"`
	Error   string    `json:"error,omitempty"`
}

// Rejected reports a queued change, or a bucket entry written by hand, that
// was refused.
type Rejected struct {
	// ID identifies the refused message.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Subject is where the refused message was published.
	Subject string `json:"subject"`
	// PublishedAt is when NATS took it.
	PublishedAt time.Time `json:"published_at"`
	Error       *Error    `json:"error"`
}
