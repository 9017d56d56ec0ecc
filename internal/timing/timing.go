// Package timing computes when a schedule fires. It is pure: instants are Unix
// seconds, and it reads no clock.
//
// A Pattern gives nominal times. A Rule adds the zone, clock-change options,
// windows and closures, and a Timing adds one schedule's bounds. Time is cut
// into pieces, each within one local day and one UTC offset, and one function,
// runs, says what fires in a piece. Next, Count, Last and Why all ask it, so
// they cannot disagree, and none of them walks through a dense day.
package timing

import (
	"math"
	"slices"
	"time"

	"github.com/belfry/belfry/windows"
)

const (
	// No occurrence lies outside 1970 to 9999, give or take a day for zones.
	earliest = -day
	latest   = 253402214399
	// HorizonYears is how long a stretch without an occurrence ends a search.
	HorizonYears = 100
	horizon      = HorizonYears * 366 * day
	// maxShift is how many days a holiday shift moves an occurrence at most.
	maxShift = 366
)

// Bounds that are absent.
const (
	NoStart = math.MinInt64
	NoEnd   = math.MaxInt64
)

// Occurrence is one time at which a schedule is due.
type Occurrence struct {
	At int64
	// ShiftedFrom is the nominal time if a holiday shift moved it, else 0.
	ShiftedFrom int64
}

// Rule is what many schedules can share. It must not change once in use.
type Rule struct {
	Pattern
	Zone     *Zone
	Windows  *windows.Week
	Closures *windows.Closures
	// Shift moves closed times to the next (1) or previous (-1) business day.
	Shift int8
	// BothPasses fires a wall time again when the clock repeats it.
	BothPasses bool
	// AfterGap fires the wall times that a clock change removes when it ends.
	AfterGap bool
}

// Timing is a rule within bounds: an immutable value, safe for concurrent use.
// The zero Timing has no occurrences and is in UTC.
type Timing struct {
	rule   *Rule
	origin int64
	*bounds
}

// bounds is what most timings lack. Those share unbounded.
type bounds struct{ start, end int64 }

var unbounded = bounds{NoStart, NoEnd}

// From returns the rule's timing, without bounds. origin is where an interval
// counts from, the time of a one-off, or what TakeTime returned.
func (r *Rule) From(origin int64) Timing {
	return Timing{rule: r, origin: origin, bounds: &unbounded}
}

// Between returns the timing with these inclusive bounds. No grid moves.
func (t Timing) Between(start, end int64) Timing {
	if t.bounds = &unbounded; (bounds{start, end}) != unbounded {
		t.bounds = &bounds{start, end}
	}
	return t
}

// Within returns the timing with the bounds of another, which is not the zero Timing.
func (t Timing) Within(other Timing) Timing {
	t.bounds = other.bounds
	return t
}

// Location returns the timing's zone.
func (t Timing) Location() *time.Location {
	if t.rule == nil {
		return time.UTC
	}
	return t.rule.Zone.loc
}

// clip turns (after, through] into [from, to) within the bounds.
func (t Timing) clip(after, through int64) (from, to int64) {
	if t.rule == nil {
		return 0, 0
	}
	return max(min(after, latest)+1, t.start, earliest), min(through, t.end, latest) + 1
}

// Next returns the first occurrence strictly after an instant.
func (t Timing) Next(after int64) (Occurrence, bool) {
	from, to := t.clip(after, NoEnd)
	if from >= to {
		return Occurrence{}, false
	}
	to = min(to, max(from, t.origin)+horizon)
	var buf [4]run
	for from = t.skip(from, to); from < to; from = t.skip(from, to) {
		p := t.rule.Zone.pieceAt(from)
		p.from, p.to = from, min(p.to, to)
		best, second := run{}, int64(day)
		for _, r := range t.runs(p, buf[:0]) {
			if s := t.rule.nth(r, t.rule.rank(r, r.From)); s < second {
				best, second = r, s
			}
		}
		if second < day {
			return t.occurrence(p, best, second), true
		}
		from = p.to
	}
	return Occurrence{}, false
}

// Count returns the number of occurrences in (after, through].
func (t Timing) Count(after, through int64) int64 {
	from, to := t.clip(after, through)
	if from >= to {
		return 0
	}
	if r := t.rule; r.elapsed() && r.Windows == nil && r.Closures == nil {
		return (t.gridFrom(to) - t.gridFrom(from)) / r.step
	}
	var n int64
	var buf [4]run
	for from = t.skip(from, to); from < to; from = t.skip(from, to) {
		p := t.rule.Zone.pieceAt(from)
		p.from, p.to = from, min(p.to, to)
		for _, r := range t.runs(p, buf[:0]) {
			n += t.rule.rank(r, r.To) - t.rule.rank(r, r.From)
		}
		from = p.to
	}
	return n
}

// Last returns the newest n occurrences in (after, through], oldest first.
func (t Timing) Last(after, through int64, n int) []Occurrence {
	from, to := t.clip(after, through)
	from = t.skip(from, to)
	var out []Occurrence
	var buf [4]run
	for from < to && len(out) < n {
		p := t.rule.Zone.pieceAt(to - 1)
		p.from, p.to = max(p.from, from), to
		before := len(out)
		for _, r := range t.runs(p, buf[:0]) {
			end := t.rule.rank(r, r.To)
			for i := max(t.rule.rank(r, r.From), end-int64(n-before)); i < end; i++ {
				out = append(out, t.occurrence(p, r, t.rule.nth(r, i)))
			}
		}
		slices.SortFunc(out[before:], func(a, b Occurrence) int { return int(b.At - a.At) })
		out, to = out[:min(len(out), n)], p.from
	}
	slices.Reverse(out)
	return out
}

// Once returns the time of a one-off, after any holiday shift. ok is false for
// other timings, and for a one-off that its windows, holidays or bounds rule out.
func (t Timing) Once() (at int64, ok bool) {
	if t.rule == nil || t.rule.kind != kindOnce {
		return 0, false
	}
	o, ok := t.Next(t.origin - (maxShift+2)*day)
	return o.At, ok
}

// Open reports whether an instant is inside the windows. Holidays are ignored.
func (t Timing) Open(at int64) bool {
	if t.rule == nil || t.rule.Windows == nil {
		return true
	}
	p := t.rule.Zone.pieceAt(at)
	return t.rule.Windows.On(p.day).Contains(at - p.midnight)
}

// NextOpen returns the first instant, from at on, that is inside the windows.
func (t Timing) NextOpen(at int64) (int64, bool) {
	if t.Open(at) {
		return at, true
	}
	// Two weeks, since a clock change can remove a weekly window once.
	for limit := at + 15*day; at < limit; {
		p := t.rule.Zone.pieceAt(at)
		for _, r := range t.rule.Windows.On(p.day) {
			if from := max(at, p.midnight+r.From); from < min(p.to, p.midnight+r.To) {
				return from, true
			}
		}
		at = p.to
	}
	return 0, false
}
