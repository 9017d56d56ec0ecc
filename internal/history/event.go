package history

import (
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
)

// largestEntry is well above any that Belfry's own records make.
const largestEntry = 16 << 10

// event is a message without its payload. Kind is empty if history does not
// show it, and id is zero if it is no record of an owner's.
type event struct {
	schemas.Entry
	seq uint64
	id  progress.ID
	// size is what the entry takes of a page.
	size int

	deadline time.Time   // of an attempt
	op       progress.Op // of a note
	times    progress.Times
}

// decode reads a message. zone is for those that carry no time of the schedule's.
func decode(topic schemas.Topic, name string, m stream.Message, zone *time.Location) *event {
	blank := event{seq: m.Seq, Entry: schemas.Entry{At: schemas.Stamp{Time: m.Time}}}
	e := blank
	var rejected schemas.Rejected
	if r, ok := progress.Decode(topic, name, m.Body, m.Time); ok {
		zone = e.fill(r).Location()
	} else if topic == schemas.TopicRejected && jsonv2.Unmarshal(m.Body, &rejected) == nil && rejected.Error != nil {
		e.Entry = schemas.Entry{Kind: schemas.KindRejected, ID: rejected.ID, Error: rejected.Error.Message}
	}
	e.At.Time = m.Time.In(zone)
	if e.Kind == "" {
		return &e
	}
	encoded, err := schemas.Marshal(e.Entry)
	if e.size = len(encoded) + len(","); err != nil || e.size > largestEntry {
		return &blank
	}
	return &e
}

// fill copies a record, and returns when its owner wrote it.
func (e *event) fill(r progress.Record) schemas.Stamp {
	e.id = r.ID
	switch t, m, s, c, n := r.Trigger, r.Missed, r.Skipped, r.Cancel, r.Note; {
	case t != nil:
		e.Entry = schemas.Entry{
			Kind: schemas.KindTrigger, ID: t.ID, Source: t.Source, ScheduledFor: t.ScheduledFor, FiredAt: t.FiredAt,
			CatchUp: new(t.CatchUp), ShiftedFrom: t.ShiftedFrom, Missed: t.Missed, Attempt: t.Attempt,
		}
		e.deadline = t.Deadline.Time
		return t.FiredAt
	case m != nil:
		e.Entry = schemas.Entry{
			Kind: schemas.KindMissed, ID: m.ID, From: m.From, To: m.To, Count: m.Count,
			CatchUps: new(m.CatchUps), Served: new(false), Reason: m.Reason,
		}
		return m.NoticedAt
	case s != nil:
		e.Entry = schemas.Entry{Kind: schemas.KindSkipped, ID: s.ID, Source: s.Source, ScheduledFor: s.ScheduledFor, CatchUp: new(s.CatchUp), Reason: s.Reason}
		return s.SkippedAt
	case c != nil:
		e.Entry = schemas.Entry{Kind: schemas.KindCancel, ID: c.ID, Attempt: c.Attempt, Reason: c.Reason, RetryAt: c.RetryAt}
		return c.CancelledAt
	default:
		if e.op, e.times = n.Op, n.Times; n.Op == progress.OpResult {
			e.Entry = schemas.Entry{Kind: schemas.KindResult, ID: n.ID, Attempt: n.Attempt, Status: n.Status, Error: n.Error, RetryAt: n.RetryAt}
		}
		return n.At
	}
}

// ofClock reports whether e is the first word on an occurrence or a span.
func (e *event) ofClock() bool {
	return e.id.Created != 0 && e.id.Source() == schemas.SourceCron && e.Attempt <= 1 && e.Kind != schemas.KindResult
}

// began is when the clock reached e's occurrence: for an `at` that had passed, its save.
func (e *event) began() int64 { return max(e.id.At*1e6, e.id.Tag) }

// plans reports whether e is the note of a backfill that includes the occurrence.
func (e *event) plans(at int64) bool {
	times := e.times
	for n := 0; times.Len > 0 && times.First < at && n < schemas.MaxBackfill; n++ {
		times.Pop()
	}
	return e.op == progress.OpBackfill && times.Len > 0 && times.First == at
}
