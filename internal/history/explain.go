package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

// skew is how far an owner's clock may be from the stream's.
const skew = 5 * time.Second

// facts is all that is known of one second. Deciding from it is pure.
type facts struct {
	name string
	zone *time.Location
	at   int64
	now  int64

	line progress.Timeline
	// due is nil unless a kept revision has an occurrence then.
	due *progress.Due
	// firstCreated is when the oldest schedule of that name with an event was created.
	firstCreated int64
	// keptSince and partial are the reader's.
	keptSince int64
	partial   bool
	// passed means that a later occurrence has fired.
	passed bool

	// Each of these is nil if there is none.
	queued, skipped, span *event
	// backfill is the note of one that is yet to send this occurrence.
	backfill *event
	// run holds the trigger that was sent for it, then its results, cancels and retries.
	run []*event
}

// Explain says what happened, or will happen, at the time that text names.
func (o Of) Explain(ctx context.Context, text string, now time.Time) (schemas.ExplainReply, error) {
	r, err := o.open(ctx)
	if err != nil {
		return schemas.ExplainReply{}, unavailable(err)
	}
	f := facts{name: o.Name, now: now.UnixMicro(), keptSince: r.keptSince, firstCreated: now.UnixMicro(), zone: time.UTC}
	// Of a deleted schedule's zone only the offset in its records is left.
	for _, s := range slices.Backward(r.subjects()) {
		if s.first != nil && s.first.id.Created != 0 {
			f.firstCreated, f.zone = min(f.firstCreated, s.first.id.Created), cmp.Or(s.last.ScheduledFor, s.last.At.Time).Location()
		}
	}
	if o.Def != nil {
		f.zone = o.Def.Timing.Location()
	}
	at, err := spec.ParseTime("at", text, f.zone, false)
	if err != nil {
		return schemas.ExplainReply{}, err
	}
	if f.line = r.lineSince(at.Unix() * 1e6); r.err != nil {
		return schemas.ExplainReply{}, unavailable(r.err)
	}
	f.at = undelayed(f.line, at.Unix())
	f.due = dueAt(f.line, f.at)
	r.gather(&f)
	f.partial = r.partial
	return f.decide(), unavailable(r.err)
}

// gather finds the records of the occurrence.
func (r *reader) gather(f *facts) {
	o := occurrence{f.at, f.at * 1e6}
	if f.due != nil {
		o.began = f.due.Began
	}
	since := time.UnixMicro(o.began).Add(-skew)
	var trigger *event
	if f.due != nil || f.ruling() == nil {
		trigger = r.settled(f, o, since)
	}
	if trigger == nil {
		if first := r.asked.since(since); first != nil {
			trigger, f.backfill = r.sentOnRequest(first.seq-1, f.at, 0)
		}
	}
	if trigger == nil && f.due == nil && f.span == nil && f.skipped == nil {
		trigger = r.stray(o, since)
	}
	if f.span != nil {
		r.markServed(f.span)
	}
	if trigger != nil {
		f.run = r.follow(trigger)
	}
}

// settled finds how the clock's occurrence was settled, and returns its trigger.
func (r *reader) settled(f *facts, o occurrence, since time.Time) *event {
	next, fired := r.live.search(r.live.since(since), o.place)
	if fired {
		if next.Attempt > 0 {
			f.queued = r.queueNote(o, since, next.seq)
		}
		return next
	}
	f.passed = next != nil
	if f.skipped = r.skip(o, r.skipped.since(since), false); f.skipped != nil {
		return nil
	}
	if span, _ := r.missed.search(r.missed.since(since), o.place); span != nil && span.From.Unix() <= o.at && o.at <= span.id.At {
		if f.span = span; *span.CatchUps == 0 {
			return nil
		}
		trigger := r.sentBy(span, o)
		if trigger == nil && (f.due == nil || planned(f.line, span, o.at)) {
			f.skipped = r.skip(o, r.skipped.from(span.seq), true)
		}
		return trigger
	}
	if o.began < r.keptSince {
		// The missed record may have aged out before its catch-up.
		if trigger := r.catchUp.find(r.catchUp.first, o.place); trigger != nil {
			return trigger
		}
	}
	if f.queued = r.queueNote(o, since, cmp.Or(next, &event{seq: r.head + 1}).seq); f.queued != nil {
		// A pause drops the queue after later occurrences may have been skipped.
		f.skipped = r.skipped.find(r.skipped.from(f.queued.seq), func(e *event) (int, bool) {
			sign, ok := o.place(e)
			return sign, ok && e.Reason == schemas.ReasonPaused
		})
	}
	return nil
}

// skip finds the record of an occurrence that was withheld in one lane.
func (r *reader) skip(o occurrence, from *event, catchUp bool) *event {
	return r.skipped.find(from, func(e *event) (int, bool) {
		sign, ok := o.place(e)
		return sign, ok && *e.CatchUp == catchUp && e.Reason != schemas.ReasonPaused
	})
}

// queueNote finds the note, below a sequence, that made an occurrence wait for a place.
func (r *reader) queueNote(o occurrence, since time.Time, below uint64) *event {
	return r.notes.find(r.notes.since(since), func(e *event) (int, bool) {
		if e.seq >= below {
			return 1, true
		}
		sign, ok := o.place(e)
		return sign, ok && e.op == progress.OpQueue
	})
}

// stray finds a trigger at a second that is no occurrence: a manual or start
// one, or one of a revision that had been replaced a moment before.
func (r *reader) stray(o occurrence, since time.Time) *event {
	if r.live.last != nil && since.After(r.live.first.At.Time) && since.Before(r.live.last.At.Time) {
		r.live.locate()
	}
	for e := range r.live.scan(r.live.since(since)) {
		if e.Kind != "" && e.id.At == o.at && e.Attempt <= 1 {
			return e
		}
		if e.At.Sub(since) > 2*skew {
			break
		}
	}
	return nil
}
