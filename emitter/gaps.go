package emitter

import (
	"math"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/progress"
)

// Gap is a schedule whose oldest unsettled occurrence will not fire live. It
// fires nothing until the gap has been through Recover.
type Gap struct {
	// Def is the latest revision, and Began that occurrence's instant.
	Def   *catalog.Def
	Began int64
	// Noticed is when Belfry came back to it, and Next when it is first due after that.
	Noticed, Next int64
	// Blind is the instant up to which occurrences may have fired after all,
	// because the stream has lost the records that would tell.
	Blind int64
	epoch int
	entry *entry
}

// Doubt says what a shard's progress may lack. Its zero value is nothing.
type Doubt struct {
	// Blind is as in Gap.
	Blind int64
	// Restored means that NATS went back in time, so that schedules which the
	// checkpoint knows nothing of may have fired and been deleted since.
	Restored bool
}

// Resume looks at every schedule that came due while the shard was not firing.
// Those within the grace stay due; the rest become gaps.
func (s *Shard) Resume(now int64, doubt Doubt) {
	s.epoch++
	s.gaps = nil
	for s.Due(now) {
		s.markStale(s.queue.first())
	}
	if s.held > 0 || s.tally.Backlog > 0 {
		for _, e := range s.entries {
			if e.held || len(e.Extra().Plans) > 0 {
				s.release(e)
				s.markStale(e)
			}
		}
	}
	s.resuming = &doubt
	s.Requeue(now, math.MaxInt)
	s.resuming = nil
}

// judge holds a schedule back if its oldest unsettled occurrence was missed.
// That can be so only after an interruption, or a change that came late: what
// a long burst or a large edit leaves waiting is late, not missed.
func (s *Shard) judge(e *entry, due progress.Due, now int64) {
	g := Gap{Def: e.def, Began: due.Began, Noticed: now, epoch: s.epoch, entry: e}
	var missed bool
	if doubt := s.resuming; doubt != nil {
		if g.Blind = doubt.Blind; doubt.Restored && e.State == (progress.State{}) {
			g.Blind = now
		}
		missed = s.missed(e, due, g)
	} else {
		missed = e.wake == cameLate && due.Time() < now-s.rules.Grace
	}
	if missed {
		g.Next = e.def.NextDue(now)
		e.held, s.gaps = true, loop.Append(s.gaps, g)
		s.held++
	}
}

// missed reports whether an occurrence belongs to a gap. Those of a schedule
// that was deleted meanwhile do, however recent.
func (s *Shard) missed(e *entry, due progress.Due, g Gap) bool {
	at := due.Time()
	return at <= g.Noticed && (at < g.Noticed-s.rules.Grace || at <= g.Blind || due.Def.Created != e.def.Created)
}

func (s *Shard) release(e *entry) {
	if e.held {
		e.held = false
		s.held--
	}
}

// TakeGaps returns the gaps found since the last call.
func (s *Shard) TakeGaps() []Gap {
	gaps := s.gaps
	s.gaps = nil
	return gaps
}

// Recover calls record until it has put all of the gap on record, one span a
// call, and lets the schedule fire again. It ignores a gap that a later Resume
// has replaced.
func (s *Shard) Recover(g Gap, now int64, record func(*progress.Turn)) {
	e := g.entry
	if g.epoch != s.epoch || !e.held {
		return
	}
	t := s.look(e, now)
	for due, ok := t.Next(); ok && s.missed(e, due, g); due, ok = t.Next() {
		record(t)
	}
	s.release(e)
	s.markStale(e)
}
