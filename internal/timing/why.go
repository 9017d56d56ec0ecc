package timing

import (
	"fmt"

	"github.com/belfry/belfry/schemas"
	"github.com/belfry/belfry/windows"
)

// Why says why an instant is not an occurrence. Both results are empty if it
// is one. It lifts one restriction after another until the instant fires.
func (t Timing) Why(at int64) (schemas.Outcome, string) {
	switch {
	case t.has(at):
		return "", ""
	case t.rule == nil || at < earliest || at > latest:
		return schemas.OutcomeNotOccurrence, "The schedule has no occurrence at that time."
	case at < t.start:
		return schemas.OutcomeNotOccurrence, fmt.Sprintf("%s is before start_at, %s.", t.local(at), t.local(t.start))
	case at > t.end:
		return schemas.OutcomeNotOccurrence, fmt.Sprintf("%s is after end_at, %s.", t.local(at), t.local(t.end))
	}
	p := t.rule.Zone.pieceAt(at)
	lifted := t.with(func(r *Rule) { r.Windows = nil })
	if lifted.has(at) {
		return schemas.OutcomeOutsideWindow, fmt.Sprintf("%s, a %s, is outside the windows, which allow %s.", t.local(at), windows.Weekday(p.day), t.rule.Windows)
	}
	if lifted.with(func(r *Rule) { r.BothPasses = true }).has(at) {
		return schemas.OutcomeClockChange, repeatSentence(p.span, at+p.offset)
	}
	if wall, ok := lifted.lostAt(at, p.span); ok {
		if t.rule.AfterGap && t.has(p.start) {
			return schemas.OutcomeClockChange, fmt.Sprintf("%s does not exist: %s, so its occurrence is at %s.", formatWall(wall), p.describeJump(), t.local(p.start))
		}
		if !t.rule.AfterGap {
			return schemas.OutcomeClockChange, gapSentence(p.span, wall)
		}
	}
	reason := t.rule.Closures.Reason(p.day, at-p.midnight)
	if reason != "" && lifted.with(func(r *Rule) { r.Closures, r.Shift = nil, 0 }).has(at) {
		return schemas.OutcomeHoliday, fmt.Sprintf("%s is %s, so it %s.", t.local(at), reason, t.fate(p.day, at-p.midnight))
	}
	return schemas.OutcomeNotOccurrence, fmt.Sprintf("%s is not one of the schedule's times (%s).%s", t.local(at), t.Summary(), t.neighbours(at))
}

func (t Timing) has(at int64) bool { return at > NoStart && t.Count(at-1, at) == 1 }

// lostAt finds a wall time in the gap before s that an instant may stand for:
// the end of the gap stands for any, a later one for its time by the old clock.
func (t Timing) lostAt(at int64, s span) (wall int64, ok bool) {
	if at >= s.start+s.jump {
		return 0, false
	}
	if at > s.start {
		s.start, s.jump = at-s.jump+1, 1
	}
	lost, ok := t.inGap(s)
	return lost.At, ok
}

// fate says what becomes of a closed wall time.
func (t Timing) fate(d, second int64) string {
	r := t.rule
	for n := int64(1); n <= maxShift && r.Shift != 0; n++ {
		target := d + n*int64(r.Shift)
		if r.Closures.On(target).Contains(second) {
			continue
		}
		at, _ := Instant(r.Zone.loc, target*day+second)
		if t.has(at) {
			return "is moved to " + t.local(at)
		}
		return fmt.Sprintf("would move to %s, which the windows, the bounds or a clock change rule out", formatWall(target*day+second))
	}
	return "is skipped"
}

func (t Timing) neighbours(at int64) string {
	var text string
	if before := t.Last(at-5*366*day, at, 1); before != nil {
		text = " The one before is " + t.local(before[0].At) + "."
	}
	if after, ok := t.Next(at); ok {
		text += " The one after is " + t.local(after.At) + "."
	}
	return text
}
