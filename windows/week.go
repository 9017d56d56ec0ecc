package windows

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/belfry/belfry/internal/prose"
	"github.com/belfry/belfry/schemas"
)

// MaxRanges limits the ranges under one key of a schedule's windows.
const MaxRanges = 100

const defaultKey = "default"

// Week is a schedule's execution windows. A nil Week is always open.
type Week struct {
	open    [7]Ranges // with what runs over from the day before
	written [7]string
	unnamed Weekdays
}

// ParseWeek compiles windows and returns their clean spelling. Both are nil
// if there are none.
func ParseWeek(in schemas.Windows) (*Week, schemas.Windows, error) {
	if len(in) == 0 {
		return nil, nil, nil
	}
	w, clean := &Week{unnamed: WholeWeek}, schemas.Windows{}
	var defaults []Hours
	for _, key := range slices.Sorted(maps.Keys(in)) {
		days, name, err := w.parseKey(key)
		if err != nil {
			return nil, nil, err
		}
		if clean[name] != nil {
			return nil, nil, schemas.Invalid("windows", key, "this key is given twice")
		}
		var hours []Hours
		if hours, clean[name], err = parseRanges("windows."+name, in[key]); err != nil {
			return nil, nil, err
		}
		if name == defaultKey {
			defaults = hours
		}
		w.add(days, hours)
	}
	if clean[defaultKey] != nil {
		w.add(w.unnamed, defaults)
	}
	for day := range time.Weekday(7) {
		if w.unnamed.Has(day) {
			w.open[day], w.written[day] = AllDay, "all day"
		}
	}
	return w, clean, nil
}

func (w *Week) parseKey(key string) (Weekdays, string, error) {
	if Tidy(key) == defaultKey {
		return 0, defaultKey, nil
	}
	days, name, err := ParseWeekdays(key)
	if err != nil {
		return 0, "", schemas.Invalid("windows", key, err.Error()+`, or "default"`)
	}
	if twice := days &^ w.unnamed; twice != 0 {
		return 0, "", schemas.Invalid("windows", key, fmt.Sprintf("another key also names %s; give each day under one key only", twice))
	}
	return days, name, nil
}

func parseRanges(field string, texts []string) (hours []Hours, clean []string, err error) {
	if len(texts) > MaxRanges {
		return nil, nil, schemas.CodeTooLarge.Errorf(field, "%s: %d ranges are too many: at most %d", field, len(texts), MaxRanges)
	}
	clean = []string{}
	for _, text := range texts {
		h, err := ParseHours(text)
		if err != nil {
			return nil, nil, schemas.Invalid(field, text, err.Error())
		}
		if h.First != h.Last {
			hours = append(hours, h)
		} else if len(texts) > 1 {
			return nil, nil, schemas.Invalid(field, text, "equal ends close the day, so they cannot stand beside other ranges")
		}
		clean = append(clean, h.String())
	}
	return hours, clean, nil
}

func (w *Week) add(days Weekdays, hours []Hours) {
	w.unnamed &^= days
	var today, tomorrow Ranges
	var words []string
	for _, h := range hours {
		evening, morning := h.split()
		today, tomorrow = append(today, evening...), append(tomorrow, morning...)
		words = append(words, h.String())
	}
	written := prose.List(words, "and")
	for day := range time.Weekday(7) {
		if days.Has(day) {
			w.open[day], w.written[day] = w.open[day].Union(today), written
			w.open[(day+1)%7] = w.open[(day+1)%7].Union(tomorrow)
		}
	}
}

// On returns the open seconds of a day.
func (w *Week) On(day int64) Ranges {
	if w == nil {
		return AllDay
	}
	return w.open[Weekday(day)]
}

// Unnamed returns the days that are open all day because no key covers them.
func (w *Week) Unnamed() Weekdays {
	if w == nil {
		return 0
	}
	return w.unnamed
}

// String lists the open days: "Monday to Friday 09:00-17:00; Saturday all day".
func (w *Week) String() string {
	var parts []string
	var done Weekdays
	for n := 1; n <= 7; n++ {
		hours := w.written[n%7]
		var days Weekdays
		for day, other := range w.written {
			if other == hours {
				days |= 1 << day
			}
		}
		switch {
		case hours == "" || done&days != 0:
		case days == WholeWeek:
			parts = append(parts, hours)
		default:
			parts = append(parts, days.String()+" "+hours)
		}
		done |= days
	}
	if len(parts) == 0 {
		return "no day"
	}
	return strings.Join(parts, "; ")
}
