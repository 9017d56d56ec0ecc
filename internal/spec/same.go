package spec

import (
	"cmp"
	"reflect"
	"strconv"
	"time"

	"github.com/belfry/belfry/schemas"
)

// against settles the draft's anchor and compares it with what is stored.
func (d draft) against(stored *schemas.Schedule, now time.Time) Saved[schemas.Schedule] {
	if d.anchored() {
		d.Anchor = formatTime(time.Unix(d.anchor(stored, now), 0).In(d.loc))
	}
	if stored == nil {
		return Saved[schemas.Schedule]{Value: d.Schedule}
	}
	a, b := byValue(d.Schedule), byValue(*stored)
	if reflect.DeepEqual(a, b) {
		kept := *stored
		kept.Enabled, kept.PausedUntil = d.Enabled, d.PausedUntil
		return Saved[schemas.Schedule]{Value: kept, Same: true, SameTiming: true}
	}
	sameTiming := reflect.DeepEqual(a.Timing, b.Timing) && a.At == b.At && a.Timetable == b.Timetable && a.StartAt == b.StartAt && a.EndAt == b.EndAt
	return Saved[schemas.Schedule]{Value: d.Schedule, SameTiming: sameTiming}
}

// anchor returns what the timing counts from. A stored anchor stays while the
// fields that make the grid do, whatever happens to the zone or the windows.
func (d draft) anchor(stored *schemas.Schedule, now time.Time) int64 {
	if stored != nil && stored.Anchor != "" {
		a, b := byValue(d.Schedule), byValue(*stored)
		if a.At == b.At && (a.At == atNow || a.Every == b.Every && a.WaitFirst == b.WaitFirst && a.StartAt == b.StartAt) {
			return instant(stored.Anchor)
		}
	}
	if d.WaitFirst && d.StartAt != "" && instant(d.StartAt) > now.Unix() {
		return instant(d.StartAt)
	}
	return instant(cmp.Or(d.Anchor, formatTime(now)))
}

// instant reads a time that has been checked.
func instant(text string) int64 {
	at, _ := storedTime("", text, 0)
	return at
}

// byValue respells a canonical schedule so that equal meanings compare equal:
// "60s" and "1m", or one instant at two offsets. It drops the pause state.
func byValue(s schemas.Schedule) schemas.Schedule {
	s.Enabled, s.PausedUntil = nil, ""
	for _, text := range []*string{&s.At, &s.StartAt, &s.EndAt, &s.Anchor} {
		if *text != "" && *text != atNow {
			*text = strconv.FormatInt(instant(*text), 10)
		}
	}
	durations := []*schemas.Duration{&s.Every, &s.Jitter, &s.CatchUpMaxAge}
	if s.Run != nil {
		s.Run = new(*s.Run)
		durations = append(durations, &s.Run.Timeout, &s.Run.RetryBackoff)
	}
	for _, text := range durations {
		if *text == "" {
			continue
		}
		if length, err := ParseDuration("", *text); err == nil {
			*text = schemas.Duration(length.String())
		}
	}
	return s
}
