package timing

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/belfry/belfry/internal/prose"
	"github.com/belfry/belfry/windows"
)

const (
	allDaysOfMonth = 1<<32 - 2
	allMonths      = 1<<13 - 2
)

func (p *Pattern) describeCron() string {
	text, days := p.describeClock(), p.dates.describe()
	// "Every 5 minutes" needs no "every day".
	if days != "every day" || p.hours != 1<<24-1 {
		text += ", " + days
	}
	if p.months != allMonths {
		names := prose.Runs(members(uint64(p.months)), func(m int) string { return time.Month(m).String() })
		text += ", only in " + prose.List(names, "and")
	}
	return text
}

func (p *Pattern) describeClock() string {
	count, hours := p.clockRank(day), members(uint64(p.hours))
	if len(hours) < 24 && (count <= 6 || count == int64(len(hours))) {
		times := make([]int64, count)
		for n := range count {
			times[n] = p.clockNth(n)
		}
		return describeTimes(times)
	}
	text, gap := p.describeHour()
	if len(hours) == 24 {
		return text
	}
	// Name each stretch of hours by its first and last occurrence.
	var stretches []string
	perHour := count / int64(len(hours))
	for i := 0; i < len(hours); {
		n := 1
		for i+n < len(hours) && hours[i+n] == hours[i]+n {
			n++
		}
		first, last := p.clockNth(int64(i)*perHour), p.clockNth(int64(i+n)*perHour-1)
		stretches = append(stretches, "from "+windows.FormatClock(first)+" to "+windows.FormatClock(last))
		i += n
	}
	if gap == 0 {
		text += ","
	}
	return text + " " + prose.List(stretches, "and")
}

// describeHour says what happens within an hour. gap is the time between
// occurrences if they are evenly spaced from the full hour on, else 0.
func (p *Pattern) describeHour() (text string, gap int64) {
	secondGap, minuteGap := evenGap(p.seconds), evenGap(p.minutes)
	if minuteGap == 1 && secondGap != 0 {
		return every(secondGap), secondGap
	}
	if minuteGap != 0 && p.seconds == 1 {
		return every(minuteGap * 60), minuteGap * 60
	}
	seconds, minutes := numbered("second", p.seconds), numbered("minute", p.minutes)+" of every hour"
	switch {
	case p.seconds == 1:
		return "at " + minutes, 0
	case minuteGap == 1:
		return "at " + seconds + " of every minute", 0
	}
	return "at " + seconds + " of " + minutes, 0
}

// evenGap returns n if a set of 60 values is 0, n, 2n and so on all the way
// round, else 0.
func evenGap(set uint64) int64 {
	values := members(set)
	gap := 60 / len(values)
	for i, value := range values {
		if value != i*gap || gap*len(values) != 60 {
			return 0
		}
	}
	return int64(gap)
}

func numbered(unit string, set uint64) string {
	if set&(set-1) != 0 {
		unit += "s"
	}
	return unit + " " + prose.List(prose.Runs(members(set), strconv.Itoa), "and")
}

func (d *cronDates) describe() string {
	anyDate, anyWeekday := d.dayOfMonth.values == allDaysOfMonth, windows.Weekdays(d.dayOfWeek.values) == windows.WholeWeek
	dates := "on " + prose.List(slices.Concat(ordinalDays(members(d.dayOfMonth.values)), d.dayOfMonth.special), "and") + " of the month"
	switch {
	case anyDate && anyWeekday, d.either && (anyDate || anyWeekday):
		return "every day"
	case anyWeekday:
		return dates
	case anyDate:
		return d.describeWeekdays()
	case d.either:
		return dates + " or " + d.describeWeekdays()
	}
	return fmt.Sprintf("%s, but only %s", dates, d.describeWeekdays())
}

func (d *cronDates) describeWeekdays() string {
	var parts []string
	if f := d.dayOfWeek; f.values != 0 {
		parts = append(parts, describeWeekdays(windows.Weekdays(f.values)))
	}
	if special := d.dayOfWeek.special; special != nil {
		parts = append(parts, "on "+prose.List(special, "and")+" of the month")
	}
	return prose.List(parts, "and")
}
