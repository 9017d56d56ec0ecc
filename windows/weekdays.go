package windows

import (
	"errors"
	"strings"
	"time"

	"github.com/belfry/belfry/internal/prose"
)

var errWeekdays = errors.New(`days are names such as "mon", ranges such as "mon-fri", or lists such as "sat,sun"`)

// Weekdays is a set: bit n stands for time.Weekday(n).
type Weekdays uint8

// Sets of weekdays.
const (
	Weekend   Weekdays = 1<<time.Saturday | 1<<time.Sunday
	WholeWeek Weekdays = 1<<7 - 1
)

// Has reports whether day is in the set.
func (w Weekdays) Has(day time.Weekday) bool { return w>>day&1 != 0 }

// ParseWeekday reads an English day name in any case, whole or cut to three
// letters or more.
func ParseWeekday(name string) (time.Weekday, bool) {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(name, day.String()) {
			return day, true
		}
	}
	return 0, false
}

// ParseMonth is ParseWeekday for the names of months.
func ParseMonth(name string) (time.Month, bool) {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(name, month.String()) {
			return month, true
		}
	}
	return 0, false
}

func abbreviates(short, full string) bool {
	return len(short) >= 3 && len(short) <= len(full) && strings.EqualFold(short, full[:len(short)])
}

// ParseWeekdays reads names, ranges and lists of days, and also returns their
// clean spelling. A range may run over the end of the week, as "fri-mon" does.
func ParseWeekdays(text string) (set Weekdays, clean string, err error) {
	items := strings.Split(Tidy(text), ",")
	for i, item := range items {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, okFirst := ParseWeekday(strings.TrimSpace(from))
		last, okLast := ParseWeekday(strings.TrimSpace(to))
		if !okFirst || !okLast {
			return 0, "", errWeekdays
		}
		for day := first; day != last; day = (day + 1) % 7 {
			set |= 1 << day
		}
		set |= 1 << last
		items[i] = first.String()[:3]
		if last != first {
			items[i] += "-" + last.String()[:3]
		}
	}
	return set, strings.ToLower(strings.Join(items, ",")), nil
}

// String names the days from Monday on: "Monday to Friday and Sunday".
func (w Weekdays) String() string {
	var days []int
	for day := 1; day <= 7; day++ {
		if w.Has(time.Weekday(day % 7)) {
			days = append(days, day)
		}
	}
	return prose.List(prose.Runs(days, func(day int) string { return time.Weekday(day % 7).String() }), "and")
}
