package spec

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/belfry/belfry/internal/timing"
	"github.com/belfry/belfry/schemas"
	"github.com/belfry/belfry/windows"
)

// Env is what a save depends on beside the definition.
type Env struct {
	// Now is the time of the save.
	Now time.Time
	// Timezone is written into a timing that has none. Empty means UTC.
	Timezone    string
	MinInterval time.Duration
	Shared      Shared
}

// least returns the minimum interval in whole seconds, one or more.
func (e Env) least() time.Duration {
	return max(e.MinInterval+time.Second-1, time.Second).Truncate(time.Second)
}

// Saved is a definition that may be stored.
type Saved[T any] struct {
	// Value is the canonical form: clean spellings, the zone written in, times
	// in that zone, and nothing that only repeats a default.
	Value T
	// Same is set if it equals what is stored, pause state aside.
	Same bool
	// SameTiming is set if the occurrences are those of what is stored.
	SameTiming bool
}

// CheckSchedule judges a put. stored is nil for a new schedule. A put that
// equals it is never refused. Enabled and PausedUntil only pass through.
func CheckSchedule(in schemas.Schedule, stored *schemas.Schedule, env Env) (Saved[schemas.Schedule], error) {
	d, err := normalise(in, env)
	if err != nil {
		return Saved[schemas.Schedule]{}, err
	}
	return d.judge(stored, env, env.Now)
}

// judge applies the minimum interval, and asks for an occurrence from a time on.
func (d draft) judge(stored *schemas.Schedule, env Env, from time.Time) (Saved[schemas.Schedule], error) {
	var none Saved[schemas.Schedule]
	saved := d.against(stored, env.Now)
	if saved.Same {
		return saved, nil
	}
	if RaisedNote(d.Timing, env) != "" {
		d.Every = spell(env.least())
		if saved = d.against(stored, env.Now); saved.Same {
			return saved, nil
		}
	}
	if err := d.checkDensity(env.least()); err != nil {
		return none, err
	}
	// A finished schedule may still have its other fields edited.
	if !saved.SameTiming {
		if err := checkFires(saved.Value, from, env.Shared); err != nil {
			return none, err
		}
	}
	return saved, nil
}

// CheckTimetable is CheckSchedule for a timetable.
func CheckTimetable(in schemas.Timing, stored *schemas.Timing, env Env) (Saved[schemas.Timing], error) {
	if in.Cron == "" && in.Every == "" && in.Recurring == nil {
		return Saved[schemas.Timing]{}, schemas.CodeInvalid.Errorf("cron", "a timetable needs a timing: one of cron, every or recurring")
	}
	var before *schemas.Schedule
	if stored != nil {
		before = &schemas.Schedule{Timing: *stored}
	}
	saved, err := CheckSchedule(schemas.Schedule{Timing: in}, before, env)
	return Saved[schemas.Timing]{saved.Value.Timing, saved.Same, saved.SameTiming}, err
}

// CheckCalendar is CheckSchedule for a calendar. The order of entries does not count.
func CheckCalendar(in schemas.Calendar, stored *schemas.Calendar) (Saved[schemas.Calendar], error) {
	if in.Closed == nil {
		return Saved[schemas.Calendar]{}, schemas.CodeInvalid.Errorf("closed", `closed: a calendar needs this list, such as ["2027-12-24"], or [] for no closures`)
	}
	_, closed, err := windows.ParseCalendar(in.Closed)
	if err != nil {
		return Saved[schemas.Calendar]{}, err
	}
	same := stored != nil && slices.Equal(asSet(closed), asSet(stored.Closed))
	if same {
		closed = stored.Closed
	}
	return Saved[schemas.Calendar]{schemas.Calendar{Closed: closed}, same, same}, nil
}

func asSet(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

// RaisedNote says that an interval is below the minimum and was raised to it.
// It is empty otherwise.
func RaisedNote(in schemas.Timing, env Env) string {
	if in.Every == "" {
		return ""
	}
	v, err := parseElapsed("every", in.Every)
	if err != nil || v.length >= env.least() {
		return ""
	}
	return fmt.Sprintf("The interval %s was raised to %s, the minimum interval (BELFRY_MIN_INTERVAL).", v.clean, spell(env.least()))
}

func (d draft) checkDensity(least time.Duration) error {
	if d.rule == nil {
		return nil
	}
	gap, found := d.rule.Denser(int64(least / time.Second))
	if !found {
		return nil
	}
	field, value := timingField(&d.Schedule)
	return schemas.Invalid(field, value, fmt.Sprintf("it has occurrences %s apart, and the minimum interval (BELFRY_MIN_INTERVAL) is %s", spell(time.Duration(gap)*time.Second), spell(least)))
}

// checkFires refuses a schedule with no occurrence from a time on. To find the
// field to blame it adds one restriction after another, since only a search
// that fails is slow.
func checkFires(s schemas.Schedule, from time.Time, shared Shared) error {
	fires := func(t timing.Timing) bool {
		_, once := t.Once()
		_, ok := t.Next(from.Unix() - 1)
		return once || ok
	}
	whole, err := compileTiming(&s, shared)
	if err != nil || fires(whole) {
		return err
	}
	unbounded := func(w schemas.Windows, h *schemas.Holidays) timing.Timing {
		part := s
		part.Windows, part.Holidays = w, h
		t, _ := compileTiming(&part, shared) // a part of what has just compiled
		return t.Between(timing.NoStart, timing.NoEnd)
	}
	switch {
	case !fires(unbounded(nil, nil)):
		field, value := timingField(&s)
		return neverFires(field, value, fmt.Sprintf(`it has no occurrence in the next %d years; a time that each clock change removes needs dst.missing "shift"`, timing.HorizonYears))
	case s.Windows != nil && !fires(unbounded(s.Windows, nil)):
		return neverFires("windows", "", "no occurrence falls inside them")
	case s.Holidays != nil && (s.StartAt+s.EndAt == "" || !fires(unbounded(s.Windows, s.Holidays))):
		return neverFires("holidays", "", "every occurrence falls on a holiday or closure, or is shifted out of the windows")
	case s.StartAt != "" && (s.EndAt == "" || !fires(whole.Between(instant(s.StartAt), timing.NoEnd))):
		return neverFires("start_at", s.StartAt, "no occurrence follows that time")
	}
	return neverFires("end_at", s.EndAt, "no occurrence is left before that time")
}

func neverFires(field, value, problem string) error {
	const never = "the schedule can never fire: "
	if value == "" {
		return schemas.CodeInvalid.Errorf(field, "%s: %s%s", field, never, problem)
	}
	return schemas.Invalid(field, value, never+problem)
}

// timingField names the schedule's kind of timing, and its value in short.
func timingField(s *schemas.Schedule) (field, value string) {
	if r := s.Recurring; r != nil {
		return "recurring", fmt.Sprint(r.Period, " ", r.Days, " ", r.Times)
	}
	return kindsOf(s)[0], cmp.Or(s.Cron, string(s.Every), s.At, s.Timetable)
}
