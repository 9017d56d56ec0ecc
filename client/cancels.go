package client

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/schemas"
)

const (
	// longestAttempt is the greatest run.timeout. A cancel older than that is
	// for an attempt that is past its deadline anyway.
	longestAttempt = 24 * time.Hour
	feedHeartbeat  = 2 * time.Second
	feedSilence    = 3 * feedHeartbeat
	// feedBitRate paces a backlog of cancels. Flow control would do it too,
	// at the price of one more permission.
	feedBitRate = 160 << 20
)

var errFeedBroken = errors.New("the feed of cancels was interrupted")

// cancelFeed reads cancels from the stream, and so also has those published
// before this member started or while it was cut off. Each member has its own
// push consumer, which needs no permission but the one to create it.
type cancelFeed struct {
	s        *Subscriber
	attempts *attempts
	// upToDate is the connection, counted from 1, on which the feed has read
	// all there was. It is 0 while the feed is behind.
	upToDate atomic.Uint64
}

func (f *cancelFeed) connection() uint64 { return f.s.c.nc.Stats().Reconnects + 1 }

// catchUp waits until every cancel in the stream has been seen, or ctx ends.
func (f *cancelFeed) catchUp(ctx context.Context) {
	for f.upToDate.Load() != f.connection() && sleep(ctx, 5*time.Millisecond) {
	}
}

// run keeps the feed open until ctx ends.
func (f *cancelFeed) run(ctx context.Context) {
	for {
		err := f.follow(ctx)
		f.upToDate.Store(0)
		switch {
		case ctx.Err() != nil, errors.Is(err, nats.ErrConnectionClosed):
			return
		case errors.Is(err, errFeedBroken):
		default:
			f.s.log.Warn("cannot read cancels; tracked runs wait until that works", "error", err)
			sleep(ctx, faultRest)
		}
	}
}

func (f *cancelFeed) follow(ctx context.Context) error {
	nc := f.s.c.nc
	for !nc.IsConnected() && sleep(ctx, tickInterval) {
	}
	connection := f.connection()
	sub, err := nc.SubscribeSync(nc.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }()
	backlog, err := f.open(ctx, sub.Subject)
	if err != nil {
		return err
	}
	var read uint64
	for heard := time.Now(); ctx.Err() == nil && f.connection() == connection && time.Since(heard) < feedSilence; {
		if read >= backlog {
			f.upToDate.Store(connection)
		}
		msg, err := sub.NextMsg(tickInterval)
		switch {
		case errors.Is(err, nats.ErrTimeout):
			continue
		case err != nil:
			return err
		case msg.Reply == "": // a heartbeat
			if msg.Header.Get("Nats-Last-Consumer") != strconv.FormatUint(read, 10) {
				return errFeedBroken
			}
			backlog = read
		default:
			meta, err := msg.Metadata()
			if read++; err != nil || meta.Sequence.Consumer != read {
				return errFeedBroken
			}
			f.note(msg, meta.Sequence.Stream)
		}
		heard = time.Now()
	}
	return errFeedBroken
}

// open starts a consumer at the first cancel that can still matter to the
// group, and returns how many it has to send at once.
func (f *cancelFeed) open(ctx context.Context, inbox string) (uint64, error) {
	state, err := f.s.rejoin(ctx)
	if err != nil {
		return 0, err
	}
	since := state[live].TimeStamp.Add(-time.Minute) // allows for the clocks of a cluster
	if !drained(state[live]) || !drained(state[catchUp]) {
		since = since.Add(-longestAttempt)
	}
	c := f.s.c
	filter := c.ns.Subject(schemas.TopicCancel, f.s.pattern)
	name := f.s.group + "-cancel-" + rand.Text()[:12]
	consumer, err := await(ctx, c, name, func(ctx context.Context) (jetstream.PushConsumer, error) {
		return c.js.CreatePushConsumer(ctx, c.ns.Stream(), jetstream.ConsumerConfig{
			Name:              name,
			FilterSubject:     filter,
			DeliverSubject:    inbox,
			DeliverPolicy:     jetstream.DeliverByStartTimePolicy,
			OptStartTime:      &since,
			AckPolicy:         jetstream.AckNonePolicy,
			IdleHeartbeat:     feedHeartbeat,
			RateLimit:         feedBitRate,
			InactiveThreshold: feedSilence,
			MemoryStorage:     true,
			Replicas:          1,
		})
	})
	if err != nil {
		return 0, fmt.Errorf("reading %s: %w", filter, err)
	}
	info := consumer.CachedInfo()
	return info.Delivered.Consumer + info.NumPending, nil
}

func (f *cancelFeed) note(msg *nats.Msg, seq uint64) {
	var cancel schemas.Cancel
	if json.Unmarshal(msg.Data, &cancel) != nil {
		return
	}
	_, name, _ := f.s.c.ns.Split(msg.Subject)
	f.attempts.cancel(attemptKey{name, cancel.ID, cancel.Attempt}, cancellation{&CancelError{cancel.Reason}, seq})
}

// prune forgets the cancels that follow no unacknowledged trigger.
func (f *cancelFeed) prune(ctx context.Context) {
	through := f.attempts.newestCancel()
	if through == 0 {
		return
	}
	state, err := f.s.rejoin(ctx)
	if err != nil {
		return
	}
	for _, info := range state {
		if !drained(info) {
			through = min(through, info.AckFloor.Stream)
		}
	}
	f.attempts.forget(through)
}
