package schemas

import (
	"cmp"
	"encoding/json"
	"strconv"
	"time"
)

// Limits on requests.
const (
	DefaultLimit   = 100
	MaxLimit       = 1000
	DefaultPreview = 5
	MaxPreview     = 1000
)

// State is whether a schedule fires.
type State string

// The states.
const (
	StateActive   State = "active"
	StatePaused   State = "paused"
	StateFinished State = "finished"
)

// View is a schedule as get, put, pause, resume and list show it.
type View struct {
	Name     string `json:"name"`
	Revision uint64 `json:"revision"`
	State    State  `json:"state"`
	// Schedule can be put back as it is. It omits enabled, paused_until and anchor.
	Schedule Schedule `json:"schedule"`
	Summary  string   `json:"summary"`
	// Next holds the next five occurrences; none while paused without an end.
	Next []time.Time `json:"next"`
	// LastFiredAt is the fired_at of the last trigger that the clock caused.
	LastFiredAt *Stamp `json:"last_fired_at"`
	// LastResult is how the last attempt of a tracked run ended.
	LastResult *RunStatus `json:"last_result"`
	// LastError is the error text of the last attempt that failed.
	LastError *string `json:"last_error"`
	// Failures counts runs that finally failed.
	Failures int `json:"failures"`
	// Attended is false while no replica is firing it.
	Attended bool     `json:"attended"`
	Notes    []string `json:"notes"`
	// Anchor is the time of the save, where the timing counts from it.
	Anchor      time.Time `json:"anchor,omitzero"`
	PausedUntil time.Time `json:"paused_until,omitzero"`
	OpenRuns    int       `json:"open_runs,omitempty"`
	QueuedRuns  int       `json:"queued_runs,omitempty"`
	// Backlog counts catch-ups and backfills that are planned and not yet sent.
	Backlog int `json:"backlog,omitempty"`
	// Shard is the part of the namespace that the name falls in.
	Shard int `json:"shard"`
}

// Deleted is the reply to a delete.
type Deleted struct {
	Name string `json:"name"`
}

// PauseRequest is the optional body of pause.
type PauseRequest struct {
	// Until ends the pause at that time.
	Until string `json:"until,omitempty"`
	// Cancel also stops open runs and drops queued ones.
	Cancel bool `json:"cancel,omitempty"`
}

// RunRequest is the optional body of run.
type RunRequest struct {
	// Payload replaces the schedule's own for this run.
	Payload json.RawMessage `json:"payload,omitempty"`
	// Missed is a missed record's id: the run is for its last occurrence.
	Missed string `json:"missed,omitempty"`
}

// RunReply holds the id of the trigger that run caused.
type RunReply struct {
	ID string `json:"id"`
}

// BackfillRequest is the body of backfill. Both ends are inclusive.
type BackfillRequest struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// BackfillReply says how many triggers a backfill will send.
type BackfillReply struct {
	Count int `json:"count"`
}

// Page asks for one page of history, timetables or calendars.
type Page struct {
	Limit  int    `json:"limit,omitempty"`
	Cursor string `json:"cursor,omitempty"`
}

// Check refuses a limit that is out of range, and fills in the default.
func (p *Page) Check() error {
	if p.Limit < 0 || p.Limit > MaxLimit {
		return Invalid("limit", strconv.Itoa(p.Limit), "write 1 to 1000")
	}
	p.Limit = cmp.Or(p.Limit, DefaultLimit)
	return nil
}

// ListRequest is the optional body of list.
type ListRequest struct {
	// Match is a pattern of whole names, with NATS wildcards.
	Match string `json:"match,omitempty"`
	// Search keeps names that contain this text, in any letter case.
	Search string `json:"search,omitempty"`
	State  State  `json:"state,omitempty"`
	Page
}

// ListReply is a page of schedules by name. Only an absent cursor means the end.
type ListReply struct {
	Schedules []View `json:"schedules"`
	Cursor    string `json:"cursor,omitempty"`
}

// PreviewRequest is the body of preview.
type PreviewRequest struct {
	Schedule Schedule `json:"schedule"`
	After    string   `json:"after,omitempty"`
	Count    int      `json:"count,omitempty"`
}

// PreviewReply lists occurrences strictly after the time that was asked for.
type PreviewReply struct {
	Summary string      `json:"summary"`
	Next    []time.Time `json:"next"`
	Notes   []string    `json:"notes"`
	// Schedule is what a put would store.
	Schedule Schedule `json:"schedule"`
}

// TimetableView is a saved timetable.
type TimetableView struct {
	Name     string `json:"name"`
	Revision uint64 `json:"revision"`
	// Timetable can be put back as it is. It omits anchor.
	Timetable Timing      `json:"timetable"`
	Summary   string      `json:"summary"`
	Next      []time.Time `json:"next"`
	Notes     []string    `json:"notes"`
	Anchor    time.Time   `json:"anchor,omitzero"`
	// Users counts the schedules that use it.
	Users int `json:"users"`
}

// TimetableList is a page of timetables by name.
type TimetableList struct {
	Timetables []TimetableView `json:"timetables"`
	Cursor     string          `json:"cursor,omitempty"`
}

// CalendarView is a saved calendar.
type CalendarView struct {
	Name     string   `json:"name"`
	Revision uint64   `json:"revision"`
	Calendar Calendar `json:"calendar"`
	// Users counts the schedules and timetables that name it.
	Users int `json:"users"`
}

// CalendarList is a page of calendars by name.
type CalendarList struct {
	Calendars []CalendarView `json:"calendars"`
	Cursor    string         `json:"cursor,omitempty"`
}
