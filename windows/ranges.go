// Package windows answers whether a schedule may fire at a time: execution
// windows, public holidays and the closures of saved calendars.
//
// It works on the wall clock and knows nothing of zones. A day is a number of
// days since 1970-01-01, and a time of day is a number of seconds since
// midnight. Every value is immutable once built and safe for concurrent use.
package windows

import (
	"cmp"
	"slices"
	"time"
)

// Day is the length of a wall-clock day in seconds.
const Day = 24 * 60 * 60

// Date returns midnight of a day, as a time in UTC.
func Date(day int64) time.Time { return time.Unix(day*Day, 0).UTC() }

// DayOf returns the day on which t falls in its own zone.
func DayOf(t time.Time) int64 {
	year, month, day := t.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / Day
}

// Weekday returns the weekday of a day.
func Weekday(day int64) time.Weekday {
	return time.Weekday((day%7 + 7 + int64(time.Thursday)) % 7)
}

// Range is the seconds of a day from From up to, but not including, To.
type Range struct{ From, To int64 }

// Ranges is a set of seconds of a day: sorted ranges that do not touch.
// Results may share memory with their operands, so nobody writes to one.
type Ranges []Range

// AllDay holds every second of a day.
var AllDay = Ranges{{0, Day}}

// Whole reports whether no second of the day is missing.
func (rs Ranges) Whole() bool { return len(rs) == 1 && rs[0] == AllDay[0] }

// Contains reports whether second is in the set.
func (rs Ranges) Contains(second int64) bool {
	return slices.ContainsFunc(rs, func(r Range) bool { return r.From <= second && second < r.To })
}

// Union returns the seconds that are in either set. other may be in any order.
func (rs Ranges) Union(other Ranges) Ranges {
	if len(other) == 0 {
		return rs
	}
	all := slices.Concat(rs, other)
	slices.SortFunc(all, func(a, b Range) int { return cmp.Compare(a.From, b.From) })
	out := all[:1]
	for _, r := range all[1:] {
		if last := &out[len(out)-1]; r.From <= last.To {
			last.To = max(last.To, r.To)
		} else {
			out = append(out, r)
		}
	}
	return out
}

// Intersect returns the seconds that are in both sets.
func (rs Ranges) Intersect(other Ranges) Ranges {
	if other.Whole() {
		return rs
	}
	var out Ranges
	for len(rs) > 0 && len(other) > 0 {
		if r := (Range{max(rs[0].From, other[0].From), min(rs[0].To, other[0].To)}); r.From < r.To {
			out = append(out, r)
		}
		if rs[0].To < other[0].To {
			rs = rs[1:]
		} else {
			other = other[1:]
		}
	}
	return out
}

// Without returns the seconds that are not in other.
func (rs Ranges) Without(other Ranges) Ranges {
	switch {
	case len(other) == 0:
		return rs
	case other.Whole():
		return nil
	}
	rest, from := make(Ranges, 0, len(other)+1), int64(0)
	for _, r := range other {
		rest, from = append(rest, Range{from, r.From}), r.To
	}
	return rs.Intersect(append(rest, Range{from, Day}))
}
