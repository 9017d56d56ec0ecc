package progress

import (
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/timing"
	"github.com/belfry/belfry/schemas"
)

// Turn is one schedule in the hands of its owner. Each method that writes adds
// a record to the batch and applies it to the state at once; the owner undoes
// that if the batch is not stored.
type Turn struct {
	*State
	Line Timeline
	// Def is the latest revision.
	Def   *catalog.Def
	Now   int64
	Batch *Batch
	// Changing is called before each change of State.
	Changing func()
	// Memo outlasts the turn.
	Memo timing.Memo
}

// Next returns the oldest occurrence that is not settled.
func (t *Turn) Next() (Due, bool) { return t.Line.Next(t.State, &t.Memo) }

// Span returns the oldest span that is due by that instant.
func (t *Turn) Span(by int64) (Span, bool) { return t.Line.Span(t.State, by, &t.Memo) }

// Attempt is what a trigger of a tracked run adds. Its zero value is untracked.
type Attempt struct {
	Number, Max int
	Timeout     time.Duration
}

// Fire writes a trigger, with the zone and payload of the revision d.
func (t *Turn) Fire(d *catalog.Def, o Order, a Attempt) {
	trigger := schemas.Trigger{
		Schedule: d.Name, Source: o.ID.Source(), CatchUp: o.CatchUp, Missed: o.Missed, Payload: o.Payload,
		FiredAt: stamp(d, t.Now), ScheduledFor: second(d, o.ID.At),
	}
	if o.Payload == nil && a.Number <= 1 {
		trigger.Payload = d.Payload()
	}
	if o.ShiftedFrom != 0 {
		trigger.ShiftedFrom = second(d, o.ShiftedFrom)
	}
	if a.Number > 0 {
		trigger.Attempt, trigger.Deadline = a.Number, stamp(d, t.Now+a.Timeout.Microseconds())
		trigger.ReportTo = t.Batch.Namespace.Subject(schemas.TopicResult, d.Name)
		if a.Max > 1 {
			trigger.MaxAttempts = a.Max
		}
	}
	if o.Missed != "" && a.Number <= 1 {
		t.Note(o.ID, Note{Op: OpServe})
	}
	t.Batch.addTrigger(o.ID, &trigger)
	t.apply(Record{ID: o.ID, Trigger: &trigger})
}

// Skip writes that a trigger was withheld.
func (t *Turn) Skip(d *catalog.Def, o Order, reason schemas.Reason) {
	body := &schemas.Skipped{
		ID: o.ID.Text(d.Name), Schedule: d.Name, Status: "skipped", Source: o.ID.Source(),
		ScheduledFor: second(d, o.ID.At), CatchUp: o.CatchUp, SkippedAt: stamp(d, t.Now), Reason: reason,
	}
	t.Batch.Skipped = append(t.Batch.Skipped, reason)
	t.write(schemas.TopicSkipped, body, Record{ID: o.ID, Skipped: body})
}

// Miss writes a span's record, with the catch-ups that are planned for it.
func (t *Turn) Miss(span Span, noticed int64, catchUps []int64, reason schemas.Reason) {
	d, id := span.First.Def, span.ID()
	if d.Created == t.Def.Created {
		d = t.Def
	}
	if len(catchUps) > 1 {
		t.Note(id, Note{Op: OpStage, Times: Pack(catchUps)})
	}
	body := t.Batch.addMissed(id, schemas.Missed{
		Schedule: d.Name, Status: "missed",
		From: second(d, span.First.At), To: second(d, span.To), Count: span.Count, NoticedAt: stamp(d, noticed),
		CatchUps: len(catchUps), Reason: reason, Policy: d.Options.Policy, BlocksDeletion: t.Def.Options.DeleteWhenFinished,
	})
	t.apply(Record{ID: id, Missed: body})
}

// Cancel writes that a run's attempt must stop. retryAt is 0 if the run is over.
func (t *Turn) Cancel(run *Run, reason schemas.Reason, retryAt int64) {
	body := &schemas.Cancel{
		ID: run.ID.Text(t.Def.Name), Schedule: t.Def.Name, Attempt: run.Attempt, Reason: reason,
		CancelledAt: t.Stamp(t.Now), RetryAt: t.Stamp(retryAt),
	}
	t.write(schemas.TopicCancel, body, Record{ID: run.ID, Cancel: body})
}

// Note writes a record of Belfry's own. It fills in ID and At.
func (t *Turn) Note(id ID, n Note) {
	n.ID, n.At = id.Text(t.Def.Name), t.Stamp(t.Now)
	topic := TopicNote
	if n.Op == OpBackfill || n.Op == OpServe {
		topic = TopicAsked
	}
	t.write(topic, &n, Record{ID: id, Note: &n})
}

// Stamp returns an instant in the schedule's zone, or the zero Stamp for 0.
func (t *Turn) Stamp(at int64) schemas.Stamp {
	if at == 0 {
		return schemas.Stamp{}
	}
	return stamp(t.Def, at)
}

func (t *Turn) write(topic schemas.Topic, body any, r Record) {
	t.Batch.add(topic, t.Def.Name, body)
	t.apply(r)
}

func (t *Turn) apply(r Record) {
	t.Changing()
	r.Apply(t.State, t.Def.Created)
}

func stamp(d *catalog.Def, at int64) schemas.Stamp {
	return schemas.Stamp{Time: time.UnixMicro(at).In(d.Timing.Location())}
}

func second(d *catalog.Def, at int64) time.Time { return time.Unix(at, 0).In(d.Timing.Location()) }
