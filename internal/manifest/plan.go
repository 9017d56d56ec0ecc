package manifest

import (
	"slices"

	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

// Stored is what a namespace holds, by name: every timetable and calendar, and
// at least the schedules that the manifest names or the prune pattern matches.
type Stored struct {
	Schedules  map[string]*schemas.View
	Timetables map[string]*schemas.TimetableView
	Calendars  map[string]*schemas.CalendarView
}

// Plan checks every definition as the server would, and returns the changes in
// steps. The changes of a step may be made in any order, once the steps before
// it are done. Names that match prune, unless it is empty, and are not in the
// manifest are deleted. The error holds a Problem for each mistake.
func (m *Manifest) Plan(stored Stored, env spec.Env, prune string) ([][]Change, error) {
	p := &planner{
		stored: stored, env: env,
		calendars: map[string]*spec.Calendar{}, timetables: map[string]*spec.Timetable{},
		broken: map[identity]bool{},
	}
	p.env.Shared = p
	// A stored definition that does not compile stays out, and whatever names it is refused.
	for name, v := range stored.Calendars {
		p.calendars[name], _ = spec.CompileCalendar(v.Calendar)
	}
	calendars := planEach(p, Calendar, m.Calendars, p.calendar)
	for name, v := range stored.Timetables {
		p.timetables[name], _ = spec.CompileTimetable(ExportedTimetable(*v), p)
	}
	timetables := planEach(p, Timetable, m.Timetables, p.timetable)
	steps := [][]Change{calendars, timetables, planEach(p, Schedule, m.Schedules, p.schedule)}
	if err := p.err(); err != nil {
		return nil, err
	}
	if prune != "" {
		steps = append(steps, pruned(stored, steps, prune)...)
	}
	return steps, nil
}

// planner is also the spec.Shared of the namespace as it will be.
type planner struct {
	problems
	stored     Stored
	env        spec.Env
	calendars  map[string]*spec.Calendar
	timetables map[string]*spec.Timetable
	broken     map[identity]bool
}

func (p *planner) Calendar(name string) (*spec.Calendar, bool) {
	return p.calendars[name], p.calendars[name] != nil
}

func (p *planner) Timetable(name string) (*spec.Timetable, bool) {
	return p.timetables[name], p.timetables[name] != nil
}

func planEach[T any](p *planner, kind Kind, entries []Entry[T], plan func(string, *T) (Change, error)) []Change {
	changes := make([]Change, 0, len(entries))
	for i := range entries {
		entry := &entries[i]
		change, err := plan(entry.Name, &entry.Value)
		if err == nil {
			changes = append(changes, change)
			continue
		}
		// One mistake is reported once, and not again for all that depends on it.
		if !slices.ContainsFunc(uses(&entry.Value), func(id identity) bool { return p.broken[id] }) {
			p.add(entry.blame(label(kind, entry.Name), err))
		}
		p.broken[identity{kind, entry.Name}] = true
	}
	return changes
}

func (p *planner) calendar(name string, in *schemas.Calendar) (Change, error) {
	var before *schemas.Calendar
	var revision uint64
	if v := p.stored.Calendars[name]; v != nil {
		before, revision = &v.Calendar, v.Revision
	}
	saved, err := spec.CheckCalendar(*in, before)
	if err != nil {
		return Change{}, err
	}
	p.calendars[name], err = spec.CompileCalendar(saved.Value)
	return saving(Calendar, name, revision, saved.Same, in, before, &saved.Value), err
}

func (p *planner) timetable(name string, in *schemas.Timing) (Change, error) {
	var before *schemas.Timing
	var revision uint64
	if v := p.stored.Timetables[name]; v != nil {
		before, revision = new(ExportedTimetable(*v)), v.Revision
	}
	saved, err := spec.CheckTimetable(*in, before, p.env)
	if err != nil {
		return Change{}, err
	}
	p.timetables[name], err = spec.CompileTimetable(saved.Value, p)
	change := saving(Timetable, name, revision, saved.Same, in, before, &saved.Value)
	change.Note = spec.RaisedNote(*in, p.env)
	return change, err
}
