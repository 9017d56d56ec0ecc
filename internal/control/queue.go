package control

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/health"
	"github.com/belfry/belfry/internal/loop"
)

// stalled is how long the queue may stand still before other replicas help.
const stalled = time.Second

// queueState is the stream of changes, from which those that have been applied are dropped.
type queueState struct {
	first uint64
	end   catalog.Position
	// saved is how far the bucket had been read.
	saved uint64
}

// movedSince reports whether changes have been applied.
func (q queueState) movedSince(last queueState) bool {
	return q.first != last.first || q.saved != last.saved
}

func (q queueState) past(end catalog.Position) bool { return q.first > end.Seq || q.end.Seq < end.Seq }

func (c *Control) askQueue(ctx context.Context) (queueState, error) {
	info, err := c.Streams.Changes.Info(ctx)
	if err != nil {
		return queueState{}, err
	}
	q := queueState{first: info.State.FirstSeq, saved: c.bucket.At()}
	if info.State.Msgs == 0 {
		q.first = info.State.LastSeq + 1
	}
	if info.State.LastSeq > 0 {
		q.end = catalog.Position{Seq: info.State.LastSeq, Time: info.TimeStamp.UnixNano()}
	}
	return q, nil
}

// Changes returns once every change that was queued when it was called is in the catalog.
func (c *Control) Changes(ctx context.Context) error {
	_, _, err := c.settle(ctx)
	return err
}

// settle is Changes, and also returns how far the queue and the bucket went.
func (c *Control) settle(ctx context.Context) (end catalog.Position, seen uint64, err error) {
	q, err := c.queued.Join(ctx)
	end = q.end
	for moved := time.Now(); err == nil && !q.past(end); {
		c.drain.Send()
		if time.Since(moved) > stalled {
			c.wanted.Store(true)
		}
		loop.Sleep(ctx, 2*time.Millisecond)
		last := q
		if q, err = c.queued.Join(ctx); q.movedSince(last) {
			moved = time.Now()
		}
	}
	if err == nil {
		seen, err = c.synced.Join(ctx)
	}
	return end, seen, err
}

// applyQueue applies queued changes while this replica has shard 0, or when
// the one that has it seems to be gone. Two at once are safe, only slower:
// each revision names the last change that it took account of.
func (c *Control) applyQueue(ctx context.Context) {
	// Without the subscription, a change waits for the next look.
	if news, err := c.Streams.Conn.Subscribe(c.Streams.Namespace.Subject("change", ">"), func(*nats.Msg) { c.drain.Send() }); err == nil {
		defer func() { _ = news.Unsubscribe() }()
	}
	var last queueState
	var moved time.Time
	// News can outrun the stream, so each is followed by a few more looks.
	for pause := time.Millisecond; ; pause = min(4*pause, time.Second) {
		began, wait := time.Now(), min(pause, loop.Beat(500*time.Millisecond))
		if !c.drain.Wait(ctx, wait) {
			return
		}
		if time.Since(began) < wait {
			pause = time.Millisecond
		}
		var err error
		if c.wanted.Swap(false) || c.leading.Load() {
			err = c.drainQueue(ctx)
		} else {
			var q queueState
			if q, err = c.queued.Join(ctx); q.movedSince(last) || last.past(last.end) {
				moved = time.Now()
			} else if err == nil && time.Since(moved) > stalled {
				c.wanted.Store(true)
				c.drain.Send()
			}
			last = q
		}
		if !c.Monitor.Check(health.Applying, err) {
			loop.Sleep(ctx, 100*time.Millisecond)
		}
	}
}
