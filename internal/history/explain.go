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
		return schemas.ExplainReply{}, err
	}
	f := facts{name: o.Name, now: now.UnixMicro(), keptSince: r.keptSince, firstCreated: now.UnixMicro(), zone: time.UTC}
	for _, s := range slices.Backward(r.subjects()) {
		if s.first != nil && s.first.id.Created != 0 {
			f.firstCreated, f.zone = min(f.firstCreated, s.first.id.Created), s.last.At.Location()
		}
	}
	if o.Def != nil {
		f.zone, f.line = o.Def.Timing.Location(), progress.Timeline{o.Def}
	}
	at, err := spec.ParseTime("at", text, f.zone, false)
	if err != nil {
		return schemas.ExplainReply{}, err
	}
	if f.at = at.Unix(); o.Def == nil || f.at*1e6-o.Def.Jitter() < o.Def.From {
		if f.line, err = o.timeline(ctx); err != nil {
			return schemas.ExplainReply{}, err
		}
	}
	f.at = undelayed(f.line, f.at)
	f.due = dueAt(f.line, f.at)
	r.gather(&f)
	f.partial = r.partial
	return f.decide(), r.err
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
	} else {
		trigger = r.stray(o, since)
	}
	if trigger == nil && f.due != nil && f.span != nil {
		trigger, f.backfill = r.sentOnRequest(f.span.seq, f.at, 0)
	} else if trigger == nil && f.at*1e6 <= f.now {
		trigger, f.backfill = r.sentOnRequest(0, f.at, 0)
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

// follow returns a trigger and what became of its run. Each step says when the
// next is due, so only results have to be looked for one by one.
func (r *reader) follow(trigger *event) []*event {
	run, lane := []*event{trigger}, &r.live
	if *trigger.CatchUp {
		lane = &r.catchUp
	}
	for attempt := trigger; attempt != nil && attempt.Attempt > 0; {
		end := r.ending(attempt, attempt.deadline)
		if end == nil {
			break
		}
		if run = append(run, end); end.RetryAt.IsZero() {
			break
		}
		if attempt = r.retry(lane, end); attempt != nil {
			run = append(run, attempt)
		} else if late := r.ending(end, end.RetryAt.Time); late != nil {
			run = append(run, late)
		}
	}
	return run
}

// ending returns the first result or cancel of a run after one of its events.
// One is expected by a certain time, unless Belfry is down then.
func (r *reader) ending(after *event, by time.Time) *event {
	note, cancel := r.notes.from(after.seq+1), r.cancel.from(after.seq+1)
	for n := 0; note != nil || cancel != nil; n++ {
		if n == longestScan {
			note, cancel = r.notes.since(by.Add(-skew)), r.cancel.since(by.Add(-skew))
		}
		s, e := &r.notes, &note
		if note == nil || cancel != nil && cancel.seq < note.seq {
			s, e = &r.cancel, &cancel
		}
		switch {
		case *e == nil:
			r.partial = true
			return nil
		case (*e).id == after.id && (*e).Kind != "" && (*e).seq > after.seq:
			return *e
		case n == 2*longestScan:
			r.partial = true
			return nil
		}
		*e = s.from((*e).seq + 1)
	}
	return nil
}

// retry returns the attempt that follows a failure.
func (r *reader) retry(lane *subject, failure *event) *event {
	for e := range lane.scan(lane.since(failure.RetryAt.Add(-skew))) {
		if e.id == failure.id && e.Attempt > failure.Attempt {
			return e
		}
		if e.FiredAt.Sub(failure.RetryAt.Time) > 0 && e.Attempt <= 1 && e.Kind != "" {
			break // retries that are due go before any new trigger
		}
	}
	return nil
}
