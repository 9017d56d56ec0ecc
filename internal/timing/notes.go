package timing

import (
	"fmt"
	"slices"
	"time"

	"github.com/belfry/belfry/windows"
)

// Notes points out what may surprise the timing's owner. It is never nil.
func (t Timing) Notes(now int64) []string {
	if t.rule == nil {
		return []string{}
	}
	notes := append(t.clockChangeNotes(now), t.windowNote(), t.gridNote(now), t.dayNote(), t.stepNote())
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

// clockChangeNotes looks at the clock changes of the coming year.
func (t Timing) clockChangeNotes(now int64) []string {
	r := t.rule
	if r.elapsed() {
		return nil
	}
	var notes []string
	for s := r.Zone.spanAt(now); s.end < min(now+364*day, t.end); {
		if s = r.Zone.spanAt(s.end); s.start < t.start {
			continue
		}
		if s.jump > 0 && !r.AfterGap {
			if lost, ok := t.inGap(s); ok && r.Windows.On(floorDiv(lost.At, day)).Contains(floorMod(lost.At, day)) {
				notes = append(notes, gapSentence(s, lost.At))
			}
		}
		if s.jump < 0 && !r.BothPasses {
			if again := t.with(func(r *Rule) { r.BothPasses = true }).Between(s.start, s.start-s.jump-1); again.Count(NoStart, NoEnd) > 0 {
				o, _ := again.Next(NoStart)
				notes = append(notes, repeatSentence(s, o.At+s.offset))
			}
		}
	}
	return notes
}

func gapSentence(s span, wall int64) string {
	return fmt.Sprintf(`%s is skipped, as %s. Set dst.missing to "shift" to fire when the gap ends.`, formatWall(wall), s.describeJump())
}

func repeatSentence(s span, wall int64) string {
	return fmt.Sprintf(`%s comes twice, as %s, and only the first pass fires. Set dst.repeated to "both" to fire on both.`, formatWall(wall), s.describeJump())
}

func (s span) describeJump() string {
	wall := s.start + s.offset
	return fmt.Sprintf("the clocks go from %s to %s", windows.FormatClock(floorMod(wall-s.jump, day)), windows.FormatClock(floorMod(wall, day)))
}

// with returns the timing under a changed copy of its rule.
func (t Timing) with(change func(*Rule)) Timing {
	rule := *t.rule
	change(&rule)
	t.rule = &rule
	return t
}

func (t Timing) windowNote() string {
	days := t.rule.Windows.Unnamed()
	if days == 0 {
		return ""
	}
	return fmt.Sprintf(`The windows leave %s open all day. Add "default": [] to close the days that they do not name.`, days)
}

func (t Timing) gridNote(now int64) string {
	r := t.rule
	if r.kind != kindEvery || r.step%day != 0 {
		return ""
	}
	at := t.gridFrom(max(now, t.start))
	p := r.Zone.pieceAt(at)
	lands := "at " + windows.FormatClock(at-p.midnight)
	if r.step%(7*day) == 0 {
		lands = "on " + windows.Weekday(p.day).String() + " " + lands
	}
	note := fmt.Sprintf("This interval lands %s in %s.", lands, r.Zone.loc)
	if p.end < at+366*day {
		note += fmt.Sprintf(" It counts elapsed time, so the clock change on %s moves that; cron or recurring keeps a wall time.", time.Unix(p.end, 0).In(r.Zone.loc).Format(time.DateOnly))
	}
	return note
}

func (t Timing) dayNote() string {
	const skipped = `A %s without a day %d skips it. For the final day of each, write %s.`
	switch r := t.rule; r.kind {
	case kindCron:
		d := r.dates
		if d.either {
			return "Both day fields are set, so it fires on days that match either one."
		}
		for length := 28; length < 31 && !d.dayOfMonth.starred() && d.dayOfMonth.values != allDaysOfMonth; length++ {
			if beyond := members(d.dayOfMonth.values >> (length + 1) << (length + 1)); beyond != nil && r.months&monthsOfLength[length] != 0 {
				return fmt.Sprintf(skipped, "month", beyond[len(beyond)-1], "L")
			}
		}
	case kindRecurring:
		rec := r.recurring
		if rec.numbered {
			return fmt.Sprintf("Days of the week count from 1 = Sunday, so this fires %s.", describeWeekdays(rec.weekdays))
		}
		if n := len(rec.days); n > 0 && rec.days[n-1] > rec.period.shortest && !rec.last {
			return fmt.Sprintf(skipped, rec.period.name, rec.days[n-1], `"last"`)
		}
	case kindMonths:
		if n := windows.Date(r.Zone.pieceAt(t.origin).day).Day(); n > 28 {
			return fmt.Sprintf(`It counts from day %d of a month, so later months fire on the 28th. For the final day of each, use recurring with "last".`, n)
		}
	}
	return ""
}

func (t Timing) stepNote() string {
	if !t.rule.unevenStep {
		return ""
	}
	return `A cron step starts again with each minute, hour, day or month, so the gaps here are not all equal. For equal gaps use "every".`
}
