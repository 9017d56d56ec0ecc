package client

import (
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/schemas"
)

// Defaults and limits of a subscriber.
const (
	DefaultAckWait = 15 * time.Second
	DefaultDrain   = 30 * time.Second
	MaxConcurrency = 10_000
	MaxGroupBytes  = 64
)

// SubscribeOption configures a Subscriber.
type SubscribeOption func(*subscribeConfig)

// WithConcurrency sets how many handlers run at once. The default is 1.
func WithConcurrency(n int) SubscribeOption {
	return func(cfg *subscribeConfig) { cfg.concurrency = n }
}

// WithFromStart makes a new group begin with the oldest trigger in the stream
// instead of the next one. It does nothing to a group that exists.
func WithFromStart(fromStart bool) SubscribeOption {
	return func(cfg *subscribeConfig) { cfg.fromStart = fromStart }
}

// WithAckWait sets how long a member may be silent before its triggers go to
// another. It does not limit a run, and does nothing to a group that exists.
func WithAckWait(d time.Duration) SubscribeOption {
	return func(cfg *subscribeConfig) { cfg.ackWait = d }
}

// WithDrain sets how long running handlers may go on at shutdown before their
// contexts are cancelled.
func WithDrain(d time.Duration) SubscribeOption {
	return func(cfg *subscribeConfig) { cfg.drain = d }
}

// WithLogger replaces slog.Default as the place for failed runs, messages that
// are not triggers, and trouble with NATS.
func WithLogger(log *slog.Logger) SubscribeOption {
	return func(cfg *subscribeConfig) { cfg.log = log }
}

type subscribeConfig struct {
	group, pattern string
	handler        Handler
	concurrency    int
	fromStart      bool
	ackWait, drain time.Duration
	log            *slog.Logger
}

func (cfg subscribeConfig) check() error {
	switch {
	case schemas.CheckName("group", cfg.group) != nil || strings.Contains(cfg.group, ".") || len(cfg.group) > MaxGroupBytes:
		return schemas.Invalid("group", cfg.group, "a group's name is 1 to 64 characters of A-Z, a-z, 0-9, _ and -")
	case cfg.handler == nil:
		return schemas.CodeInvalid.Errorf("handler", "handler: a subscriber needs one")
	case cfg.concurrency < 1 || cfg.concurrency > MaxConcurrency:
		return schemas.Invalid("concurrency", strconv.Itoa(cfg.concurrency), "use 1 to 10000")
	case cfg.ackWait < time.Second:
		return schemas.Invalid("ack-wait", cfg.ackWait.String(), "use 1s or more")
	case cfg.drain < 0:
		return schemas.Invalid("drain", cfg.drain.String(), "use 0s or more")
	}
	return schemas.CheckPattern("pattern", cfg.pattern)
}
