package progress

import (
	"slices"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/schemas"
)

// TimeoutError is the error text of an attempt that timed out.
const TimeoutError = "timed out: no result came before the deadline"

// pass moves the cursor past an occurrence, and reports whether that was new.
func (s *State) pass(id ID) bool {
	switch id.Origin {
	case FromClock:
		if id.At > s.Cursor {
			s.Cursor = id.At
			return true
		}
	case FromOnce:
		if id.Tag > s.Once {
			s.Once, s.Cursor = id.Tag, max(s.Cursor, id.At)
			return true
		}
	}
	return false
}

// settle takes a trigger off whatever list it was waiting on.
func (s *State) settle(id ID, catchUp bool, at int64) {
	s.pass(id)
	switch id.Origin {
	case FromStart:
		s.more().Started = max(id.Tag, at)
	case FromChange:
		s.ask(catalog.Position{Seq: uint64(id.Seq), Time: id.Tag})
	}
	m := s.More
	if m == nil {
		return
	}
	if !catchUp {
		m.Queue = slices.DeleteFunc(m.Queue, func(o Order) bool { return o.ID == id })
	} else if len(m.Plans) > 0 && m.Plans[0].Next() == id {
		if m.Plans[0].Times.Pop(); m.Plans[0].Times.Len <= 0 {
			m.Plans = m.Plans[1:]
		}
	}
}

func (s *State) ask(change catalog.Position) {
	if !s.Extra().Asked.Covers(change) {
		s.more().Asked = change
	}
}

func (s *State) triggered(id ID, t *schemas.Trigger) {
	firedAt := t.FiredAt.UnixMilli() * 1000
	if t.Attempt <= 1 {
		s.settle(id, t.CatchUp, firedAt)
		if t.Source == schemas.SourceCron {
			s.LastFired = max(s.LastFired, firedAt)
		}
		if s.More != nil && (t.CatchUp || t.Missed != "") {
			s.More.Unserved = slices.DeleteFunc(s.More.Unserved, func(at int64) bool { return at == id.At })
		}
	}
	if t.Attempt == 0 {
		return
	}
	run := &Run{Order: Order{ID: id, CatchUp: t.CatchUp, Missed: t.Missed}, Attempt: t.Attempt, MaxAttempts: t.MaxAttempts, Until: t.Deadline.UnixMilli() * 1000}
	if !t.ShiftedFrom.IsZero() {
		run.ShiftedFrom = t.ShiftedFrom.Unix()
	}
	if t.Attempt < t.MaxAttempts {
		run.Payload = t.Payload
	}
	if i := s.runIndex(id); i >= 0 {
		s.More.Runs[i] = run
	} else {
		s.more().Runs = append(s.more().Runs, run)
	}
}

func (s *State) missed(id ID, m *schemas.Missed) {
	if !s.pass(id.Last()) {
		return
	}
	if m.BlocksDeletion {
		s.more().Unserved = append(s.more().Unserved, id.At)
	}
	times := Times{Len: 1, First: id.At}
	if m.CatchUps > 1 {
		times = s.Extra().Staged
	}
	if s.More != nil {
		s.More.Staged = Times{}
	}
	if m.CatchUps > 0 && m.CatchUps == times.Len {
		plan := Plan{ID: id.Last(), Times: times, Policy: m.Policy, Noticed: m.NoticedAt.UnixMilli() * 1000}
		s.more().Plans = append(s.more().Plans, plan)
	}
}

func (s *State) cancelled(id ID, c *schemas.Cancel) {
	if c.Reason == schemas.ReasonTimeout {
		s.ended(id, schemas.RunFailed, TimeoutError, c.RetryAt)
	} else {
		s.ended(id, schemas.RunCancelled, "", schemas.Stamp{})
	}
}

// ended closes a run or, given retryAt, makes it wait for its next attempt.
func (s *State) ended(id ID, status schemas.RunStatus, text string, retryAt schemas.Stamp) {
	i := s.runIndex(id)
	if i < 0 {
		return
	}
	m := s.More
	if m.LastResult = status; status == schemas.RunFailed {
		m.LastError = text
	}
	if !retryAt.IsZero() {
		run := *m.Runs[i]
		run.Waiting, run.Until = true, retryAt.UnixMilli()*1000
		m.Runs[i] = &run
		return
	}
	if status == schemas.RunFailed {
		m.Failures++
	}
	m.Runs = slices.Delete(m.Runs, i, i+1)
}

func (s *State) noted(id ID, n *Note) {
	switch n.Op {
	case OpStage:
		s.more().Staged = n.Times
	case OpBackfill:
		s.ask(n.Change)
		if n.Times.Len > 0 {
			s.more().Plans = append(s.more().Plans, Plan{ID: id, Times: n.Times})
		}
	case OpQueue:
		s.settle(id, false, n.At.UnixMilli()*1000)
		s.more().Queue = append(s.more().Queue, Order{ID: id, ShiftedFrom: n.ShiftedFrom, Missed: n.Missed, Payload: n.Payload})
	case OpResult:
		s.ended(id, n.Status, n.Error, n.RetryAt)
	case OpStopped:
		s.more().Stopped = id.Tag
	}
}
