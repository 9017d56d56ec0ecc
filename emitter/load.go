package emitter

import (
	"slices"
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/schemas"
)

// Load sets the shard's progress to a checkpoint's rows.
func (s *Shard) Load(rows []progress.Row) {
	s.Unload()
	s.loaded = true
	for _, row := range rows {
		e := s.entries[row.Name]
		if e == nil {
			s.markDirty(&entry{def: &catalog.Def{Name: row.Name}}) // so that its row goes
			continue
		}
		if e.State = row.State; row.Created != e.def.Created {
			e.StartAfresh()
			s.markDirty(e)
		}
		s.count(&e.State, 1)
	}
	// In the order of names, they are read from memory and later published fastest.
	all := make([]named, 0, len(s.entries))
	for name, e := range s.entries {
		all = append(all, named{name, e})
	}
	s.stale = make([]*entry, 0, len(all))
	for _, one := range sortByName(all) {
		s.markStale(one.entry)
	}
}

// Unload forgets all progress, and keeps the definitions.
func (s *Shard) Unload() {
	if s.loaded {
		for _, e := range s.entries {
			*e = entry{def: e.def, past: e.past}
		}
	}
	s.loaded, s.queue, s.stale, s.dirty, s.gaps, s.held, s.tally = false, queue{}, nil, nil, nil, 0, Tally{}
}

// Replay applies a message that the stream took at that time. Anything but a
// record of a revision in the schedule's timeline changes nothing.
func (s *Shard) Replay(topic schemas.Topic, name string, body []byte, at time.Time) {
	e := s.entries[name]
	if e == nil {
		return
	}
	r, ok := progress.Decode(topic, name, body, at)
	if ok && slices.ContainsFunc(s.timeline(e), func(d *catalog.Def) bool { return d.Created == r.ID.Created && !d.Deleted() }) {
		s.inTurn = e
		s.touch()
		r.Apply(&e.State, e.def.Created)
		s.Commit()
	}
}

// Changes returns the rows that changed since its last call.
func (s *Shard) Changes() []progress.Row {
	rows := make([]progress.Row, 0, len(s.dirty))
	for _, e := range s.dirty {
		if e.dirty = false; e.def.Deleted() {
			// The name may have gone, or gone and come back as another entry.
			rows = append(rows, s.Peek(e.def.Name))
		} else {
			rows = append(rows, e.row())
		}
	}
	s.dirty = nil
	return rows
}

// Rows returns the row of every schedule that has any progress.
func (s *Shard) Rows() []progress.Row {
	var rows []progress.Row
	for _, e := range s.entries {
		if e.State == (progress.State{}) {
			continue
		}
		if rows == nil {
			rows = make([]progress.Row, 0, len(s.entries))
		}
		rows = append(rows, e.row())
	}
	return rows
}
