package catalog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"time"
	"unsafe"

	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/internal/timing"
	"github.com/belfry/belfry/schemas"
)

// Never is later than any instant.
const Never = math.MaxInt64

// Def is one revision of a schedule, compiled. It is immutable. An edit of a
// timetable or calendar gives each of its users a new Def too.
//
// Instants are Unix microseconds. A million of these are held, so the struct
// is kept within 112 bytes.
type Def struct {
	Name    string
	Timing  timing.Timing
	Options *spec.Options
	// Revision is that of the schedule's own bucket entry.
	Revision uint64
	// From is when this Def starts to govern. It does so until the next one's.
	From int64
	// Created tells this schedule from a deleted one of the same name.
	Created int64
	// TimingSince is when the occurrences last changed.
	TimingSince int64

	text                   string // the canonical JSON; empty for a deletion
	payloadAt, payloadSize uint32 // within text
	*rare
}

// rare is what most schedules lack. Those share one zero value.
type rare struct {
	// PausedUntil is when the last pause ends, or Never. It may have passed.
	PausedUntil int64
	// StartSince and CancelledAt are as in Stored, or 0.
	StartSince, CancelledAt int64
	// Uses lists the timetable or calendars that it names.
	Uses []Key
	// Broken is why it has no occurrences, if what it uses is missing.
	Broken error
	// once is set for an `at`, even while a calendar rules it out.
	once bool
}

var ordinary rare

// onlyUses reports whether r holds nothing but one timetable or calendar.
func (r *rare) onlyUses() bool {
	return len(r.Uses) == 1 && r.PausedUntil|r.StartSince|r.CancelledAt == 0 && r.Broken == nil && !r.once
}

// Compile makes the Def of a schedule's entry, whose text must not change afterwards.
func Compile(e Entry, shared spec.Shared) (*Def, error) {
	d := &Def{Name: string(e.Key), Revision: e.Revision, From: e.SavedAt.UnixMicro(), rare: &ordinary}
	if e.Deleted {
		d.Options = &spec.Options{}
		return d, nil
	}
	s, err := e.Spec()
	if err != nil {
		return nil, fmt.Errorf("read the schedule: %w", err)
	}
	d.text = unsafe.String(unsafe.SliceData(e.Schedule), len(e.Schedule))
	d.payloadAt, d.payloadSize = uint32(bytes.Index(e.Schedule, s.Payload)), uint32(len(s.Payload))
	d.Created = cmp.Or(micro(e.CreatedAt), d.From)
	d.TimingSince = cmp.Or(micro(e.TimingSince), d.From)

	r := rare{PausedUntil: micro(e.PausedUntil), StartSince: micro(e.StartSince), CancelledAt: micro(e.CancelledAt), Uses: calendarKeys(s.Holidays), once: s.At != ""}
	if e.Paused && r.PausedUntil == 0 {
		r.PausedUntil = Never
	}
	if s.Timetable != "" {
		r.Uses = []Key{KindTimetable.Key(s.Timetable)}
	}
	d.Timing, d.Options, r.Broken = spec.Compile(d.Name, s, shared)
	if r.Broken != nil && r.Uses == nil {
		return nil, r.Broken
	}
	if r.PausedUntil != 0 || r.StartSince != 0 || r.CancelledAt != 0 || r.Uses != nil {
		d.rare = new(r)
	}
	return d, nil
}

// Stored returns the entry's value that d was compiled from, without Change.
func (d *Def) Stored() Stored {
	s := Stored{
		Schedule: d.json(), Paused: d.PausedUntil != 0,
		SavedAt: instant(d.From), CreatedAt: instant(d.Created), TimingSince: instant(d.TimingSince),
		StartSince: instant(d.StartSince), CancelledAt: instant(d.CancelledAt),
	}
	if d.PausedUntil != Never {
		s.PausedUntil = instant(d.PausedUntil)
	}
	return s
}

// Deleted reports whether d stands for a deletion.
func (d *Def) Deleted() bool { return d.text == "" }

// json is the text as it came. A string holds it in a word less than a slice.
func (d *Def) json() json.RawMessage {
	if d.Deleted() {
		return nil
	}
	return unsafe.Slice(unsafe.StringData(d.text), len(d.text))
}

// Paused reports whether d is paused at that instant.
func (d *Def) Paused(at int64) bool { return at < d.PausedUntil }

// Payload returns the payload, or nil. It must not be changed.
func (d *Def) Payload() json.RawMessage {
	if d.payloadSize == 0 {
		return nil
	}
	return d.json()[d.payloadAt : d.payloadAt+d.payloadSize]
}

// Jitter is how long after an occurrence it is due, in microseconds.
func (d *Def) Jitter() int64 { return d.Options.Jitter.Microseconds() }

// NextDue returns when d is first due after an instant, or Never.
func (d *Def) NextDue(after int64) int64 {
	if next, ok := d.Timing.Next((after - d.Jitter()) / 1e6); ok {
		return next.At*1e6 + d.Jitter()
	}
	return Never
}

// Ended reports whether no occurrence is due after that instant.
func (d *Def) Ended(at int64) bool { return d.NextDue(at) == Never && d.Broken == nil }

// State says whether d fires at that instant.
func (d *Def) State(at int64) schemas.State {
	switch {
	case d.Ended(at):
		return schemas.StateFinished
	case d.Paused(at):
		return schemas.StatePaused
	}
	return schemas.StateActive
}

func calendarKeys(h *schemas.Holidays) []Key {
	if h == nil {
		return nil
	}
	var keys []Key
	for _, name := range h.Calendars {
		keys = append(keys, KindCalendar.Key(name))
	}
	return keys
}

func micro(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

func instant(micro int64) time.Time {
	if micro == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micro).UTC()
}
