package phrase

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
	"github.com/belfry/belfry/windows"
)

// meaning is what the clauses of a phrase said. Each part ends up in the
// timing, or the phrase is refused.
type meaning struct {
	interval    schemas.Duration
	period      string
	weekdays    []string // "mon", "mon-fri"
	dates       []string // "15", "last", "1W", "LW"
	saidDay     bool     // a date was followed by "day"
	nthWeekdays []string // "MON#1", "FRIL"
	month       time.Month
	times       []int64
	hours       windows.Hours
	timezone    string
}

func (m *meaning) timing() (t schemas.Timing, err error) {
	switch {
	case m.interval != "":
		t, err = m.intervalTiming()
	case m.hours != windows.Hours{}:
		err = errors.New(`a range of hours needs an interval, as in "every hour from 09:00 to 17:00"`)
	case m.month != 0 || m.nthWeekdays != nil || slices.ContainsFunc(m.dates, func(d string) bool { return strings.HasSuffix(d, "W") }):
		t.Cron, err = m.cron()
	default:
		t.Recurring, err = m.recurring()
	}
	t.Timezone = m.timezone
	return t, err
}

func (m *meaning) intervalTiming() (schemas.Timing, error) {
	t, ranged := schemas.Timing{Every: m.interval}, m.hours != windows.Hours{}
	if m.times != nil || m.dates != nil || m.nthWeekdays != nil || m.period != "" && m.period != "day" {
		return t, errors.New(`an interval cannot have a time or a date in a phrase; give its first time instead, as in {"every": "2d", "start_at": "2027-01-04 09:00"}`)
	}
	if !ranged && m.weekdays == nil && m.period == "" {
		return t, nil
	}
	length, err := spec.ParseDuration("every", m.interval)
	step := int64(length / time.Second)
	if err != nil || step == 0 || step >= windows.Day {
		return t, errors.New(`only an interval from a second to under a day can be kept to days or hours; otherwise give its first time, as in {"every": "2w", "start_at": "2027-01-04 09:00"}`)
	}
	if !ranged {
		m.hours.Last = windows.Day - 60
	}
	// Every zone is a multiple of 15 minutes from UTC, so only a grid that
	// divides those is sure to meet the start of the range.
	if 900%step == 0 && m.hours.First%step == 0 {
		t.Windows = schemas.Windows{"default": {m.hours.String()}}
		if m.weekdays != nil {
			t.Windows = schemas.Windows{strings.Join(m.weekdays, ","): {m.hours.String()}, "default": {}}
		}
		return t, nil
	}
	if step%60 != 0 || m.hours.Last < m.hours.First && m.weekdays != nil {
		return t, errors.New("that interval does not fit those hours in a phrase; use every with start_at and windows")
	}
	for at := int64(0); at <= (m.hours.Last-m.hours.First+windows.Day)%windows.Day; at += step {
		m.times = append(m.times, (m.hours.First+at)%windows.Day)
	}
	recurring, err := m.recurring()
	return schemas.Timing{Recurring: recurring}, err
}

func (m *meaning) recurring() (*schemas.Recurring, error) {
	r, days := &schemas.Recurring{Period: m.period}, m.dates
	switch {
	case m.weekdays != nil && (m.period == "" || m.period == "week"):
		r.Period, days = "week", m.weekdays
	case m.weekdays != nil, m.dates != nil && (m.period == "day" || m.period == "week"):
		return nil, errors.New("those days do not go with the period " + m.period + "; " + examples)
	case m.dates != nil && m.period == "":
		return nil, errors.New(`say of what: add "of each month", "of each quarter" or "of each year"`)
	case m.dates != nil, m.period == "day":
	case m.period != "":
		return nil, errors.New(`say on which day, as in "every Monday" or "on the 1st of each ` + strings.Replace(m.period, "week", "month", 1) + `"`)
	case m.times == nil:
		return nil, errors.New("it names no time; " + examples)
	default:
		r.Period = "day"
	}
	for _, d := range days {
		r.Days = append(r.Days, schemas.Day(d))
	}
	for _, second := range m.times {
		r.Times = append(r.Times, windows.FormatClock(second))
	}
	return r, nil
}

// cron writes the days that recurring cannot say.
func (m *meaning) cron() (string, error) {
	month := "*"
	switch {
	case m.dates != nil && m.nthWeekdays != nil:
		return "", errors.New("it mixes days of the month with weekdays; make two schedules")
	case m.month != 0 && (m.period == "" || m.period == "year"):
		month = strings.ToUpper(m.month.String()[:3])
	case m.month != 0 || m.period != "month":
		return "", errors.New(`such a day needs "of each month", or one month by name`)
	}
	if m.times == nil {
		m.times = []int64{0}
	}
	times := slices.Compact(slices.Sorted(slices.Values(m.times)))
	var hours, minutes []string
	for _, second := range times {
		hours = append(hours, strconv.FormatInt(second/3600, 10))
		if minute := strconv.FormatInt(second/60%60, 10); !slices.Contains(minutes, minute) {
			minutes = append(minutes, minute)
		}
	}
	if hours = slices.Compact(hours); len(hours)*len(minutes) != len(times) {
		return "", errors.New("on such days, several times must share their minutes; make a schedule for each time")
	}
	dates := strings.ReplaceAll(list(m.dates), "last", "L")
	return strings.Join([]string{list(minutes), list(hours), dates, month, list(m.nthWeekdays)}, " "), nil
}

func list(items []string) string {
	if items == nil {
		return "*"
	}
	return strings.Join(items, ",")
}
