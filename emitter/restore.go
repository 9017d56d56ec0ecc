package emitter

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/health"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/stream"
)

// How long a takeover waits for Redis before it does without: to say what it
// has, and to hand that over.
const (
	headerPatience = 500 * time.Millisecond
	loadPatience   = 5 * time.Second
)

// load starts the shard from the newest of its memory, Redis and the copy.
func (c *claim) load(ctx context.Context) error {
	var have progress.Header
	c.with(func(c *claim) { have = c.at })
	var cp *progress.Checkpoint
	if have.Term == 0 || have.Term != c.last.Term {
		var err error
		if cp, err = c.newerCheckpoint(ctx, have); err != nil {
			return err
		}
	}
	// A fenced owner can still write a checkpoint, which may know of newer revisions.
	if cp != nil && cp.Settled > c.defined.Load() {
		if err := c.cfg.Definitions(ctx); err != nil {
			return err
		}
	}
	info, err := c.cfg.Streams.Events.Info(ctx)
	if err != nil {
		return err
	}
	c.with(func(c *claim) {
		seen := c.defined.Load()
		c.define(everything)
		if cp != nil {
			// It has no rows for the deleted names that it calls settled.
			if c.shard.Unload(); cp.Bucket == c.cfg.Streams.Bucket.Created && cp.Settled <= seen {
				c.shard.Forget(cp.Settled)
			}
			c.shard.Load(cp.Rows)
			c.at = cp.Header
		} else if !c.shard.loaded {
			c.shard.Load(nil)
		}
		c.at, c.doubt = align(c.at, c.last, c.fenced.Fence(), info)
	})
	return nil
}

func (c *claim) newerCheckpoint(ctx context.Context, have progress.Header) (*progress.Checkpoint, error) {
	copies := c.cfg.Streams.Copies()
	copied, err := copies.Header(ctx, c.number)
	if err != nil {
		return nil, err
	}
	c.with(func(c *claim) { c.copied = copied })
	cp, err := c.fromRedis(ctx, func(h progress.Header) bool { return h.After(have) && !copied.After(h) })
	if errors.Is(err, catalog.ErrNewerFormat) {
		return nil, err
	}
	if err != nil {
		c.cfg.Monitor.Report(health.Checkpointing, err)
	}
	if cp != nil || !copied.After(have) {
		return cp, nil
	}
	whole, err := copies.Load(ctx, c.number)
	return &whole, err
}

func (c *claim) fromRedis(ctx context.Context, wanted func(progress.Header) bool) (*progress.Checkpoint, error) {
	asking, cancel := context.WithTimeout(ctx, headerPatience)
	defer cancel()
	if header, err := c.cfg.Store.Header(asking, c.number); err != nil || !wanted(header) {
		return nil, err
	}
	loading, cancel := context.WithTimeout(ctx, loadPatience)
	defer cancel()
	cp, err := c.cfg.Store.Load(loading, c.number)
	if err != nil || !wanted(cp.Header) {
		return nil, err
	}
	c.with(func(c *claim) { c.saved = cp.Header })
	return &cp, nil
}

// align says where to replay from, given progress as of at, and what the stream
// can no longer tell. last is the fence that own has replaced.
func align(at progress.Header, last, own stream.Fence, info *jetstream.StreamInfo) (progress.Header, Doubt) {
	var doubt Doubt
	lost := info.State.FirstSeq > at.Seq+1
	switch {
	case at.Stream != info.Created.UnixMicro():
		at.Seq, at.Heard, lost = 0, 0, true
	case at.Seq >= own.Seq || last.Term != 0 && last.Term < at.Term:
		at.Seq, at.Heard, doubt.Restored = own.Seq-1, own.Seq-1, true
	}
	if at.Term == 0 || last.Term > at.Term {
		at.Until = catalog.Never // nothing is known of what another owner did
	}
	if lost {
		kept := info.Created
		if info.State.FirstSeq > 1 {
			kept = info.State.FirstTime
		}
		at.Blind = max(at.Blind, min(at.Until, kept.UnixMicro()))
	}
	at.Stream, doubt.Blind = info.Created.UnixMicro(), at.Blind
	return at, doubt
}
