package timing

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/schemas"
	"github.com/belfry/belfry/windows"
)

// Limits on the lists of a recurring timing: every day of a year, and every
// minute of a day.
const (
	MaxDays  = 400
	MaxTimes = 1440
)

// period is a stretch of the calendar whose days are counted from 1.
type period struct {
	name, adverb      string
	shortest, longest int
	months            time.Month
}

var (
	periodDay   = &period{"day", "daily", 1, 1, 0}
	periodWeek  = &period{"week", "weekly", 7, 7, 0}
	periodMonth = &period{"month", "monthly", 28, 31, 1}
	periods     = []*period{periodDay, periodWeek, periodMonth, {"quarter", "quarterly", 90, 92, 3}, {"year", "yearly", 365, 366, 12}}
)

type recurring struct {
	period   *period
	weekdays windows.Weekdays // for a day or a week
	numbered bool             // weekdays were given as numbers
	days     []int            // for longer periods; sorted
	last     bool
	times    []int64 // sorted
}

// ParseRecurring compiles a recurring timing and returns its clean spelling.
func ParseRecurring(in schemas.Recurring) (Pattern, *schemas.Recurring, error) {
	name := windows.Tidy(in.Period)
	i := slices.IndexFunc(periods, func(p *period) bool { return name == p.name || name == p.adverb })
	if i < 0 {
		return Pattern{}, nil, schemas.Invalid("recurring.period", in.Period, "a period is day, week, month, quarter or year")
	}
	r := &recurring{period: periods[i]}
	days, err := r.parseDays(in.Days)
	if err != nil {
		return Pattern{}, nil, err
	}
	times, err := r.parseTimes(in.Times)
	if err != nil {
		return Pattern{}, nil, err
	}
	return Pattern{kind: kindRecurring, recurring: r}, &schemas.Recurring{Period: r.period.name, Days: days, Times: times}, nil
}

func (r *recurring) parseDays(days []schemas.Day) ([]schemas.Day, error) {
	const field = "recurring.days"
	if len(days) > MaxDays {
		return nil, schemas.CodeTooLarge.Errorf(field, "%s: %d days are too many: at most %d", field, len(days), MaxDays)
	}
	var clean []schemas.Day
	for _, d := range days {
		text, err := r.addDays(windows.Tidy(string(d)))
		if err != nil {
			return nil, schemas.Invalid(field, string(d), err.Error())
		}
		clean = append(clean, schemas.Day(text))
	}
	slices.Sort(r.days)
	r.days = slices.Clone(slices.Compact(r.days))
	switch {
	case r.period == periodDay:
		r.weekdays = windows.WholeWeek
		return nil, nil
	case len(days) == 0:
		return nil, schemas.CodeInvalid.Errorf(field, `%s: a %s needs at least one day, such as [1] or ["last"]`, field, r.period.name)
	case r.period == periodWeek:
		r.numbered = len(r.days) > 0
		for _, n := range r.days {
			r.weekdays |= 1 << (n - 1)
		}
		if r.last {
			r.weekdays |= 1 << time.Saturday
		}
	}
	return clean, nil
}

func (r *recurring) addDays(text string) (clean string, err error) {
	if text == "last" {
		r.last = true
		return text, nil
	}
	if set, clean, err := windows.ParseWeekdays(text); err == nil && r.period == periodWeek {
		r.weekdays |= set
		return clean, nil
	}
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	from, okFrom := number(strings.TrimSpace(first))
	to, okTo := number(strings.TrimSpace(last))
	switch {
	case okFrom && okTo && from >= 1 && from <= to && to <= r.period.longest:
		for n := from; n <= to; n++ {
			r.days = append(r.days, n)
		}
		return joinEnds(from, to), nil
	case r.period == periodDay:
		return "", errors.New(`the period "day" needs no days; for some days only, use the period "week" or "month"`)
	case r.period == periodWeek:
		return "", errors.New(`a day of a week is a name such as "mon" or "mon-fri", 1 (Sunday) to 7, or "last"`)
	}
	return "", errors.New("a day of a " + r.period.name + " is 1 to " + strconv.Itoa(r.period.longest) + `, a range such as "1-5", or "last"`)
}

func (r *recurring) parseTimes(times []string) ([]string, error) {
	const field = "recurring.times"
	if len(times) > MaxTimes {
		return nil, schemas.CodeTooLarge.Errorf(field, "%s: %d times are too many: at most %d", field, len(times), MaxTimes)
	}
	var clean []string
	for _, text := range times {
		tidy, err := r.addTimes(windows.Tidy(text))
		if err != nil {
			return nil, schemas.Invalid(field, text, err.Error())
		}
		clean = append(clean, tidy)
	}
	slices.Sort(r.times)
	r.times = slices.Clone(slices.Compact(r.times))
	if len(r.times) == 0 || len(r.times) == 1 && r.times[0] == 0 {
		r.times, clean = []int64{0}, nil
	}
	return clean, nil
}

func (r *recurring) addTimes(text string) (clean string, err error) {
	if !strings.Contains(text, "-") {
		second, err := windows.ParseClock(text)
		r.times = append(r.times, second)
		return windows.FormatClock(second), err
	}
	h, err := windows.ParseHours(text)
	switch over := (h.Last - h.First) % 3600; {
	case err != nil:
		return "", err
	case h.Last < h.First:
		return "", fmt.Errorf("a range cannot pass midnight: write %q and %q",
			windows.Hours{First: h.First, Last: 23*3600 + h.First%3600}, windows.Hours{First: h.Last % 3600, Last: h.Last})
	case over != 0:
		return "", fmt.Errorf("a range fires hourly and on both ends, so they must be whole hours apart, as in %q", windows.Hours{First: h.First, Last: h.Last - over})
	}
	for second := h.First; second <= h.Last; second += 3600 {
		r.times = append(r.times, second)
	}
	return h.String(), nil
}

func (r *recurring) daysIn(m month) uint32 {
	months := r.period.months
	if months == 0 {
		return weekdaysIn(m, r.weekdays)
	}
	start := time.Date(m.year, m.month-(m.month-1)%months, 1, 0, 0, 0, 0, time.UTC)
	first := int(m.first-start.Unix()/day) + 1 // the month's first day, counted in the period
	var set uint32
	for i, _ := slices.BinarySearch(r.days, first); i < len(r.days) && r.days[i] < first+m.length; i++ {
		set |= 1 << (r.days[i] - first)
	}
	if r.last && m.month%months == 0 {
		set |= 1 << (m.length - 1)
	}
	return set
}
