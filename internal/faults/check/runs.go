package check

import (
	"maps"
	"time"

	"github.com/belfry/belfry/schemas"
)

const (
	// crossing is how close to a deadline, a retry or a due time a result may be stored and
	// still cross with the owner's own message.
	crossing = 250 * time.Millisecond
	// remembered is how long a closed run is kept, to judge what comes after it.
	remembered = 2 * time.Minute
	// rounding allows for times that are written to the millisecond.
	rounding = 2 * time.Millisecond
)

// run is a tracked run as the stream shows it. A result is in the stream before
// the owner acts on it, so a run that is open here is open for the owner too.
type run struct {
	life, attempt    int
	at               int64
	opened, deadline time.Time
	// answered is when the present attempt's result was stored, and failed is
	// when the attempt failed, which starts the wait for a retry.
	answered, failed time.Time
	// closed is when the run ended, and succeeded when its first ok was stored.
	closed, succeeded time.Time
	cancelled         bool
}

func (a *account) close(r *run, at time.Time) {
	if r.closed.IsZero() {
		r.closed, a.lastClosed = at, at
	}
}

func (a *account) failAttempt(r *run, at, stored time.Time) {
	if r.failed.IsZero() || at.Before(r.failed) {
		r.failed = at
	}
	if r.attempt > a.Run.MaxRetries {
		a.close(r, stored)
	}
}

// open counts the open runs of the lives that match.
func (a *account) open(match func(life int) bool) (n int) {
	for _, r := range a.runs {
		if r.closed.IsZero() && match(r.life) {
			n++
		}
	}
	return n
}

// attempt follows a tracked trigger, and returns true if it starts a run.
func (a *account) attempt(e Event, t *schemas.Trigger, life int) bool {
	at, r := t.ScheduledFor.Unix(), a.runs[t.ID]
	if r != nil && t.Attempt <= r.attempt {
		a.fail(AttemptTwice, at, "stored at %s: %s", Clock(e.Stored), e.Body)
		return false
	}
	if t.Attempt > 1 {
		a.retry(e, t, r)
		return false
	}
	a.tally(&a.c.report.Runs, at, 1)
	maps.DeleteFunc(a.runs, func(_ string, r *run) bool { return !r.closed.IsZero() && e.Stored.Sub(r.closed) > remembered })
	if n := a.open(func(l int) bool { return l == life }); n >= a.Run.MaxConcurrent && a.Run.Overlap != schemas.OverlapAllow {
		a.fail(TooManyOpen, at, "%d were open at %s: %s", n, Clock(e.Stored), e.Body)
	}
	a.runs[t.ID] = &run{life: life, attempt: 1, at: at, opened: e.Stored, deadline: t.Deadline.Time}
	return true
}

func (a *account) retry(e Event, t *schemas.Trigger, r *run) {
	at := t.ScheduledFor.Unix()
	a.tally(&a.c.report.Retries, at, 1)
	if r == nil || r.cancelled || r.failed.IsZero() || t.Attempt != r.attempt+1 || r.attempt > a.Run.MaxRetries || at != r.at {
		a.fail(WrongRecord, at, "no retry was due at %s: %s", Clock(e.Stored), e.Body)
	} else if due := r.failed.Add(a.Run.Backoff << (r.attempt - 1)); e.Stored.Add(rounding).Before(due) {
		a.fail(Early, at, "a retry due at %s was stored at %s: %s", Clock(due), Clock(e.Stored), e.Body)
	} else if inTime(r.succeeded, due) {
		a.fail(ResultLost, at, "an ok was stored at %s, yet a retry due at %s came: %s", Clock(r.succeeded), Clock(due), e.Body)
	}
	if r != nil {
		r.attempt, r.deadline, r.answered, r.failed = t.Attempt, t.Deadline.Time, time.Time{}, time.Time{}
	}
}

// inTime reports whether a result was stored clearly before the owner was due to act without it.
func inTime(stored, due time.Time) bool { return !stored.IsZero() && stored.Add(crossing).Before(due) }

func (a *account) result(e Event, result *schemas.Result) {
	r := a.runs[result.ID]
	if r == nil || !r.closed.IsZero() || result.Attempt > r.attempt {
		return
	}
	if result.Status == schemas.RunOK {
		r.succeeded = e.Stored
		a.close(r, e.Stored)
		return
	}
	if result.Attempt < r.attempt || !r.failed.IsZero() {
		return
	}
	r.answered = e.Stored
	if result.Status == schemas.RunFailed {
		a.failAttempt(r, e.Stored, e.Stored)
	} else {
		a.close(r, e.Stored)
	}
}

func (a *account) cancel(e Event, c *schemas.Cancel) {
	r := a.runs[c.ID]
	if r == nil {
		a.fail(WrongRecord, e.Stored.Unix(), "no run is open for %s", e.Body)
		return
	}
	if c.Reason != schemas.ReasonTimeout {
		r.cancelled = true
		a.close(r, e.Stored)
		return
	}
	a.tally(&a.c.report.Timeouts, r.at, 1)
	switch {
	case c.Attempt != r.attempt || r.cancelled:
		a.fail(WrongRecord, r.at, "that attempt is not running at %s: %s", Clock(e.Stored), e.Body)
	case e.Stored.Add(rounding).Before(r.deadline):
		a.fail(Early, r.at, "the deadline is %s, yet at %s: %s", Clock(r.deadline), Clock(e.Stored), e.Body)
	case inTime(r.answered, r.deadline) || inTime(r.succeeded, r.deadline):
		a.fail(ResultLost, r.at, "a result was stored before the deadline, %s, yet at %s: %s", Clock(r.deadline), Clock(e.Stored), e.Body)
	case r.succeeded.IsZero():
		// A "skipped" that crossed with the time-out came too late to close the run.
		r.closed = time.Time{}
	}
	a.failAttempt(r, r.deadline, e.Stored)
}

// maySkip reports whether anything could have made Belfry withhold a live trigger.
func (a *account) maySkip(s *schemas.Skipped, stored time.Time) bool {
	switch {
	case a.Run == nil:
		return false
	case s.Reason == schemas.ReasonEdited:
		return a.Changes.deletedBetween(s.ScheduledFor, stored)
	case a.Run.Overlap == schemas.OverlapAllow:
		return false
	}
	return s.Reason != schemas.ReasonOverlap || a.open(func(int) bool { return true }) > 0 || s.ScheduledFor.Sub(a.lastClosed) < crossing
}

func (a *account) findOpenRuns() {
	for id, r := range a.runs {
		if !r.closed.IsZero() || r.opened.After(a.c.ledger.Horizon) || a.Changes.deleted(r.life) || a.Changes.Last().Paused {
			continue
		}
		if r.failed.IsZero() {
			a.fail(RetryForgotten, r.at, "attempt %d of %s had no result and was never timed out", r.attempt, id)
		} else {
			a.fail(RetryForgotten, r.at, "attempt %d of %s failed at %s, and no other came", r.attempt, id, Clock(r.failed))
		}
	}
}
