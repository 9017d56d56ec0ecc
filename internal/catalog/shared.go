package catalog

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/belfry/belfry/internal/spec"
)

// Shared is a saved timetable or calendar, compiled. It is immutable.
//
// Two replicas can save a new user and delete what it uses at the same moment.
// So one that is deleted while in use goes on serving those users.
type Shared struct {
	Entry
	timetable *spec.Timetable
	calendar  *spec.Calendar
	uses      []Key
	// user is what is rare about a schedule that only names it.
	user *rare
}

// Timetable implements spec.Shared.
func (c *Catalog) Timetable(name string) (*spec.Timetable, bool) {
	s := cmp.Or(c.lookUp(KindTimetable.Key(name)), &Shared{})
	return s.timetable, s.timetable != nil
}

// Calendar implements spec.Shared.
func (c *Catalog) Calendar(name string) (*spec.Calendar, bool) {
	s := cmp.Or(c.lookUp(KindCalendar.Key(name)), &Shared{})
	return s.calendar, s.calendar != nil
}

// Live is the catalog as a new save may use it: without what is deleted.
type Live struct{ *Catalog }

// Timetable implements spec.Shared.
func (l Live) Timetable(name string) (*spec.Timetable, bool) {
	if _, ok := l.Entry(KindTimetable.Key(name)); !ok {
		return nil, false
	}
	return l.Catalog.Timetable(name)
}

// Calendar implements spec.Shared.
func (l Live) Calendar(name string) (*spec.Calendar, bool) {
	if _, ok := l.Entry(KindCalendar.Key(name)); !ok {
		return nil, false
	}
	return l.Catalog.Calendar(name)
}

func (c *Catalog) lookUp(key Key) *Shared {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.shared[key]
}

// SharedEntries returns the timetables or the calendars, by name.
func (c *Catalog) SharedEntries(kind Kind) []Entry {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var entries []Entry
	for key, s := range c.shared {
		if k, _ := key.Split(); k == kind && !s.Deleted {
			entries = append(entries, s.Entry)
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Key, b.Key) })
	return entries
}

func (c *Catalog) applyShared(e Entry) ([]*Def, error) {
	s := &Shared{Entry: e, user: &rare{Uses: []Key{e.Key}}}
	var err error
	switch kind, _ := e.Key.Split(); {
	case e.Deleted:
		if old := c.lookUp(e.Key); old != nil {
			s.timetable, s.calendar = old.timetable, old.calendar
		}
	case kind == KindCalendar && e.Calendar != nil:
		s.calendar, err = spec.CompileCalendar(*e.Calendar)
	case kind == KindTimetable && e.Timetable != nil:
		s.uses = calendarKeys(e.Timetable.Holidays)
		if s.timetable, err = spec.CompileTimetable(*e.Timetable, c); s.uses != nil {
			err = nil // a calendar's oldest kept revision may come later in the bucket
		}
	default:
		err = errors.New("the entry holds no " + kind.String())
	}
	if err != nil {
		return nil, err
	}

	c.mu.Lock()
	c.note(e)
	c.users.relink(e.Key, cmp.Or(c.shared[e.Key], &Shared{}).uses, s.uses)
	c.shared[e.Key] = s
	if e.Deleted && !c.users.inUse(e.Key) {
		delete(c.shared, e.Key)
	}
	c.mu.Unlock()
	if e.Deleted {
		return nil, nil
	}
	return c.retime(e.Key, e.SavedAt.UnixMicro(), nil), nil
}

// retime appends new Defs of the users of a key, which govern from that instant, to defs.
func (c *Catalog) retime(used Key, from int64, defs []*Def) []*Def {
	_, users := c.Users(used, math.MaxInt)
	defs = slices.Grow(defs, len(users))
	timetable := cmp.Or(c.lookUp(used), &Shared{}).timetable
	for _, key := range users {
		if kind, name := key.Split(); kind == KindSchedule {
			defs = append(defs, c.retimeSchedule(c.Schedule(name), timetable, from))
			continue
		}
		s := *c.lookUp(key)
		s.timetable, _ = spec.CompileTimetable(*s.Timetable, c) // nil while a calendar is missing
		c.mu.Lock()
		c.shared[key] = &s
		c.mu.Unlock()
		defs = c.retime(key, from, defs)
	}
	return defs
}

// retimeSchedule is given the schedule's timetable, if it has one.
func (c *Catalog) retimeSchedule(old *Def, timetable *spec.Timetable, from int64) (d *Def) {
	if timetable != nil && old.Broken == nil {
		d = new(*old)
		d.Timing = timetable.Timing().Within(old.Timing)
	} else {
		// This compiled before, and what it uses can only make it Broken.
		d, _ = Compile(Entry{Key: Key(old.Name), Revision: old.Revision, Stored: old.Stored()}, c)
	}
	d.From = max(from, old.From+1)
	if !d.once {
		d.TimingSince = d.From
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.schedules.ReplaceOrInsert(d)
	return d
}
