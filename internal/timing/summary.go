package timing

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/belfry/belfry/internal/prose"
	"github.com/belfry/belfry/windows"
)

// Summary says the timing in plain English. It is written from the compiled
// form, so it says what will happen rather than what was typed.
func (t Timing) Summary() string {
	r := t.rule
	if r == nil {
		return "Never"
	}
	text := t.describePattern() + ", " + r.Zone.loc.String()
	if r.sixFields {
		text += " (six fields, read with seconds first)"
	}
	parts := []string{strings.ToUpper(text[:1]) + text[1:]}
	if r.Windows != nil {
		parts = append(parts, "only within "+strings.ReplaceAll(r.Windows.String(), ";", ","))
	}
	switch {
	case r.Shift > 0:
		parts = append(parts, "moved to the next business day from "+r.Closures.String())
	case r.Shift < 0:
		parts = append(parts, "moved to the previous business day from "+r.Closures.String())
	case r.Closures != nil:
		parts = append(parts, "except on "+r.Closures.String())
	}
	if r.BothPasses && !r.elapsed() {
		parts = append(parts, "twice when a clock change repeats the time")
	}
	if r.AfterGap && !r.elapsed() {
		parts = append(parts, "when the gap ends if a clock change removes the time")
	}
	if t.start != NoStart && (t.start != t.origin || r.kind < kindMonths) {
		parts = append(parts, "from "+t.local(t.start))
	}
	if t.end != NoEnd {
		parts = append(parts, "until "+t.local(t.end))
	}
	return strings.Join(parts, "; ")
}

// local writes an instant as the zone's clock shows it.
func (t Timing) local(at int64) string {
	p := t.rule.Zone.pieceAt(at)
	return formatWall(at + p.offset)
}

func formatWall(wall int64) string {
	return windows.Date(floorDiv(wall, day)).Format(time.DateOnly) + " " + windows.FormatClock(floorMod(wall, day))
}

func (t Timing) describePattern() string {
	r := t.rule
	switch r.kind {
	case kindCron:
		return t.written().describeCron()
	case kindRecurring:
		return describeTimes(r.recurring.times) + ", " + r.recurring.describeDays()
	case kindOnce:
		return "once, at " + t.local(t.origin)
	case kindMonths:
		return t.describeMonths()
	}
	text := every(r.step)
	if t.origin != 0 || r.waitFirst {
		text += ", starting " + t.local(t.first())
	}
	return text
}

func (t Timing) describeMonths() string {
	p := t.rule.Zone.pieceAt(t.origin)
	text := "every month"
	if t.rule.step > 1 {
		text = fmt.Sprintf("every %d months", t.rule.step)
	}
	return fmt.Sprintf("%s on the %s at %s, starting %s", text, humanize.Ordinal(min(windows.Date(p.day).Day(), 28)),
		windows.FormatClock(t.origin-p.midnight), windows.Date(t.nextDay(p.day)).Format(time.DateOnly))
}

// every names an interval: "every minute", "every 1 hour 30 minutes". A day of
// elapsed time is called 24 hours, since it is not always a calendar day.
func every(seconds int64) string {
	if seconds == day {
		return "every 24 hours"
	}
	var parts []string
	for _, unit := range []struct {
		name string
		size int64
	}{{"day", day}, {"hour", 3600}, {"minute", 60}, {"second", 1}} {
		if seconds == unit.size && parts == nil {
			return "every " + unit.name
		}
		if n := seconds / unit.size; n > 0 {
			parts = append(parts, english.Plural(int(n), unit.name, ""))
		}
		seconds %= unit.size
	}
	return "every " + strings.Join(parts, " ")
}

// describeTimes lists times of day, folding four or more at even gaps.
func describeTimes(times []int64) string {
	var single, folded []string
	for len(times) > 0 {
		n := 1
		for n < len(times) && times[n]-times[n-1] == times[1]-times[0] {
			n++
		}
		if n < 4 {
			single, times = append(single, windows.FormatClock(times[0])), times[1:]
			continue
		}
		folded = append(folded, fmt.Sprintf("%s from %s to %s", every(times[1]-times[0]), windows.FormatClock(times[0]), windows.FormatClock(times[n-1])))
		times = times[n:]
	}
	if single != nil {
		folded = append([]string{"at " + prose.List(single, "and")}, folded...)
	}
	return prose.List(folded, "and")
}

func (r *recurring) describeDays() string {
	if r.period.months == 0 {
		return describeWeekdays(r.weekdays)
	}
	days := ordinalDays(r.days)
	if r.period != periodMonth {
		days = prose.Runs(r.days, func(n int) string { return "day " + strconv.Itoa(n) })
	}
	if r.last {
		days = append(days, "the last day")
	}
	return "on " + prose.List(days, "and") + " of each " + r.period.name
}

func ordinalDays(days []int) []string {
	return prose.Runs(days, func(n int) string { return "the " + humanize.Ordinal(n) })
}

func describeWeekdays(days windows.Weekdays) string {
	if days == windows.WholeWeek {
		return "every day"
	}
	text := days.String()
	if strings.Contains(text, " to ") {
		return text
	}
	return "on " + text
}
