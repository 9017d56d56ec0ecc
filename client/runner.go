package client

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/goccy/go-json"
	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/schemas"
)

// settleTime is the least time for which a result or an acknowledgement is
// tried again. A result is also tried until its attempt's deadline.
const settleTime = 10 * time.Minute

// runner takes a message from delivery to acknowledgement.
type runner struct {
	*Subscriber
	attempts *attempts
	cancels  *cancelFeed
}

// handle returns when the message is settled. ctx ends when the drain is over.
func (r runner) handle(ctx context.Context, msg *nats.Msg) {
	t, err := decodeTrigger(r.c.ns, msg)
	if err != nil {
		r.log.Warn("dropped a message that is not a trigger", "subject", msg.Subject, "error", err)
		_ = msg.Term()
		return
	}
	runCtx, attempt := ctx, running{msg: msg}
	if t.ReportTo != "" {
		runCtx, attempt.stop = context.WithCancelCause(ctx)
		defer attempt.stop(nil)
	}
	key := attemptKey{t.Schedule, t.ID, t.Attempt}
	if !r.attempts.begin(key, attempt) {
		return // a redelivery, which the run in progress will acknowledge
	}
	defer r.attempts.end(key)

	result, stopped := r.attempt(runCtx, t)
	switch {
	case errors.Is(stopped, ErrShutdown):
		_ = msg.Nak()
		return
	case stopped != nil: // Belfry has closed the attempt, or is about to
		r.log.Warn("run stopped", "id", t.ID, "attempt", t.Attempt, "cause", stopped)
	case t.ReportTo != "":
		if !r.report(ctx, t, result) {
			return
		}
	}
	if msg.Ack() != nil {
		r.retry(ctx, "acknowledge", t, func() error { return msg.Ack() })
	}
}

// attempt runs the handler, unless the run is over already. It returns the
// result, or else what stopped the run before it could succeed.
func (r runner) attempt(ctx context.Context, t schemas.Trigger) (result schemas.Result, stopped error) {
	if t.ReportTo != "" {
		if !t.Deadline.IsZero() {
			var release context.CancelFunc
			ctx, release = context.WithDeadline(ctx, t.Deadline.Time)
			defer release()
		}
		r.cancels.catchUp(ctx)
	}
	if ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	result = schemas.Result{ID: t.ID, Attempt: t.Attempt, Status: schemas.RunOK}
	switch err := r.call(ctx, t); {
	case err == nil:
	case errors.Is(err, ErrSkip):
		result.Status = schemas.RunSkipped
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	default:
		result.Status, result.Error = schemas.RunFailed, cut(err.Error())
		r.log.Error("run failed", "id", t.ID, "attempt", t.Attempt, "error", result.Error)
	}
	return result, nil
}

func (r runner) call(ctx context.Context, t schemas.Trigger) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n\n%s", cause, debug.Stack())
		}
	}()
	return r.handler(ctx, t)
}

// report says whether the result was stored. The first try outlives ctx, so
// that a run that ends just as the drain does still counts.
func (r runner) report(ctx context.Context, t schemas.Trigger, result schemas.Result) bool {
	return r.retry(ctx, "report", t, func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pullSlack)
		defer cancel()
		return r.c.store(ctx, t.ReportTo, result)
	})
}

func (r runner) retry(ctx context.Context, verb string, t schemas.Trigger, send func() error) bool {
	waits := backoff.NewExponentialBackOff()
	waits.InitialInterval, waits.MaxInterval = tickInterval, 5*time.Second
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := send()
		if err != nil {
			r.log.Warn("cannot "+verb+" a run", "id", t.ID, "attempt", t.Attempt, "error", err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(waits), backoff.WithMaxElapsedTime(max(settleTime, time.Until(t.Deadline.Time))))
	return err == nil
}

// decodeTrigger also checks the body against the subject: permissions cover
// only the subject, so the body must not lead a subscriber to another name.
// encoding/json would cost more than all else that is done for a message.
func decodeTrigger(ns schemas.Namespace, msg *nats.Msg) (schemas.Trigger, error) {
	var t schemas.Trigger
	if err := json.Unmarshal(msg.Data, &t); err != nil {
		return t, err
	}
	_, name, _ := ns.Split(msg.Subject)
	switch {
	case t.ID == "":
		return t, errors.New("it has no id")
	case t.Schedule != name:
		return t, schemas.Invalid("schedule", t.Schedule, "it must be the name in the subject")
	case t.ReportTo != "" && t.ReportTo != ns.Subject(schemas.TopicResult, name):
		return t, schemas.Invalid("report_to", t.ReportTo, "it must be the schedule's result subject")
	}
	return t, nil
}

// cut keeps the start of an error text, as valid UTF-8.
func cut(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), schemas.MaxErrorBytes)], "")
}
