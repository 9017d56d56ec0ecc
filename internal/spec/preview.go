package spec

import (
	"cmp"
	"time"

	"github.com/belfry/belfry/internal/timing"
	"github.com/belfry/belfry/schemas"
)

// MaxPreview limits the occurrences that a preview lists.
const MaxPreview = 1000

// Preview judges a schedule as a put would, and lists its occurrences. One
// that has ended can still be looked at with an earlier After.
func Preview(req schemas.PreviewRequest, env Env) (schemas.PreviewReply, error) {
	var none schemas.PreviewReply
	count := cmp.Or(req.Count, 5)
	if err := checkRange("count", count, 1, MaxPreview); err != nil {
		return none, err
	}
	d, err := normalise(req.Schedule, env)
	if err != nil {
		return none, err
	}
	after, judgedFrom := env.Now, env.Now
	if req.After != "" {
		if after, err = ParseTime("after", req.After, d.loc, false); err != nil {
			return none, err
		}
		if after.Before(judgedFrom) {
			judgedFrom = after
		}
	}
	saved, err := d.judge(nil, env, judgedFrom)
	if err != nil {
		return none, err
	}
	t, err := compileTiming(&saved.Value, env.Shared)
	if err != nil {
		return none, err
	}
	notes := t.Notes(after.Unix())
	if raised := RaisedNote(req.Schedule.Timing, env); raised != "" {
		notes = append(notes, raised)
	}
	if at, once := t.Once(); once && at <= env.Now.Unix() {
		notes = append(notes, "The time is not ahead, so it fires as soon as it is saved.")
	}
	return schemas.PreviewReply{Summary: t.Summary(), Next: Upcoming(t, after, count), Notes: notes, Schedule: saved.Value}, nil
}

// Upcoming returns up to n occurrences strictly after a time, in the timing's
// zone. It is never nil.
func Upcoming(t timing.Timing, after time.Time, n int) []time.Time {
	next := make([]time.Time, 0, n)
	for at := after.Unix(); len(next) < n; {
		o, ok := t.Next(at)
		if !ok {
			break
		}
		at = o.At
		next = append(next, time.Unix(at, 0).In(t.Location()))
	}
	return next
}
