package client

import (
	"context"
	"errors"

	"github.com/belfry/belfry/schemas"
)

// Handler does the work of one trigger. Delivery is at least once: after a
// crash it can be called again with the same ID and Attempt.
//
// On a tracked run, nil is reported as ok, an error that wraps ErrSkip as
// skipped, and any other error or a panic as failed. An untracked run's
// failure is logged, and not retried.
//
// When ctx ends the handler should return soon. context.Cause then gives a
// *CancelError, context.DeadlineExceeded or ErrShutdown.
type Handler func(ctx context.Context, t schemas.Trigger) error

// ErrSkip is what a handler returns when there was nothing to do.
var ErrSkip = errors.New("skipped")

// ErrShutdown stops a handler that outlasts the drain. If the handler then
// fails, its trigger goes to another member of the group.
var ErrShutdown = errors.New("the subscriber is shutting down")

// CancelError stops a handler whose run Belfry has cancelled.
type CancelError struct{ Reason schemas.Reason }

func (e *CancelError) Error() string { return "the run was cancelled: " + string(e.Reason) }
