package emitter

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/health"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/runs"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
)

const retakePause = 200 * time.Millisecond

// claim is one shard's takeover.
type claim struct {
	*worker
	attempt int
	last    stream.Fence
	fenced  *stream.Writer
	doubt   Doubt
	reports []result
}

// takeShards starts a takeover of the shards that are leased and not being
// fired. A start, a handover, a failed publish and an interruption all come
// back through here.
func (e *Emitter) takeShards(ctx context.Context) {
	var takeovers sync.WaitGroup
	defer takeovers.Wait()
	for e.supervise.Wait(ctx, loop.Beat(250*time.Millisecond)) {
		epoch := e.cfg.Monitor.Epoch()
		var claims []*claim
		for _, w := range e.workers {
			if !w.leased.Load() || w.is(taking) {
				continue
			}
			w.locked(func() {
				if w.enter(idle); w.leased.Load() {
					w.epoch.Store(epoch)
					w.enter(taking)
					claims = append(claims, &claim{worker: w, attempt: w.takeover})
				}
			})
		}
		if claims == nil {
			continue
		}
		takeovers.Go(func() {
			if !e.cfg.Monitor.Check(health.TakingOver, e.takeOver(ctx, claims)) {
				loop.Sleep(ctx, retakePause)
				each(claims, func(c *claim) { c.enter(idle) })
			}
		})
	}
}

// with runs fn with the shard's lock, unless the claim has become void.
func (c *claim) with(fn func(*claim)) {
	c.locked(func() {
		if c.takeover == c.attempt {
			fn(c)
		}
	})
}

func each(claims []*claim, fn func(*claim)) {
	var all sync.WaitGroup
	for _, c := range claims {
		all.Go(func() { c.with(fn) })
	}
	all.Wait()
}

func together(claims []*claim, fn func(*claim) error) error {
	var all errgroup.Group
	for _, c := range claims {
		all.Go(func() error { return fn(c) })
	}
	return all.Wait()
}

func (e *Emitter) takeOver(ctx context.Context, claims []*claim) error {
	began := time.Now()
	if _, err := e.cfg.Monitor.Probe(ctx); err != nil {
		return err
	}
	if !e.cfg.Monitor.Fit() {
		return e.cfg.Monitor.Skew()
	}
	if err := together(claims, func(c *claim) error { return c.fence(ctx) }); err != nil {
		return err
	}
	if claims = slices.DeleteFunc(slices.Clone(claims), func(c *claim) bool { return c.fenced == nil }); len(claims) == 0 {
		return nil
	}
	// From here on, no record can be of a revision that this replica has not seen.
	if err := e.cfg.Definitions(ctx); err != nil {
		return err
	}
	if err := together(claims, func(c *claim) error { return c.load(ctx) }); err != nil {
		return err
	}
	if err := e.replay(ctx, claims); err != nil {
		return err
	}
	if err := e.cfg.Changes(ctx); err != nil {
		return err
	}
	var found [catalog.Shards][]Gap
	var missed atomic.Int64
	each(claims, func(c *claim) {
		c.define(everything)
		c.shard.Resume(e.cfg.Monitor.Now(), c.doubt)
		found[c.number] = c.shard.TakeGaps()
		missed.Add(int64(len(found[c.number])))
		c.due.Store(c.shard.Wake())
		c.enter(firing)
	})
	e.cfg.Gaps(found[:]...)
	e.cfg.Log.Info("firing", "shards", len(claims), "with_missed", missed.Load(), "took", time.Since(began).Round(time.Millisecond))
	return nil
}

// fence makes this replica the shard's only writer. It takes the shard from
// another only on a fresh lease; its own it may take again without Redis.
func (c *claim) fence(ctx context.Context) (err error) {
	cfg := c.cfg
	if c.failures.Load() > 2 {
		loop.Sleep(ctx, retakePause) // or a lasting refusal would fill the stream with fences
	}
	if c.last, err = cfg.Streams.LastFence(ctx, c.number); err != nil {
		return err
	}
	if c.last.Owner != "" && c.last.Owner != cfg.Replica && !c.leaseIsFresh() {
		c.leased.Store(false)
		c.with(func(c *claim) { c.drop() })
		return nil
	}
	writer, err := cfg.Streams.Claim(ctx, c.number, c.last, cfg.Replica, cfg.Monitor.NATS(), cfg.Monitor.Replicated)
	if err == nil {
		c.fenced = writer
	}
	return err
}

// replay reads the stream once for all the claims, up to their fences.
func (e *Emitter) replay(ctx context.Context, claims []*claim) error {
	var byShard [catalog.Shards]*claim
	from, to := ^uint64(0), uint64(0)
	for _, c := range claims {
		c.with(func(c *claim) {
			byShard[c.number], from, to = c, min(from, c.at.Seq, c.at.Heard), max(to, c.fenced.Fence().Seq)
		})
	}
	if to == 0 {
		return nil
	}
	err := e.cfg.Streams.Events.Read(ctx, from, to, func(m stream.Message) {
		topic, name, ok := progress.Split(e.cfg.Namespace, m.Subject)
		if c := byShard[catalog.ShardOf(name)]; ok && c != nil {
			c.with(func(c *claim) { c.replay(topic, name, m) })
		}
	})
	if err != nil {
		return fmt.Errorf("replay: %w", err)
	}
	return together(claims, func(c *claim) error { return c.finishReplay(ctx) })
}

func (c *claim) replay(topic schemas.Topic, name string, m stream.Message) {
	switch {
	case m.Seq > c.fenced.Fence().Seq:
	case topic == schemas.TopicResult:
		report, ok := runs.Decode(name, m.Body)
		if row := c.shard.Peek(name); ok && m.Seq > c.at.Heard && row.Run(report.ID) != nil {
			c.reports = append(c.reports, result{seq: m.Seq, report: report})
		}
	case m.Seq > c.at.Seq:
		c.shard.Replay(topic, name, m.Body, m.Time)
		c.at.Seq = m.Seq
	}
}

func (c *claim) finishReplay(ctx context.Context) (err error) {
	c.with(func(c *claim) {
		fence := c.fenced.Fence()
		c.writer, c.at.Term, c.at.Seq, c.at.Stream, c.at.Until = c.fenced, fence.Term, fence.Seq, c.cfg.Streams.Events.Created, 0
		c.shard.Heard = 0
		// The replayed results go first. The reader's own, from before the fence, are among them.
		c.results.PutFirst(append(c.reports, result{seq: fence.Seq, mark: 1}), func(r result) bool { return r.seq <= fence.Seq })
		c.publishTally()
		c.enter(loaded)
	})
	if c.doubt.Restored {
		// The old checkpoint's sequences mean other messages now, so no successor may start from it.
		err = c.copy(ctx)
	}
	return err
}
