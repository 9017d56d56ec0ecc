package client

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// denialWait is how long a request goes unanswered before a missing permission is suspected.
const denialWait = 500 * time.Millisecond

// await runs one exchange with NATS on a subject that contains the given text.
// NATS reports a missing permission to the connection and leaves the request
// unanswered, so await looks there rather than let the time run out.
func await[T any](ctx context.Context, c *Client, subject string, exchange func(context.Context) (T, error)) (T, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	ctx, deny := context.WithCancelCause(ctx)
	defer deny(nil)
	before := c.nc.LastError()
	timer := time.AfterFunc(denialWait, func() {
		last := c.nc.LastError()
		if errors.Is(last, nats.ErrPermissionViolation) && !errors.Is(last, before) && strings.Contains(last.Error(), subject) {
			deny(last)
		}
	})
	defer timer.Stop()
	answer, err := exchange(ctx)
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, nats.ErrPermissionViolation) {
		err = cause
	}
	return answer, err
}

func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, DefaultTimeout)
}
