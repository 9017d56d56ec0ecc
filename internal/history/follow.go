package history

import "time"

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
	ends := func(e *event) bool { return e.id == after.id && e.Kind != "" && e.seq > after.seq }
	note := r.notes.from(after.seq + 1)
	if note != nil && ends(note) && note.At.Add(skew).Before(by) {
		return note // no cancel came before it, and the next may be far off
	}
	cancel := r.cancel.from(after.seq + 1)
	for n := 0; ; n++ {
		if n == longestScan {
			note, cancel = r.notes.since(by.Add(-skew)), r.cancel.since(by.Add(-skew))
		}
		e := note
		if note == nil || cancel != nil && cancel.seq < note.seq {
			e = cancel
		}
		switch {
		case e == nil || n == 2*longestScan:
			r.partial = r.partial || n >= longestScan
			return nil
		case ends(e):
			return e
		case e == note:
			note = r.notes.from(e.seq + 1)
		default:
			cancel = r.cancel.from(e.seq + 1)
		}
	}
}

// retry returns the attempt that follows a failure.
func (r *reader) retry(lane *subject, failure *event) *event {
	for e := range lane.scan(lane.since(failure.RetryAt.Add(-skew))) {
		if e.id == failure.id && e.Attempt > failure.Attempt {
			return e
		}
		if e.FiredAt.After(failure.RetryAt.Time) && e.Attempt <= 1 {
			break // retries that are due go before any new trigger
		}
	}
	return nil
}
