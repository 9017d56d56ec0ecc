// Package emitter owns shards and fires what is due.
//
// Shard is one shard's state and decisions, without I/O: times go in and
// records come out. Emitter drives sixteen of them: it takes leases, fences,
// replays, publishes and checkpoints.
//
// Instants are Unix microseconds.
package emitter

import (
	"slices"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/schemas"
)

// Rules is what a Shard needs to know of its replica.
type Rules struct {
	Namespace schemas.Namespace
	// Grace is how late an occurrence may be picked up and still fire live.
	Grace int64
	// Boot is when Belfry last started with no replica running.
	Boot int64
	// Backlog hears of a schedule with planned catch-ups whenever it changes,
	// and Finished of one that should now delete itself. Neither may block.
	Backlog  func(name string)
	Finished func(*catalog.Def)
}

// Shard holds the definitions of one shard and, from Load until Unload, their
// progress. It is not safe for concurrent use.
//
// Visit and Fire add records to Batch and apply them at once. The caller then
// publishes the batch and calls Commit or Rollback.
type Shard struct {
	Batch progress.Batch
	// Heard is the instant up to which every result has been read.
	Heard int64
	// Deaf is set when a time-out, a retry or a trigger waits for Heard to move on.
	Deaf bool

	rules   Rules
	entries map[string]*entry
	// replaced lists old revisions in the bucket's order, until they are
	// dropped or a little longer. pasts counts the entries that have one.
	replaced []replacement
	pasts    int
	// gone holds deleted entries with nothing left to settle, by the bucket
	// sequence of their deletion. Until a checkpoint's Settled has passed that, a
	// successor may still have their revisions, and needs their cursors.
	gone   map[*entry]uint64
	loaded bool
	epoch  int // counts the calls of Resume
	// resuming is set during Resume.
	resuming *Doubt

	queue  queue
	stale  []*entry // out of the queue until Requeue
	undo   []before
	turn   progress.Turn
	inTurn *entry
	line   [1]*catalog.Def
	warmed int64

	dirty []*entry // changed since the last Snapshot
	tally Tally
	held  int
	gaps  []Gap
}

// entry is kept to 64 bytes.
type entry struct {
	def  *catalog.Def
	past *past
	progress.State
	wake  int64
	index int32 // in the queue
	// held means that its oldest occurrences were missed, and that it does not
	// fire until they are on record.
	held, stale, touched, dirty bool
}

// cameLate is the wake of a stale entry whose revision was heard of only after the grace.
const cameLate = -1

// past is the revisions before def that may have occurrences to settle.
type past struct {
	line progress.Timeline // ends with def
	// replaced holds the bucket sequence that ended each but the last.
	replaced []uint64
}

// replacement is the end of one of an entry's revisions, at a bucket sequence.
type replacement struct {
	entry *entry
	seq   uint64
}

func (r replacement) dropped() bool { return r.entry.past == nil || r.entry.past.replaced[0] > r.seq }

// newPast makes room for the usual one old revision in a single allocation.
func newPast(d *catalog.Def) *past {
	p := &struct {
		past
		defs [2]*catalog.Def
		seqs [1]uint64
	}{defs: [2]*catalog.Def{d}}
	p.line, p.replaced = p.defs[:1], p.seqs[:0]
	return &p.past
}

// Tally counts what a shard has yet to finish.
type Tally struct{ Backlog, OpenRuns int }

// NewShard returns a shard without definitions.
func NewShard(rules Rules) *Shard {
	s := &Shard{Batch: progress.Batch{Namespace: rules.Namespace}, rules: rules, entries: map[string]*entry{}, gone: map[*entry]uint64{}}
	s.turn = progress.Turn{Batch: &s.Batch, Changing: s.touch}
	return s
}

// Tally returns the shard's counts as of the last Commit.
func (s *Shard) Tally() Tally { return s.tally }

func (s *Shard) count(state *progress.State, sign int) {
	if state.More != nil {
		s.tally.Backlog += sign * state.Backlog()
		s.tally.OpenRuns += sign * len(state.More.Runs)
	}
}

// timeline is valid until the next call.
func (s *Shard) timeline(e *entry) progress.Timeline {
	if e.past != nil {
		return e.past.line
	}
	s.line[0] = e.def
	return s.line[:]
}

// Begin gives a new shard its definitions, one for each name.
func (s *Shard) Begin(defs []*catalog.Def) {
	s.entries = make(map[string]*entry, len(defs))
	for _, d := range defs {
		s.entries[d.Name] = &entry{def: d}
	}
}

// Define takes in a name's next revision, which the bucket's sequence seq
// brought to this replica at the instant heard.
func (s *Shard) Define(d *catalog.Def, seq uint64, heard int64) {
	e := s.entries[d.Name]
	if e == nil {
		e = &entry{def: d}
		s.entries[d.Name] = e
	} else {
		if e.past == nil {
			e.past = newPast(e.def)
			s.pasts++
			delete(s.gone, e)
		}
		e.past.line, e.past.replaced = append(e.past.line, d), append(e.past.replaced, seq)
		s.replaced = loop.Append(s.replaced, replacement{e, seq})
		if d.Created != e.def.Created && s.loaded {
			s.count(&e.State, -1)
			e.StartAfresh()
			s.markDirty(e)
		}
		e.def = d
	}
	if s.loaded {
		if s.markStale(e); d.From < heard-s.rules.Grace && (e.wake == 0 || d.From < e.wake) {
			e.wake = cameLate
		}
	}
}

// Forget drops the revisions that were replaced at or before a bucket sequence
// that the shard's owner has called Settled. An owner needs no telling.
func (s *Shard) Forget(settled uint64) {
	if s.loaded {
		return
	}
	for len(s.replaced) > 0 && s.replaced[0].seq <= settled {
		oldest := s.replaced[0]
		if s.replaced = s.replaced[1:]; !oldest.dropped() {
			s.dropPast(oldest.entry, 1)
		}
	}
	s.bury(settled)
}

// Settled returns the highest bucket sequence, up to seen, such that the
// revisions replaced by then have nothing left to fire. The names deleted by
// then lose their rows, so every later checkpoint must carry it or a higher one.
func (s *Shard) Settled(seen uint64) uint64 {
	if s.replaced = slices.DeleteFunc(s.replaced, replacement.dropped); len(s.replaced) > 0 {
		seen = min(seen, s.replaced[0].seq-1)
	}
	s.bury(seen)
	return seen
}

// bury drops the entries that are gone, up to a bucket sequence.
func (s *Shard) bury(settled uint64) {
	if len(s.gone) == 0 {
		return
	}
	for e, deleted := range s.gone {
		if deleted <= settled {
			delete(s.gone, e)
			if delete(s.entries, e.def.Name); s.loaded {
				s.markDirty(e)
			}
		}
	}
	if len(s.gone) == 0 {
		s.gone = map[*entry]uint64{}
	}
}

// dropPast drops an entry's n oldest revisions.
func (s *Shard) dropPast(e *entry, n int) {
	if n < len(e.past.replaced) {
		e.past.line, e.past.replaced = e.past.line[n:], e.past.replaced[n:]
		return
	}
	if e.def.Deleted() {
		s.gone[e] = e.past.replaced[len(e.past.replaced)-1]
	}
	e.past = nil
	if s.pasts--; s.pasts == 0 {
		s.replaced = nil
	}
}

// Peek returns a schedule's progress.
func (s *Shard) Peek(name string) progress.Row {
	if e := s.entries[name]; e != nil {
		return e.row()
	}
	return progress.Row{Name: name}
}

func (e *entry) row() progress.Row {
	created := e.def.Created
	if created == 0 {
		created = -1 // deleted, but the cursor is still needed
	}
	return progress.Row{Name: e.def.Name, Created: created, State: e.State}
}
