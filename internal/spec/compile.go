package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belfry/belfry/internal/timing"
	"github.com/belfry/belfry/schemas"
	"github.com/belfry/belfry/windows"
)

// Shared finds saved timetables and calendars. It is nil where there is no server.
type Shared interface {
	Timetable(name string) (*Timetable, bool)
	Calendar(name string) (*Calendar, bool)
}

// Calendar is a compiled calendar.
type Calendar = windows.Calendar

// Timetable is a compiled timetable.
type Timetable struct{ timing timing.Timing }

// Timing returns the timetable's occurrences, without bounds.
func (t *Timetable) Timing() timing.Timing { return t.timing }

// CompileCalendar compiles a stored calendar.
func CompileCalendar(c schemas.Calendar) (*Calendar, error) {
	calendar, _, err := windows.ParseCalendar(c.Closed)
	return calendar, err
}

// CompileTimetable compiles a stored timetable with its calendars as they are now.
func CompileTimetable(t schemas.Timing, shared Shared) (*Timetable, error) {
	compiled, err := compileTiming(&schemas.Schedule{Timing: t}, shared)
	if err != nil {
		return nil, err
	}
	return &Timetable{compiled}, nil
}

// Compile compiles a stored schedule with its timetable and calendars as they
// are now. It reads no clock and does not ask whether it can still fire.
// The options are never nil, even with an error.
func Compile(name string, s schemas.Schedule, shared Shared) (timing.Timing, *Options, error) {
	options, errOptions := compileOptions(name, &s)
	t, err := compileTiming(&s, shared)
	if err = cmp.Or(err, errOptions); err != nil {
		return timing.Timing{}, options, err
	}
	return t, options, nil
}

func compileTiming(s *schemas.Schedule, shared Shared) (timing.Timing, error) {
	start, errStart := storedTime("start_at", s.StartAt, timing.NoStart)
	end, errEnd := storedTime("end_at", s.EndAt, timing.NoEnd)
	if err := cmp.Or(checkKind(s), errStart, errEnd); err != nil {
		return timing.Timing{}, err
	}
	if s.Timetable != "" {
		timetable, err := findShared("timetable", "timetable", s.Timetable, shared, Shared.Timetable)
		if err != nil {
			return timing.Timing{}, err
		}
		return timetable.timing.Between(start, end), nil
	}
	origin, err := originOf(s)
	if err != nil {
		return timing.Timing{}, err
	}
	t, err := sharedTiming(&s.Timing, origin, shared)
	return t.Between(start, end), err
}

// originOf returns where a grid counts from, or the time of a one-off.
func originOf(s *schemas.Schedule) (int64, error) {
	switch {
	case s.Anchor != "":
		return storedTime("anchor", s.Anchor, 0)
	case s.At != "":
		return storedTime("at", s.At, 0)
	}
	return storedTime("start_at", s.StartAt, 0)
}

// ruleKey holds all that a rule is built from.
type ruleKey struct {
	cron, zone string
	every      schemas.Duration
	wait       bool
	rest       string
}

// Plain rules are cheap to build, and are found again by their value. The
// others are large, and are found by what they are built from.
var (
	plainRules = timing.NewCache[timing.Rule, *timing.Rule]()
	otherRules = timing.NewCache[ruleKey, *timing.Rule]()
)

// sharedTiming builds a timing, without bounds, on a rule that its like share.
func sharedTiming(t *schemas.Timing, origin int64, shared Shared) (timing.Timing, error) {
	if t.Recurring == nil && t.Windows == nil && t.Holidays == nil {
		rule, _, err := buildRule(*t, shared)
		if err != nil {
			return timing.Timing{}, err
		}
		origin = rule.TakeTime(origin)
		known, ok := plainRules.Get(rule)
		if !ok {
			known = new(rule)
			plainRules.Add(rule, known)
		}
		return known.From(origin), nil
	}
	rest, err := restOfKey(t, shared)
	if err != nil {
		return timing.Timing{}, err
	}
	key := ruleKey{cron: t.Cron, zone: t.Timezone, every: t.Every, wait: t.WaitFirst || t.Anchor != "", rest: rest}
	rule, ok := otherRules.Get(key)
	if !ok {
		built, _, err := buildRule(*t, shared)
		if err != nil {
			return timing.Timing{}, err
		}
		rule = &built
		otherRules.Add(key, rule)
	}
	return rule.From(origin), nil
}

func restOfKey(t *schemas.Timing, shared Shared) (string, error) {
	var b strings.Builder
	b.Grow(128)
	write := func(label string, words ...string) {
		b.WriteString(label)
		for _, word := range words {
			b.WriteByte(0)
			b.WriteString(word)
		}
		b.WriteByte('\n')
	}
	if r := t.Recurring; r != nil {
		write(r.Period, r.Times...)
		for _, d := range r.Days {
			write("day", string(d))
		}
	}
	if t.DST != nil {
		write("dst", t.DST.Repeated, t.DST.Missing)
	}
	for _, days := range slices.Sorted(maps.Keys(t.Windows)) {
		write(days, t.Windows[days]...)
	}
	if h := t.Holidays; h != nil {
		write("shift "+h.Shift, h.Regions...)
		calendars, err := findCalendars(h.Calendars, shared)
		if err != nil {
			return "", err
		}
		// An edited calendar has a new address. The cached rule keeps the old
		// one alive, so that address is not used again.
		for _, c := range calendars {
			write(c.Name, fmt.Sprintf("%p", c.Calendar))
		}
	}
	return b.String(), nil
}
