package schemas

import "encoding/json"

// Limits on what is saved.
const (
	MaxPayloadBytes = 64 << 10
	MaxBodyBytes    = 256 << 10
	MaxBackfill     = 100_000
)

// Schedule says when a trigger is due and what it carries. It has exactly one
// kind of timing: Cron, Every, At, Recurring or Timetable.
type Schedule struct {
	Timing
	// At fires once, at a time or "now".
	At string `json:"at,omitempty"`
	// Timetable names a saved timetable, which then owns all of Timing.
	Timetable string `json:"timetable,omitempty"`
	// StartAt and EndAt bound the occurrences. Both are inclusive.
	StartAt string `json:"start_at,omitempty"`
	EndAt   string `json:"end_at,omitempty"`
	// Enabled false pauses. Absent, it keeps the present state.
	Enabled *bool `json:"enabled,omitempty"`
	// PausedUntil pauses until that time.
	PausedUntil string `json:"paused_until,omitempty"`
	// Jitter bounds a fixed delay that is derived from the name.
	Jitter     Duration `json:"jitter,omitempty"`
	RunOnStart bool     `json:"run_on_start,omitempty"`
	// CatchUp is the policy for missed occurrences; "latest" if absent.
	CatchUp         Policy   `json:"catch_up,omitempty"`
	CatchUpMaxAge   Duration `json:"catch_up_max_age,omitempty"`
	CatchUpMaxCount *int     `json:"catch_up_max_count,omitempty"`
	// Run, even if empty, makes Belfry follow each run to its result.
	Run                *Run            `json:"run,omitempty"`
	Payload            json.RawMessage `json:"payload,omitempty"`
	Description        string          `json:"description,omitempty"`
	DeleteWhenFinished bool            `json:"delete_when_finished,omitempty"`
}

// Timing is the part of a schedule that a timetable can own. It is also the
// body of a saved timetable.
type Timing struct {
	Cron  string   `json:"cron,omitempty"`
	Every Duration `json:"every,omitempty"`
	// WaitFirst puts the first occurrence of Every one interval after the start.
	WaitFirst bool `json:"wait_first,omitempty"`
	// Anchor stands in for the time of the save, where a timing counts from
	// it. Belfry sets it; an export carries it so that no grid moves.
	Anchor    string     `json:"anchor,omitempty"`
	Recurring *Recurring `json:"recurring,omitempty"`
	Timezone  string     `json:"timezone,omitempty"`
	DST       *DST       `json:"dst,omitempty"`
	Windows   Windows    `json:"windows,omitempty"`
	Holidays  *Holidays  `json:"holidays,omitempty"`
}

// Recurring fires on given days of a period.
type Recurring struct {
	// Period is day, week, month, quarter or year.
	Period string `json:"period"`
	Days   []Day  `json:"days,omitempty"`
	// Times holds times of day ("06:00") and hourly ranges ("13:00-17:00").
	Times []string `json:"times,omitempty"`
}

// DST says what becomes of wall times that a clock change repeats or removes.
type DST struct {
	// Repeated is "first" (the default) or "both".
	Repeated string `json:"repeated,omitempty"`
	// Missing is "skip" (the default) or "shift".
	Missing string `json:"missing,omitempty"`
}

// Windows maps days ("mon-fri", "sat", "default") to their open ranges
// ("09:00-17:00").
type Windows map[string][]string

// Holidays names the days on which a schedule does not fire.
type Holidays struct {
	Regions   []string `json:"regions,omitempty"`
	Calendars []string `json:"calendars,omitempty"`
	// Shift, "next" or "previous", moves occurrences to a business day.
	Shift string `json:"shift,omitempty"`
}

// Calendar is a saved list of closures: "2027-12-24", "12-31",
// "2027-08-02/2027-08-13" or "2027-11-26 12:00-18:00".
type Calendar struct {
	Closed []string `json:"closed"`
}

// Run configures tracked runs.
type Run struct {
	Overlap       Overlap  `json:"overlap,omitempty"`
	MaxConcurrent *int     `json:"max_concurrent,omitempty"`
	Timeout       Duration `json:"timeout,omitempty"`
	MaxRetries    int      `json:"max_retries,omitempty"`
	RetryBackoff  Duration `json:"retry_backoff,omitempty"`
}

// Overlap says what happens to a trigger that finds no free place.
type Overlap string

// The overlap policies.
const (
	OverlapSkip       Overlap = "skip"
	OverlapQueue      Overlap = "queue"
	OverlapKillAndRun Overlap = "kill_and_run"
	OverlapAllow      Overlap = "allow"
)
