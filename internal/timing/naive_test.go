package timing_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/rickar/cal/v2/us"

	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

// A model is a random schedule twice over: as a user would write it, and as
// plain predicates that share no code with the package. A wall time is held as
// a time in UTC.
type model struct {
	*rand.Rand
	schedule schemas.Schedule
	closed   []string
	loc      *time.Location
	around   time.Time

	onDate   func(date time.Time) bool
	clock    []time.Duration
	instants func(from, to int64) []int64 // elapsed-time kinds, instead of the two above
	open     func(wall time.Time) bool
	closures []func(wall time.Time) bool
	shift    int
}

func (m *model) Timetable(string) (*spec.Timetable, bool) { return nil, false }

func (m *model) Calendar(string) (*spec.Calendar, bool) {
	c, err := spec.CompileCalendar(schemas.Calendar{Closed: m.closed})
	return c, err == nil
}

func pick[T any](m *model, from ...T) T { return from[m.IntN(len(from))] }

func (m *model) wall(at int64) time.Time {
	_, offset := time.Unix(at, 0).In(m.loc).Zone()
	return time.Unix(at+int64(offset), 0).UTC()
}

// near returns a time within some days of the clock change under test.
func (m *model) near(days int64) time.Time {
	return m.around.Add(time.Duration(m.Int64N(days*96*2)-days*96) * 15 * time.Minute)
}

// minute favours the hours in which clocks change.
func (m *model) minute() int {
	return pick(m, 0, 1, 2, 3, 23, m.IntN(24))*60 + pick(m, 0, 0, 15, 30, 59, m.IntN(60))
}

func hhmm(minute int) string { return fmt.Sprintf("%02d:%02d", minute/60, minute%60) }

func minuteOf(wall time.Time) int { return wall.Hour()*60 + wall.Minute() }

func lastDay(date time.Time) int { return date.AddDate(0, 1, -date.Day()).Day() }

func weekend(date time.Time) bool { return date.Weekday()%6 == 0 }

func (m *model) cronField(least, most int) (string, func(int) bool) {
	a, step := least+m.IntN(most-least+1), 1+m.IntN(most-least)
	b := a + m.IntN(most-a+1)
	switch m.IntN(7) {
	case 0:
		return fmt.Sprint("*/", step), func(v int) bool { return (v-least)%step == 0 }
	case 1:
		return fmt.Sprint(a, "-", b), func(v int) bool { return v >= a && v <= b }
	case 2:
		return fmt.Sprint(least, ",", a, "-", b, "/", step), func(v int) bool { return v == least || v >= a && v <= b && (v-a)%step == 0 }
	case 3:
		return fmt.Sprint(a), func(v int) bool { return v == a }
	case 4:
		return fmt.Sprint(a, "/", step), func(v int) bool { return v >= a && (v-a)%step == 0 }
	}
	return "*", func(int) bool { return true }
}

func nearestWeekday(date time.Time, n int) bool {
	best := 0
	for d := 1; d <= lastDay(date) && n <= lastDay(date); d++ {
		if !weekend(date.AddDate(0, 0, d-date.Day())) && (best == 0 || (d-n)*(d-n) < (best-n)*(best-n)) {
			best = d
		}
	}
	return best == date.Day()
}

func (m *model) dayOfMonth() (string, func(time.Time) bool) {
	n := pick(m, 1, 30, 31, m.near(3).Day())
	switch m.IntN(8) {
	case 0:
		return fmt.Sprint("L,", n), func(d time.Time) bool { return d.Day() == lastDay(d) || d.Day() == n }
	case 1:
		return "LW", func(d time.Time) bool { return nearestWeekday(d, lastDay(d)) }
	case 2:
		return fmt.Sprint(n, "W"), func(d time.Time) bool { return nearestWeekday(d, n) }
	case 3, 4:
		return "?", func(time.Time) bool { return true }
	}
	text, has := m.cronField(1, 31)
	return text, func(d time.Time) bool { return has(d.Day()) }
}

func (m *model) dayOfWeek() (string, func(time.Time) bool) {
	n, week := m.IntN(8), 1+m.IntN(5)
	is := func(d time.Time) bool { return int(d.Weekday()) == n%7 }
	switch m.IntN(8) {
	case 0:
		return fmt.Sprint(n, "L"), func(d time.Time) bool { return is(d) && d.Day()+7 > lastDay(d) }
	case 1:
		return fmt.Sprint(n, "#", week), func(d time.Time) bool { return is(d) && (d.Day()+6)/7 == week }
	case 2:
		return fmt.Sprint(n, "-7"), func(d time.Time) bool { return int(d.Weekday()) >= n || d.Weekday() == 0 }
	case 3, 4:
		return "*", func(time.Time) bool { return true }
	}
	text, has := m.cronField(0, 6)
	return text, func(d time.Time) bool { return has(int(d.Weekday())) }
}

func (m *model) addCron() {
	minutes, hasMinute := m.cronField(0, 59)
	hours, hasHour := m.cronField(0, 23)
	if hour, minute := pick(m, 0, 1, 2, 3, 23, m.IntN(24)), pick(m, 0, 30, 59); m.IntN(3) == 0 {
		hours, hasHour = fmt.Sprint(hour), func(v int) bool { return v == hour }
		minutes, hasMinute = fmt.Sprint(minute), func(v int) bool { return v == minute }
	}
	dom, hasDom := m.dayOfMonth()
	dow, hasDow := m.dayOfWeek()
	months, hasMonth := "*", func(int) bool { return true }
	if m.IntN(4) == 0 {
		months, hasMonth = m.cronField(1, 12)
	}
	prefix, seconds := "", []int{0}
	if m.IntN(4) == 0 {
		seconds = []int{m.IntN(30), 59}
		prefix = fmt.Sprint(seconds[0], ",59 ")
	}
	m.schedule.Cron = prefix + strings.Join([]string{minutes, hours, dom, months, dow}, " ")
	both := strings.ContainsAny(dom[:1]+dow[:1], "*?")
	m.onDate = func(d time.Time) bool {
		return hasMonth(int(d.Month())) && (hasDom(d) && hasDow(d) || !both && (hasDom(d) || hasDow(d)))
	}
	for minute := range 1440 {
		for _, second := range seconds {
			if hasHour(minute/60) && hasMinute(minute%60) {
				m.clock = append(m.clock, time.Duration(minute*60+second)*time.Second)
			}
		}
	}
}

func (m *model) addRecurring() {
	period := pick(m, "day", "week", "month", "quarter", "year")
	count := func(d time.Time) int {
		n := 1
		for ; ; n++ {
			first := d.Day() == 1 && (period == "month" || d.Month() == 1 || period == "quarter" && d.Month()%3 == 1)
			if period == "day" || period == "week" && d.Weekday() == time.Sunday || period != "week" && first {
				return n
			}
			d = d.AddDate(0, 0, -1)
		}
	}
	a, b, last := count(m.near(1)), count(m.near(6)), m.IntN(2) == 0
	r := &schemas.Recurring{Period: period, Days: []schemas.Day{schemas.Day(fmt.Sprint(a)), schemas.Day(fmt.Sprint(b))}}
	if last {
		r.Days = append(r.Days, "last")
	}
	m.onDate = func(d time.Time) bool {
		return count(d) == a || count(d) == b || last && count(d.AddDate(0, 0, 1)) == 1
	}
	for range 1 + m.IntN(3) {
		from := m.minute()
		to := from + 60*m.IntN(min(4, 24-from/60))
		r.Times = append(r.Times, hhmm(from)+"-"+hhmm(to))
		for ; from <= to; from += 60 {
			m.clock = append(m.clock, time.Duration(from)*time.Minute)
		}
	}
	m.schedule.Recurring = r
}

func (m *model) addEvery() {
	step, first := pick[int64](m, 97, 900, 2700, 3600, 5*3600, 86400, 86400+1800, 3*86400, 7*86400), int64(0)
	m.schedule.Every = schemas.Duration(fmt.Sprint(step))
	if m.IntN(2) == 0 {
		origin := m.near(12)
		m.schedule.Anchor, m.schedule.WaitFirst, first = origin.Format(time.RFC3339), true, origin.Unix()+step
	}
	m.instants = func(from, to int64) (all []int64) {
		for at := first + max(from-first, 0)/step*step; at < to; at += step {
			all = append(all, at)
		}
		return all
	}
}

func (m *model) addMonths() {
	step, origin := 1+m.IntN(2), m.near(4).AddDate(0, -m.IntN(3), 0)
	m.schedule.Every, m.schedule.Anchor = schemas.Duration(fmt.Sprint(step, "mo")), origin.Format(time.RFC3339)
	wall := m.wall(origin.Unix())
	m.clock = []time.Duration{wall.Sub(wall.Truncate(24 * time.Hour))}
	m.onDate = func(d time.Time) bool {
		since := (d.Year()-wall.Year())*12 + int(d.Month()-wall.Month())
		return since > 0 && since%step == 0 && d.Day() == min(wall.Day(), 28)
	}
}

func (m *model) addOnce() {
	at := m.near(3)
	m.schedule.At = at.Format(time.RFC3339)
	m.instants = func(int64, int64) []int64 { return []int64{at.Unix()} }
}

// covers reports whether a range that starts on a day holds a wall time.
func covers(startsOn func(time.Time) bool, from, to int, wall time.Time) bool {
	minute := minuteOf(wall)
	if from <= to {
		return from < to && startsOn(wall) && minute >= from && minute <= to
	}
	return startsOn(wall) && minute >= from || minute <= to && startsOn(wall.AddDate(0, 0, -1))
}

func (m *model) addWindows() {
	m.schedule.Windows = schemas.Windows{}
	var tests []func(time.Time) bool
	for weekday := range time.Weekday(7) {
		is, key := func(w time.Time) bool { return w.Weekday() == weekday }, weekday.String()
		if m.IntN(4) == 0 {
			tests = append(tests, is)
			continue
		}
		m.schedule.Windows[key] = []string{}
		for range m.IntN(3) {
			if from, to := m.minute(), m.minute(); from != to {
				m.schedule.Windows[key] = append(m.schedule.Windows[key], hhmm(from)+"-"+hhmm(to))
				tests = append(tests, func(w time.Time) bool { return covers(is, from, to, w) })
			}
		}
	}
	m.open = func(w time.Time) bool { return anyOf(tests, w) }
}

func anyOf(tests []func(time.Time) bool, wall time.Time) bool {
	return slices.ContainsFunc(tests, func(test func(time.Time) bool) bool { return test(wall) })
}

func (m *model) addHolidays() {
	h := &schemas.Holidays{Calendars: []string{"closed"}}
	if m.shift = m.IntN(3) - 1; m.shift != 0 {
		h.Shift, m.closures = map[int]string{-1: "previous", 1: "next"}[m.shift], append(m.closures, weekend)
	}
	if m.IntN(2) == 0 {
		days := map[time.Time]bool{}
		for year := m.around.Year() - 1; year <= m.around.Year()+1; year++ {
			for _, holiday := range us.Holidays {
				actual, observed := holiday.Calc(year)
				days[actual.UTC()], days[observed.UTC()] = true, true
			}
		}
		h.Regions, m.closures = []string{"US"}, append(m.closures, func(w time.Time) bool { return days[w.Truncate(24*time.Hour)] })
	}
	for range m.IntN(5) {
		date, layout := m.near(6).Truncate(24*time.Hour), pick(m, time.DateOnly, "01-02")
		if from, to := m.minute(), m.minute(); from != to && m.IntN(2) == 0 {
			is := func(w time.Time) bool { return w.Truncate(24 * time.Hour).Equal(date) }
			m.closed = append(m.closed, date.Format(layout)+" "+hhmm(from)+"-"+hhmm(to))
			m.closures = append(m.closures, func(w time.Time) bool { return covers(is, from, to, w) })
			continue
		}
		end := date.AddDate(0, 0, pick(m, 0, 0, 1, 8))
		m.closed = append(m.closed, date.Format(layout)+"/"+end.Format(layout))
		m.closures = append(m.closures, func(w time.Time) bool { return !w.Before(date) && w.Before(end.Add(24*time.Hour)) })
	}
	m.schedule.Holidays = h
}

// passes returns the instants at which the clock shows wall. If there are
// none, gapEnd is the first at which it shows a later time.
func (m *model) passes(wall time.Time) (instants []int64, gapEnd int64) {
	for _, probe := range []int64{wall.Unix() - 2*86400, wall.Unix() + 2*86400} {
		if at := wall.Unix() - (m.wall(probe).Unix() - probe); m.wall(at).Equal(wall) && !slices.Contains(instants, at) {
			instants = append(instants, at)
		}
	}
	for gapEnd = wall.Unix()/60*60 - 15*3600; instants == nil && m.wall(gapEnd).Before(wall); {
		gapEnd += 60
	}
	return instants, gapEnd
}

// search maps every occurrence around [from, to), bounds aside, to whether it
// is there only through a holiday shift.
func (m *model) search(from, to time.Time) map[int64]bool {
	found := map[int64]bool{}
	add := func(at int64, moved bool) {
		if wall := m.wall(at); m.open(wall) && !anyOf(m.closures, wall) {
			before, met := found[at]
			found[at] = moved && (before || !met)
		}
	}
	place := func(wall time.Time) {
		moved := false
		for ; m.shift != 0 && anyOf(m.closures, wall); moved = true {
			wall = wall.Add(time.Duration(m.shift) * 24 * time.Hour)
		}
		switch instants, gapEnd := m.passes(wall); {
		case anyOf(m.closures, wall):
		case instants == nil && m.schedule.DST.Missing == "shift":
			add(gapEnd, moved)
		case len(instants) == 2 && m.schedule.DST.Repeated == "both":
			add(instants[1], moved)
			fallthrough
		case instants != nil:
			add(instants[0], moved)
		}
	}
	margin := 2 + 30*m.shift*m.shift
	from, to = from.AddDate(0, 0, -margin).Truncate(24*time.Hour), to.AddDate(0, 0, margin)
	if m.instants != nil {
		for _, at := range m.instants(from.Unix(), to.Unix()) {
			if add(at, false); anyOf(m.closures, m.wall(at)) {
				place(m.wall(at))
			}
		}
		return found
	}
	for date := from; date.Before(to); date = date.AddDate(0, 0, 1) {
		if m.onDate(date) {
			for _, clock := range m.clock {
				place(date.Add(clock))
			}
		}
	}
	return found
}
