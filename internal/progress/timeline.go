package progress

import (
	"slices"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/timing"
)

// Timeline is a name's revisions, oldest first. Each governs from its save
// until the next one's. It need only go back to the oldest that still has an
// occurrence to settle.
type Timeline []*catalog.Def

// Due is an occurrence that is not settled.
type Due struct {
	timing.Occurrence
	// Def is the revision that it falls under.
	Def *catalog.Def
	// Began is the occurrence as an instant, or the save of an `at` that had passed.
	Began int64
	once  bool
}

// Time is when the trigger is due.
func (d Due) Time() int64 { return d.Began + d.Def.Jitter() }

// Order returns the occurrence's live trigger.
func (d Due) Order() Order {
	id := ID{At: d.At, Created: d.Def.Created}
	if d.once {
		id.Origin, id.Tag = FromOnce, d.Def.TimingSince
	}
	return Order{ID: id, ShiftedFrom: d.ShiftedFrom}
}

// Current returns the latest revision.
func (l Timeline) Current() *catalog.Def { return l[len(l)-1] }

// Next returns the oldest occurrence that is not settled. The memo may be nil.
func (l Timeline) Next(s *State, memo *timing.Memo) (Due, bool) {
	for i := range l {
		if due, ok := l.next(i, s, memo); ok {
			return due, true
		}
	}
	return Due{}, false
}

// Settled counts the leading revisions, short of the latest, that have nothing
// left to settle.
func (l Timeline) Settled(s *State, memo *timing.Memo) (n int) {
	for ; n < len(l)-1; n++ {
		if _, ok := l.next(n, s, memo); ok {
			break
		}
	}
	return n
}

// governs returns the instants [from, until) in which revision i fires.
func (l Timeline) governs(i int) (from, until int64) {
	until = catalog.Never
	if i+1 < len(l) {
		until = l[i+1].From
	}
	return max(l[i].From, l[i].PausedUntil), until
}

// unsettled returns the seconds (after, through] that are left to revision i.
func (l Timeline) unsettled(i int, s *State) (after, through int64) {
	from, until := l.governs(i)
	return max(s.Cursor, (from-1)/1e6), (until - 1) / 1e6
}

func (l Timeline) next(i int, s *State, memo *timing.Memo) (Due, bool) {
	d := l[i]
	from, until := l.governs(i)
	if from >= until {
		return Due{}, false
	}
	if at, once := d.Timing.Once(); once {
		o, ok := d.Timing.Next(at - 1)
		began := max(o.At*1e6, d.TimingSince)
		return Due{Occurrence: o, Def: d, Began: began, once: true}, ok && s.Once < d.TimingSince && began >= from && began < until
	}
	after, through := l.unsettled(i, s)
	o, ok := memo.Next(d.Timing, after)
	return Due{Occurrence: o, Def: d, Began: o.At * 1e6}, ok && o.At <= through
}

// Span is unsettled occurrences in a row, of one schedule. An `at` is always a
// span by itself.
type Span struct {
	First Due
	// To is the last occurrence, and Count how many there are.
	To, Count int64
	parts     []part
}

// part is the seconds (after, through] of one revision.
type part struct {
	timing         timing.Timing
	after, through int64
}

// Span returns the oldest span that is due by that instant.
func (l Timeline) Span(s *State, by int64, memo *timing.Memo) (Span, bool) {
	first, ok := l.Next(s, memo)
	if !ok || first.Time() > by {
		return Span{}, false
	}
	span := Span{First: first}
	if first.once {
		span.add(part{first.Def.Timing, first.At - 1, first.At}, first.At)
		return span, true
	}
	for i := slices.Index(l, first.Def); i < len(l); i++ {
		due, ok := l.next(i, s, memo)
		if !ok {
			continue
		}
		if due.once || due.Def.Created != first.Def.Created || due.Time() > by {
			break
		}
		after, through := l.unsettled(i, s)
		reach := (by - due.Def.Jitter()) / 1e6
		if span.add(part{due.Def.Timing, after, min(through, reach)}, due.At); reach < through {
			break
		}
	}
	return span, true
}

// add takes in a part, given its first occurrence.
func (s *Span) add(p part, first int64) {
	n := p.timing.Count(p.after, p.through)
	if s.parts, s.Count, s.To = append(s.parts, p), s.Count+n, first; n > 1 {
		s.To = p.timing.Last(p.after, p.through, 1)[0].At
	}
}

// ID returns the id of the span's missed record.
func (s Span) ID() ID {
	id := s.First.Order().ID
	id.At, id.Origin = s.To, FromSpan
	return id
}

// Newest returns the span's last n occurrences after that second, oldest first.
func (s Span) Newest(after int64, n int) []int64 {
	var times []int64
	for _, p := range slices.Backward(s.parts) {
		if len(times) == n || after >= p.through {
			break
		}
		for _, o := range slices.Backward(p.timing.Last(max(p.after, after), p.through, n-len(times))) {
			times = append(times, o.At)
		}
	}
	slices.Reverse(times)
	return times
}
