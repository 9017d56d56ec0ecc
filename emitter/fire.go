package emitter

import (
	"slices"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/runs"
	"github.com/belfry/belfry/schemas"
)

// askAgain is how soon what waits for results is looked at again.
const askAgain = 20_000

// before is an entry's state at the start of the batch.
type before struct {
	entry *entry
	state progress.State
}

// Due reports whether Fire has something to do.
func (s *Shard) Due(now int64) bool { return s.Wake() <= now }

// Wake returns when Fire next has something to do, or catalog.Never. It holds
// only once Requeue has nothing left.
func (s *Shard) Wake() int64 { return s.queue.wake() }

// Fire fills the batch with what is due, earliest first and one occurrence for
// each schedule. When each is due again is worked out later, by Requeue.
func (s *Shard) Fire(now int64) {
	if line := &s.queue.line; line.wake() <= now {
		s.warm(line.entries[line.head:])
		// Grown bit by bit, these would leave enough garbage to start a collection during the burst.
		s.stale, s.dirty = slices.Grow(s.stale, line.count), slices.Grow(s.dirty, max(line.count-len(s.dirty), 0))
	}
	for s.Due(now) && !s.Batch.Full() {
		e := s.queue.first()
		s.markStale(e)
		t := s.look(e, now)
		runs.Tend(t, s.Heard)
		if start, ok := s.startTrigger(t); ok && s.MayAdmit(t, start.ID.Tag) {
			runs.Admit(t, t.Def, start)
		}
		due, ok := t.Next()
		switch {
		case e.held || !ok || due.Time() > now:
		case due.Def != t.Def && t.Def.From <= due.Time() && (t.Def.Deleted() || t.Def.Paused(due.Time())):
			t.Skip(due.Def, due.Order(), schemas.ReasonEdited) // stopped while its jitter ran
		case due.Def.Created != t.Def.Created && (t.Def.Options.Run != nil || due.Def.Options.Run != nil):
			t.Skip(due.Def, due.Order(), schemas.ReasonEdited) // nobody would follow this run
		case s.MayAdmit(t, due.Time()) && runs.Admit(t, due.Def, due.Order()):
			s.Batch.Due = append(s.Batch.Due, due.Time())
		}
	}
}

// MayAdmit reports whether a trigger that was due at an instant can be decided.
// It is not skipped, and replaces no run, until the results up to then have been read.
func (s *Shard) MayAdmit(t *progress.Turn, due int64) bool {
	return due <= s.Heard || !runs.Contested(t)
}

// startTrigger returns the trigger that run_on_start still owes.
func (s *Shard) startTrigger(t *progress.Turn) (progress.Order, bool) {
	d, asked := t.Def, s.rules.Boot
	if d.StartSince == 0 || d.Paused(t.Now) {
		return progress.Order{}, false
	}
	if asked <= d.StartSince || d.Ended(asked) {
		if asked = d.Created; asked != d.StartSince {
			return progress.Order{}, false
		}
	}
	id := progress.ID{At: asked / 1e6, Created: d.Created, Origin: progress.FromStart, Tag: asked}
	return progress.Order{ID: id}, asked > t.Extra().Started
}

// Visit returns the turn of a schedule, valid until the shard's next call, or
// nil if there is no such schedule. Its time-outs, retries and queue come first.
func (s *Shard) Visit(name string, now int64) *progress.Turn {
	e := s.entries[name]
	if e == nil || e.def.Deleted() {
		return nil
	}
	t := s.look(e, now)
	runs.Tend(t, s.Heard)
	return t
}

// Report applies a subscriber's result.
func (s *Shard) Report(r runs.Report, now int64) {
	if e := s.entries[r.Name]; e != nil {
		runs.Accept(s.look(e, now), r)
	}
}

func (s *Shard) look(e *entry, now int64) *progress.Turn {
	t := &s.turn
	s.inTurn, t.State, t.Line, t.Def, t.Now = e, &e.State, s.timeline(e), e.def, now
	return t
}

// touch prepares the entry whose turn it is for a change that can be undone.
func (s *Shard) touch() {
	if e := s.inTurn; !e.touched {
		s.undo = append(s.undo, before{e, e.State})
		e.touched = true
		e.Detach()
		s.markStale(e)
	}
}

// Commit keeps what the batch did, now that the stream has it.
func (s *Shard) Commit() {
	for i := range s.undo {
		e, was := s.undo[i].entry, &s.undo[i].state
		e.touched = false
		e.Trim()
		s.count(was, -1)
		s.count(&e.State, 1)
		s.markDirty(e)
	}
	s.endBatch()
}

// Rollback undoes what the batch did. Replay then adds whatever part of it the
// stream took.
func (s *Shard) Rollback() {
	for _, b := range s.undo {
		b.entry.State, b.entry.touched = b.state, false
	}
	s.endBatch()
}

func (s *Shard) endBatch() {
	clear(s.undo)
	s.undo = s.undo[:0]
	s.Batch.Reset()
}

func (s *Shard) markStale(e *entry) {
	if s.queue.remove(e); !e.stale {
		e.stale, s.stale = true, append(s.stale, e)
	}
}

func (s *Shard) markDirty(e *entry) {
	if !e.dirty {
		e.dirty, s.dirty = true, append(s.dirty, e)
	}
}

// Requeue works out when up to n of the schedules that have changed are next
// due, and reports whether any are left. No batch may be open.
func (s *Shard) Requeue(now int64, n int) bool {
	n = min(n, len(s.stale))
	for i, e := range s.stale[:n] {
		if i%warmAtOnce == 0 {
			s.warm(s.stale[i:n])
		}
		e.stale = false
		s.requeue(e, now)
	}
	if s.stale = s.stale[n:]; len(s.stale) == 0 {
		s.stale = nil
	}
	return s.stale != nil
}

func (s *Shard) requeue(e *entry, now int64) {
	if e.past != nil {
		s.dropPast(e, e.past.line.Settled(&e.State, &s.turn.Memo))
	}
	if e.past == nil && e.def.Deleted() {
		s.release(e)
		return
	}
	t := s.look(e, now)
	wake, deadline := runs.Wake(t)
	if start, ok := s.startTrigger(t); ok && s.MayAdmit(t, start.ID.Tag) {
		wake = now
	} else if ok {
		deadline = min(deadline, start.ID.Tag)
	}
	due, more := t.Next()
	if more && !e.held {
		s.judge(e, due, now)
	}
	switch {
	case !more || e.held:
	case s.MayAdmit(t, due.Time()):
		wake = min(wake, due.Time())
	default:
		deadline = min(deadline, due.Time())
	}
	if deadline <= now && deadline > s.Heard {
		deadline, s.Deaf = now+askAgain, true
	}
	if e.wake = min(wake, deadline); e.wake != catalog.Never {
		s.queue.add(e)
	} else if !more && e.def.Options.DeleteWhenFinished && e.Idle() && e.def.Ended(now) {
		s.rules.Finished(e.def)
	}
	if len(e.Extra().Plans) > 0 {
		s.rules.Backlog(e.def.Name)
	}
}
