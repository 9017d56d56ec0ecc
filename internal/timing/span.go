package timing

import (
	"math"
	"sort"
	"time"

	"github.com/belfry/belfry/windows"
)

const (
	day = windows.Day
	// maxOffset is more than any zone's distance from UTC.
	maxOffset = 16 * 3600
	// The calendar, and with it every standing rule for clock changes, repeats
	// after 400 years. Spans are listed until 2500 and reused from there on.
	cycle    = 146097 * day
	tableEnd = 16725225600
)

// span is a stretch of instants, [start, end), with one offset from UTC.
type span struct {
	start, end int64
	offset     int64
	// jump is how far the clock moved at start: positive if it went ahead.
	jump int64
}

func newZone(loc *time.Location) *Zone {
	spans := []span{{start: math.MinInt64 / 2, end: math.MaxInt64 / 2, offset: offsetAt(loc, earliest-2*maxShift*day)}}
	for at := int64(earliest - 2*maxShift*day); at < tableEnd+366*day; {
		_, end := time.Unix(at, 0).In(loc).ZoneBounds()
		if end.IsZero() {
			break
		}
		// On the last day of a leap year ZoneBounds gives an end that has passed.
		if end.Unix() > at {
			at = end.Unix()
		} else {
			at += day
		}
		last := &spans[len(spans)-1]
		if offset := offsetAt(loc, at); offset != last.offset {
			next := span{start: at, end: last.end, offset: offset, jump: offset - last.offset}
			last.end = at
			spans = append(spans, next)
		}
	}
	return &Zone{loc: loc, spans: spans}
}

func offsetAt(loc *time.Location, at int64) int64 {
	_, offset := time.Unix(at, 0).In(loc).Zone()
	return int64(offset)
}

func (z *Zone) spanAt(at int64) span {
	var folded int64
	if at >= tableEnd && z.spans[len(z.spans)-1].start >= tableEnd {
		folded = ((at-tableEnd)/cycle + 1) * cycle
	}
	s := z.spans[sort.Search(len(z.spans)-1, func(i int) bool { return z.spans[i].end > at-folded })]
	s.start += folded
	s.end += folded
	return s
}

// piece is a stretch of instants, [from, to), within one span and one local
// day. In it the wall clock reads the instant less midnight.
type piece struct {
	span
	from, to      int64
	day, midnight int64
}

// pieceAt returns the whole piece that holds an instant.
func (z *Zone) pieceAt(at int64) piece {
	s := z.spanAt(at)
	return s.on(floorDiv(at+s.offset, day))
}

// on returns the part of the span that is on a local day. It may be empty.
func (s span) on(d int64) piece {
	midnight := d*day - s.offset
	return piece{span: s, from: max(midnight, s.start), to: min(midnight+day, s.end), day: d, midnight: midnight}
}

// Instant returns when the clock in loc first shows wall, which is counted in
// seconds like a Unix time. If a clock change removes that time, exists is
// false and at is the end of the gap.
func Instant(loc *time.Location, wall int64) (at int64, exists bool) {
	before, after := offsetAt(loc, wall-day), offsetAt(loc, wall+day)
	for _, offset := range [...]int64{before, after} {
		if offsetAt(loc, wall-offset) == offset {
			return wall - offset, true
		}
	}
	start, _ := time.Unix(wall-before, 0).In(loc).ZoneBounds()
	return start.Unix(), false
}

func floorDiv(a, b int64) int64 { return (a - floorMod(a, b)) / b }

func floorMod(a, b int64) int64 {
	m := a % b
	if m < 0 {
		m += b
	}
	return m
}
