package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/schemas"
)

// lineSince returns the revisions that have governed since an instant, or more.
func (r *reader) lineSince(from int64) progress.Timeline {
	if r.Def != nil && r.Def.From <= from-r.Def.Jitter() {
		return progress.Timeline{r.Def}
	}
	if r.line == nil && r.err == nil {
		r.line, r.err = r.timeline(r.ctx)
	}
	return r.line
}

// dueTimes returns when the first n triggers in (after, through] were due.
func dueTimes(line progress.Timeline, after, through int64, n int) (times []int64) {
	for i, d := range line {
		state := progress.State{Cursor: (after - d.Jitter()) / 1e6}
		for len(times) < n {
			due, ok := dueUnder(line, i, &state)
			if !ok || due.Time() > through {
				break
			}
			if due.Time() > after {
				times = append(times, due.Time())
			}
			state.Cursor, state.Once = due.At, d.TimingSince
		}
	}
	return times
}

// dueUnder returns the oldest occurrence of revision i that is not settled.
func dueUnder(line progress.Timeline, i int, s *progress.State) (progress.Due, bool) {
	// The next revision is there only to end this one.
	due, ok := line[i:min(i+2, len(line))].Next(s, nil)
	return due, ok && due.Def == line[i]
}

// timeline returns the name's revisions as far back as the bucket has them. One
// whose timetable or calendar is no longer kept as it was then is Broken.
func (o Of) timeline(ctx context.Context) (progress.Timeline, error) {
	var entries []catalog.Entry
	keys := []catalog.Key{catalog.Key(o.Name)}
	for i := 0; i < len(keys); i++ {
		revisions, err := o.Revisions(ctx, keys[i])
		if err != nil {
			return nil, err
		}
		for _, e := range revisions {
			for _, key := range uses(e) {
				if !slices.Contains(keys, key) {
					keys = append(keys, key)
				}
			}
		}
		entries = append(entries, revisions...)
	}
	slices.SortFunc(entries, func(a, b catalog.Entry) int { return cmp.Compare(a.Revision, b.Revision) })

	var line progress.Timeline
	replay := catalog.New()
	for _, e := range entries {
		defs, _ := replay.Apply(e) // one that cannot be compiled never governed
		if e.Key == keys[0] && e.Deleted && line == nil {
			deletion, _ := catalog.Compile(e, replay) // a deletion always compiles
			defs = append(defs, deletion)
		}
		line = append(line, defs...)
	}
	if o.Def != nil && (line == nil || line.Current().From < o.Def.From) {
		line = append(line, o.Def) // the replica that answered is behind
	}
	return line, nil
}

// uses returns the timetable or the calendars that a revision names.
func uses(e catalog.Entry) (keys []catalog.Key) {
	var holidays *schemas.Holidays
	if e.Timetable != nil {
		holidays = e.Timetable.Holidays
	} else if s, err := e.Spec(); err == nil {
		if holidays = s.Holidays; s.Timetable != "" {
			keys = append(keys, catalog.KindTimetable.Key(s.Timetable))
		}
	}
	for _, name := range cmp.Or(holidays, &schemas.Holidays{}).Calendars {
		keys = append(keys, catalog.KindCalendar.Key(name))
	}
	return keys
}

// dueAt returns the occurrence at that second, if some revision fires it.
func dueAt(line progress.Timeline, at int64) *progress.Due {
	for i := range line {
		if due, ok := dueUnder(line, i, &progress.State{Cursor: at - 1}); ok && due.At == at {
			return &due
		}
	}
	return nil
}

// governing returns the index of the revision that has the say on a second, or
// -1. For an `at` that had passed at its save, that is the one saved then.
func governing(line progress.Timeline, at int64) int {
	found := -1
	for i, d := range line {
		once, ok := d.Timing.Once()
		if d.From <= at*1e6 || ok && once == at && d.From == d.TimingSince {
			found = i
		}
	}
	return found
}

// undelayed returns the occurrence that jitter moves into a second which is none
// itself. Otherwise it returns that second.
func undelayed(line progress.Timeline, at int64) int64 {
	if i := governing(line, at); i >= 0 && dueAt(line, at) == nil {
		if nominal := at - line[i].Jitter()/1e6; dueAt(line, nominal) != nil {
			return nominal
		}
	}
	return at
}

// planned reports whether an occurrence is among a span's catch-ups, which are its newest.
func planned(line progress.Timeline, span *event, at int64) bool {
	last := dueAt(line, span.id.At)
	if at == span.id.At || last == nil {
		return at == span.id.At && *span.CatchUps > 0 || int64(*span.CatchUps) == span.Count
	}
	rest, _ := line.Span(&progress.State{Cursor: at, Once: last.Began}, last.Time(), nil)
	return rest.Count < int64(*span.CatchUps)
}
