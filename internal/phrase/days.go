package phrase

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/belfry/belfry/windows"
)

// days reads a clause that names days: weekdays, days of a period, or a date.
func (r *reader) days() error {
	if r.weekdays != nil || r.dates != nil || r.nthWeekdays != nil {
		if !r.isWeekdays(0) && !r.isDate(0) && r.peek(0) != "the" {
			return r.unknown()
		}
		return errors.New("it gives days twice; list them together, or make two schedules")
	}
	if r.isWeekdays(0) {
		return r.weekdayList()
	}
	if month, ok := windows.ParseMonth(r.peek(0)); ok {
		r.take()
		r.month = month
	}
	r.accept("the")
	for more := true; more; more = r.continues(r.isDate, "on", "the") {
		if err := r.date(); err != nil {
			return err
		}
	}
	return r.ofPeriod()
}

var dayGroups = map[string]string{"weekday": "mon-fri", "weekend": "sat-sun"}

func (r *reader) isWeekdays(n int) bool {
	_, ok := weekdayOf(r.peek(n))
	return ok || dayGroups[strings.TrimSuffix(r.peek(n), "s")] != ""
}

func (r *reader) weekdayList() error {
	for more := true; more; more = r.continues(r.isWeekdays, "on", "every") {
		word := r.take()
		if group := dayGroups[strings.TrimSuffix(word, "s")]; group != "" {
			r.weekdays = append(r.weekdays, group)
			continue
		}
		days := word[:3]
		if r.accept("to", "through", "thru", "until") {
			if _, ok := weekdayOf(r.peek(0)); !ok {
				return r.unknown()
			}
			days += "-" + r.take()[:3]
		}
		r.weekdays = append(r.weekdays, days)
	}
	return nil
}

// dayNumber reads "15th", "first" or "15". It returns 0 for any other word.
func dayNumber(word string) int {
	if n, err := strconv.ParseUint(word, 10, 9); err == nil {
		return int(n)
	}
	return ordinalOf(word)
}

func (r *reader) isDate(n int) bool { return r.peek(n) == "last" || dayNumber(r.peek(n)) > 0 }

// date reads "15th", "day 15", "last day", "last weekday" or "first Monday".
func (r *reader) date() error {
	r.accept("day")
	if !r.isDate(0) {
		return r.unknown()
	}
	n := dayNumber(r.take()) // 0 for last
	if _, ok := weekdayOf(r.peek(0)); ok {
		return r.nthWeekday(n)
	}
	switch {
	case n <= 1 && r.accept("weekday"):
		r.dates = append(r.dates, [...]string{"LW", "1W"}[n])
	case n == 0:
		r.dates = append(r.dates, "last")
	default:
		r.dates = append(r.dates, strconv.Itoa(n))
	}
	r.saidDay = r.accept("day", "days") || r.saidDay
	return nil
}

// nthWeekday also takes over the ordinals before it: "first and third Monday".
func (r *reader) nthWeekday(n int) error {
	weekday := strings.ToUpper(r.take()[:3])
	for _, before := range r.dates {
		if nth := dayNumber(before); nth == 0 || nth > 5 || r.saidDay {
			return errors.New("it mixes days of the month with weekdays; make two schedules")
		}
		r.nthWeekdays = append(r.nthWeekdays, weekday+"#"+before)
	}
	r.dates = nil
	if n == 0 {
		r.nthWeekdays = append(r.nthWeekdays, weekday+"L")
	} else {
		r.nthWeekdays = append(r.nthWeekdays, fmt.Sprint(weekday, "#", n))
	}
	return nil
}

// ofPeriod reads "of each month" or "of March", if it is there.
func (r *reader) ofPeriod() error {
	of := r.accept("of")
	if of {
		r.accept("each", "every", "the")
	}
	if month, ok := windows.ParseMonth(r.peek(0)); ok {
		r.take()
		return setOnce(&r.month, month, "months")
	}
	switch word := r.peek(0); {
	case !of:
		return nil
	case r.accept("month", "quarter", "year"):
		return r.setPeriod(word)
	}
	return r.unknown()
}
