package client

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	tickInterval  = 50 * time.Millisecond
	pruneInterval = time.Minute
)

// Subscriber is one member of a group. Each trigger under the group's pattern
// goes to one of its members, live triggers before catch-ups.
type Subscriber struct {
	subscribeConfig
	c *Client
}

// Subscribe joins a group, creating it if it is new. From then on NATS keeps
// the group's place, whether or not a member is running; Run does the work.
//
// A new group starts with the next trigger. One that exists resumes where it
// stopped, and is refused with schemas.CodeConflict if it was made with another
// pattern. Belfry need not be up, but must have run once: else ErrNoServer.
func (c *Client) Subscribe(ctx context.Context, group, pattern string, handler Handler, opts ...SubscribeOption) (*Subscriber, error) {
	cfg := subscribeConfig{
		group: group, pattern: pattern, handler: handler,
		concurrency: 1, ackWait: DefaultAckWait, drain: DefaultDrain, log: slog.Default(),
	}
	for _, opt := range opts {
		opt(&cfg)
	}
	if err := cfg.check(); err != nil {
		return nil, err
	}
	cfg.log = cfg.log.With("group", group)
	s := &Subscriber{cfg, c}
	state, err := s.join(ctx)
	if err != nil {
		return nil, err
	}
	s.ackWait = min(state[live].Config.AckWait, state[catchUp].Config.AckWait)
	return s, nil
}

// Run handles triggers until ctx ends. It then drains: it takes no more, lets
// running handlers finish (see WithDrain), and returns nil once all have
// returned. It outlasts a NATS outage, and returns nats.ErrConnectionClosed if
// the connection gives up, so connect with nats.MaxReconnects(-1).
func (s *Subscriber) Run(ctx context.Context) error {
	f, err := newFetcher(s)
	if err != nil {
		return err
	}
	r := runner{Subscriber: s, attempts: newAttempts()}
	r.cancels = &cancelFeed{s: s, attempts: r.attempts}

	// Handlers outlive ctx by the drain, and their upkeep outlives them.
	handling, interrupt := context.WithCancelCause(context.WithoutCancel(ctx))
	defer interrupt(nil)
	upkeep, endUpkeep := context.WithCancel(context.WithoutCancel(ctx))
	var handlers, helpers sync.WaitGroup
	helpers.Go(func() { r.cancels.run(upkeep) })
	helpers.Go(func() { every(upkeep, pruneInterval, func() { r.cancels.prune(upkeep) }) })
	helpers.Go(func() { every(upkeep, s.ackWait/4, r.attempts.keepAlive) })
	helpers.Go(func() { s.mend(upkeep, f.faults) })
	for range s.concurrency {
		handlers.Go(func() { f.work(func(msg *nats.Msg) { r.handle(handling, msg) }) })
	}

	for sleep(ctx, tickInterval) && !s.c.nc.IsClosed() {
		f.tick(time.Now())
	}

	drained := time.AfterFunc(s.drain, func() { interrupt(ErrShutdown) })
	defer drained.Stop()
	f.stop()
	handlers.Wait()
	endUpkeep()
	helpers.Wait()
	if ctx.Err() == nil {
		return nats.ErrConnectionClosed
	}
	if err := s.c.nc.FlushTimeout(pullSlack); err != nil {
		s.log.Warn("the last acknowledgements may not have reached NATS", "error", err)
	}
	return nil
}

// mend joins the group again after a pull has failed, which creates its
// consumers anew if they, or the stream, were removed.
func (s *Subscriber) mend(ctx context.Context, faults <-chan error) {
	for {
		select {
		case <-ctx.Done():
			return
		case fault := <-faults:
			s.log.Warn("cannot fetch triggers; trying again", "error", fault)
			if _, err := s.rejoin(ctx); err != nil && ctx.Err() == nil {
				s.log.Warn("cannot rejoin the group; trying again", "error", err)
			}
		}
	}
}

func every(ctx context.Context, interval time.Duration, do func()) {
	for sleep(ctx, interval) {
		do()
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
