package timing

import (
	"math/bits"
	"slices"
	"time"

	"github.com/belfry/belfry/windows"
)

type kind uint8

const (
	kindCron kind = iota
	kindRecurring
	kindMonths
	kindEvery
	kindOnce
)

// Pattern gives nominal times, before the zone, windows and holidays have had
// their say. It is flat and small because a million may differ.
type Pattern struct {
	// A cron's fields. Bit n is set if the value n matches.
	seconds, minutes uint64
	hours            uint32
	months           uint16
	kind             kind
	waitFirst        bool
	dates            *cronDates

	recurring *recurring
	// step is in seconds, or in months for kindMonths.
	step int64
	// sixFields records that a cron was written with seconds.
	sixFields bool
	// unevenStep records a step that does not divide its field.
	unevenStep bool
	// timeTaken records that a cron's one time of day is in the origin.
	timeTaken bool
}

// Every is a grid of elapsed seconds. With waitFirst the origin is not on it.
func Every(seconds int64, waitFirst bool) Pattern {
	return Pattern{kind: kindEvery, step: seconds, waitFirst: waitFirst}
}

// Months is a grid of calendar months at the wall time of the origin. After
// the first month, a day past the 28th becomes the 28th.
func Months(n int64, waitFirst bool) Pattern {
	p := Pattern{kind: kindMonths, step: n, waitFirst: waitFirst}
	p.everySecond()
	return p
}

// OneOff has the origin as its only time: a grid whose second point never comes.
func OneOff() Pattern { return Pattern{kind: kindOnce, step: 4 * latest} }

// elapsed reports whether the pattern counts seconds, not the wall clock.
func (p *Pattern) elapsed() bool { return p.kind >= kindEvery }

// clockRank returns how many of the pattern's times of day are before second.
func (p *Pattern) clockRank(second int64) int64 {
	if p.kind == kindRecurring {
		n, _ := slices.BinarySearch(p.recurring.times, second)
		return int64(n)
	}
	h, m, s := second/3600, second/60%60, second%60
	perMinute := below(p.seconds, 60)
	n := below(uint64(p.hours), h) * below(p.minutes, 60) * perMinute
	if p.hours>>h&1 != 0 {
		n += below(p.minutes, m) * perMinute
		if p.minutes>>m&1 != 0 {
			n += below(p.seconds, s)
		}
	}
	return n
}

// clockNth returns the pattern's nth time of day, counting from 0.
func (p *Pattern) clockNth(n int64) int64 {
	if p.kind == kindRecurring {
		return p.recurring.times[n]
	}
	perMinute, perHour := below(p.seconds, 60), below(p.minutes, 60)
	return nthBit(uint64(p.hours), n/perMinute/perHour)*3600 + nthBit(p.minutes, n/perMinute%perHour)*60 + nthBit(p.seconds, n%perMinute)
}

// below counts the members of a set that are less than n.
func below(set uint64, n int64) int64 { return int64(bits.OnesCount64(set & (1<<n - 1))) }

func nthBit(set uint64, n int64) int64 {
	for range n {
		set &= set - 1
	}
	return int64(bits.TrailingZeros64(set))
}

func members(set uint64) []int {
	var out []int
	for ; set != 0; set &= set - 1 {
		out = append(out, bits.TrailingZeros64(set))
	}
	return out
}

// month is a calendar month. first is its first day.
type month struct {
	year   int
	month  time.Month
	first  int64
	length int
}

func monthOf(d int64) month {
	y, m, dayOfMonth := windows.Date(d).Date()
	length := 30 + int(m+m/8)%2
	if m == time.February {
		length = 28
		if y%4 == 0 && (y%100 != 0 || y%400 == 0) {
			length = 29
		}
	}
	return month{y, m, d - int64(dayOfMonth) + 1, length}
}

// daysIn returns the days of a month that a wall-clock pattern has. Bit 0 is
// the first.
func (t Timing) daysIn(m month) uint32 {
	r := t.rule
	switch r.kind {
	case kindCron:
		if r.months>>m.month&1 == 0 {
			return 0
		}
		return r.dates.byShape[shapeOf(m)]
	case kindRecurring:
		return r.recurring.daysIn(m)
	}
	year, mo, dayOfMonth := windows.Date(r.Zone.pieceAt(t.origin).day).Date()
	switch since := int64(m.year-year)*12 + int64(m.month-mo); {
	case since == 0 && !r.waitFirst:
		return 1 << (dayOfMonth - 1)
	case since > 0 && since%r.step == 0:
		return 1 << (min(dayOfMonth, 28) - 1)
	}
	return 0
}

func (t Timing) onDay(d int64) bool {
	m := monthOf(d)
	return t.daysIn(m)>>(d-m.first)&1 != 0
}

// nextDay returns the first day from d on with a nominal time. For elapsed
// time the answer may be a little early.
func (t Timing) nextDay(d int64) int64 {
	if t.rule.elapsed() {
		return max(d, floorDiv(t.gridFrom(d*day-maxOffset)-maxOffset, day))
	}
	for d <= latest/day {
		m := monthOf(d)
		if rest := t.daysIn(m) >> (d - m.first); rest != 0 {
			return d + int64(bits.TrailingZeros32(rest))
		}
		d = m.first + int64(m.length)
	}
	return d
}

// Denser returns a gap between two nominal times that is shorter than least
// seconds, if a cron or a recurring pattern has one.
func (p Pattern) Denser(least int64) (gap int64, found bool) {
	if p.kind > kindRecurring || least <= 1 {
		return 0, false
	}
	first := p.clockNth(0)
	last := first
	for n := int64(1); n < p.clockRank(day); n++ {
		next := p.clockNth(n)
		if next-last < least {
			return next - last, true
		}
		last = next
	}
	// 28 years hold every order of weekdays and leap years.
	t := (&Rule{Pattern: p}).From(0)
	for d := t.nextDay(0); d < 29*366 && day+first-last < least; {
		next := t.nextDay(d + 1)
		if gap = (next-d)*day + first - last; gap < least {
			return gap, true
		}
		d = next
	}
	return 0, false
}
