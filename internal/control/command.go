package control

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/belfry/belfry/emitter"
	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/runs"
	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

// mostBacklog is how many triggers one schedule may have planned for a backfill to be taken.
const mostBacklog = 10 * schemas.MaxBackfill

var errUnheard = errors.New("this schedule's results are still being read")

// Command is a run or a backfill, checked and ready for the schedule's owner.
type Command struct {
	Name string `json:"name"`
	// Revision is the one that it was checked against.
	Revision uint64 `json:"revision"`
	// Asked is the instant at which it was sent.
	Asked int64 `json:"asked"`
	// Change is its place in the queue, if it was queued.
	Change catalog.Position `json:"change,omitzero"`
	Order  progress.Order   `json:"order"`
	// Times is a backfill's occurrences.
	Times progress.Times `json:"times,omitzero"`
}

// Command checks a run or a backfill. at is zero unless it was queued.
func (r Rules) Command(c Change, at catalog.Position, head catalog.Entry) (Command, error) {
	if head.Deleted {
		return Command{}, NotFound(head.Key)
	}
	d, err := catalog.Compile(head, r.Catalog)
	if err != nil {
		return Command{}, err
	}
	id := progress.ID{At: c.At.Unix(), Created: d.Created, Origin: progress.FromManual, Tag: rand.Int64()}
	cmd := Command{Name: c.Name, Revision: head.Revision, Asked: c.At.UnixMicro(), Change: at, Order: progress.Order{ID: id}}
	if c.Verb == schemas.VerbBackfill {
		cmd.Order.ID.Origin = progress.FromBackfill
		cmd.Times, err = backfillTimes(c, d)
		return cmd, err
	}
	if at.Seq != 0 {
		cmd.Order.ID.Origin, cmd.Order.ID.Tag, cmd.Order.ID.Seq = progress.FromChange, at.Time, int64(at.Seq)
	}
	var req schemas.RunRequest
	if err := spec.Decode(c.Body, &req); err != nil {
		return cmd, err
	}
	if req.Missed != "" {
		span, ok := progress.ParseID(c.Name, req.Missed)
		if !ok || span.Origin != progress.FromSpan || span.Created != d.Created {
			return cmd, noSuchSpan(c.Name, req.Missed)
		}
		cmd.Order.Missed, cmd.Order.ID.At = req.Missed, span.At
	}
	if req.Payload != nil {
		cmd.Order.Payload, err = spec.CheckPayload("payload", req.Payload)
	}
	return cmd, err
}

func noSuchSpan(name, id string) error {
	return schemas.CodeNotFound.Errorf("missed", "missed: %s is not the id of a missed record of %s; history lists them", schemas.Quote(id), name)
}

// backfillTimes lists the occurrences of the present timing in the range, as far as they have come.
func backfillTimes(c Change, d *catalog.Def) (progress.Times, error) {
	var req schemas.BackfillRequest
	if err := spec.Decode(c.Body, &req); err != nil {
		return progress.Times{}, err
	}
	from, err := spec.ParseTime("from", req.From, d.Timing.Location(), false)
	if err != nil {
		return progress.Times{}, err
	}
	to, err := spec.ParseTime("to", req.To, d.Timing.Location(), true)
	switch {
	case err != nil:
		return progress.Times{}, err
	case to.Before(from):
		return progress.Times{}, schemas.Invalid("to", req.To, "it is before from, "+from.Format(time.RFC3339))
	case from.After(c.At):
		return progress.Times{}, schemas.Invalid("from", req.From, "it is still ahead, and no trigger is sent early")
	}
	after, through := from.Add(-time.Nanosecond).Unix(), min(to.Unix(), c.At.Unix())
	occurrences := d.Timing.Last(after, through, schemas.MaxBackfill+1)
	if len(occurrences) > schemas.MaxBackfill {
		return progress.Times{}, schemas.CodeTooLarge.Errorf("to", "to: the range from %s to %s holds more than %d occurrences, the most for one backfill: split it",
			schemas.Quote(req.From), schemas.Quote(req.To), schemas.MaxBackfill)
	}
	times := make([]int64, len(occurrences))
	for i, o := range occurrences {
		times[i] = o.At
	}
	return progress.Pack(times), nil
}

// Carry does the command on its schedule's shard. A queued one is done once,
// however often it is brought.
func (cmd Command) Carry(s *emitter.Shard, now int64) error {
	t, id := s.Visit(cmd.Name, now), cmd.Order.ID
	switch {
	case t == nil || t.Def.Created != id.Created:
		return NotFound(catalog.Key(cmd.Name))
	case cmd.Change.Seq != 0 && t.Extra().Asked.Covers(cmd.Change):
	case id.Origin == progress.FromBackfill:
		if waiting := t.Backlog(); waiting+cmd.Times.Len > mostBacklog {
			return schemas.CodeTooLarge.Errorf("to", "%d triggers of this schedule are waiting already, and %d is the most: try again when they have been sent", waiting, mostBacklog)
		}
		t.Note(id, progress.Note{Op: progress.OpBackfill, Times: cmd.Times, Change: cmd.Change})
	case cmd.Order.Missed != "" && id.At > t.Cursor:
		return noSuchSpan(cmd.Name, cmd.Order.Missed)
	case !s.MayAdmit(t, cmd.Asked):
		s.Deaf = true
		return errUnheard
	case runs.WouldSkip(t) != "":
		return schemas.CodeConflict.Errorf("", "the run would be skipped (%s): %d open and %d queued; wait for a result, or pause with cancel", runs.WouldSkip(t), len(t.More.Runs), len(t.More.Queue))
	default:
		runs.Admit(t, t.Def, cmd.Order)
	}
	return nil
}
