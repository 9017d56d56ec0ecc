package manifest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/belfry/belfry/schemas"
)

// Calendars lists the saved calendars that a timing names.
func Calendars(t schemas.Timing) []string {
	if t.Holidays == nil {
		return nil
	}
	return t.Holidays.Calendars
}

// uses lists the timetable and the calendars that a definition names.
func uses(definition any) []identity {
	var ids []identity
	switch d := definition.(type) {
	case *schemas.Schedule:
		if ids = uses(&d.Timing); d.Timetable != "" {
			ids = append(ids, identity{Timetable, d.Timetable})
		}
	case *schemas.Timing:
		for _, name := range Calendars(*d) {
			ids = append(ids, identity{Calendar, name})
		}
	}
	return ids
}

// pruned returns the steps that delete what matches pattern and is not in the
// steps so far. A timetable or calendar that would still be in use is kept.
func pruned(stored Stored, steps [][]Change, pattern string) [][]Change {
	p := pruner{pattern: pattern, kept: map[identity]bool{}, gained: map[identity]int{}}
	for _, step := range steps {
		for _, change := range step {
			p.kept[identity{change.Kind, change.Name}] = true
			p.count(change)
		}
	}
	schedules := prune(&p, Schedule, stored.Schedules, func(v *schemas.View) (uint64, int, any) {
		return v.Revision, 0, new(Exported(*v))
	})
	timetables := prune(&p, Timetable, stored.Timetables, func(v *schemas.TimetableView) (uint64, int, any) {
		return v.Revision, v.Users, new(ExportedTimetable(*v))
	})
	calendars := prune(&p, Calendar, stored.Calendars, func(v *schemas.CalendarView) (uint64, int, any) {
		return v.Revision, v.Users, &v.Calendar
	})
	return [][]Change{schedules, timetables, calendars}
}

type pruner struct {
	pattern string
	kept    map[identity]bool
	// gained is how many users each timetable and calendar gains by the changes so far.
	gained map[identity]int
}

func (p *pruner) count(change Change) {
	for _, id := range uses(change.before) {
		p.gained[id]--
	}
	for _, id := range uses(change.after) {
		p.gained[id]++
	}
}

func prune[V any](p *pruner, kind Kind, views map[string]*V, describe func(*V) (revision uint64, users int, definition any)) []Change {
	var changes []Change
	for _, name := range slices.Sorted(maps.Keys(views)) {
		id := identity{kind, name}
		if p.kept[id] || !schemas.Match(p.pattern, name) {
			continue
		}
		revision, users, definition := describe(views[name])
		change := Change{Kind: kind, Name: name, Action: Delete, Revision: revision, before: definition}
		if users += p.gained[id]; users > 0 {
			change = Change{Kind: kind, Name: name, Action: Skip, Note: fmt.Sprintf("it is not deleted, because it is still in use by %d", users)}
		}
		p.count(change)
		changes = append(changes, change)
	}
	return changes
}
