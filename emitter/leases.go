package emitter

import (
	"context"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/health"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/store"
)

const renewEvery = store.LeaseTTL / 6

// holdLeases renews the leases while NATS can be reached, so that a replica
// that is cut off loses its shards to the others. Redis being away changes nothing.
func (e *Emitter) holdLeases(ctx context.Context) {
	// Without the subscription, a handover takes until the next renewal.
	if nudges, err := e.cfg.Streams.Conn.Subscribe(e.nudgeSubject(), func(*nats.Msg) { e.lease.Send() }); err == nil {
		defer func() { _ = nudges.Unsubscribe() }()
	}
	// The others keep their shards until this replica can fire them at once.
	for e.cfg.Definitions(ctx) != nil && loop.Sleep(ctx, renewEvery) {
	}
	mode, joined := store.Stay, false
	if e.cfg.Alone {
		mode = store.Alone
	}
	for e.lease.Send(); e.lease.Wait(ctx, loop.Beat(renewEvery)); {
		switch {
		case !e.cfg.Monitor.Fit():
			if joined {
				e.leave(ctx)
			}
			joined = false
		case e.cfg.Monitor.Reachable() && e.renew(ctx, mode):
			if !joined {
				e.nudge()
			}
			mode, joined = store.Stay, true
		}
	}
}

func (e *Emitter) renew(ctx context.Context, mode store.Mode) bool {
	asked := e.cfg.Monitor.Now()
	grant, err := e.askRedis(ctx, mode)
	if !e.cfg.Monitor.Report(health.Leasing, err) {
		return false
	}
	e.leasedAt.Store(asked)
	for i, w := range e.workers {
		if held := slices.Contains(grant.Held, i); w.leased.Swap(held) && !held {
			e.cfg.Log.Info("another replica has the shard's lease", "shard", i)
			w.locked(w.drop)
		}
	}
	if len(grant.Held) > grant.Share {
		e.handOver(ctx, grant.Held[grant.Share:], store.Stay)
	}
	e.supervise.Send()
	return true
}

func (e *Emitter) askRedis(ctx context.Context, mode store.Mode) (store.Grant, error) {
	keep := make([]bool, catalog.Shards)
	for i, w := range e.workers {
		keep[i] = w.leased.Load()
	}
	ctx, cancel := context.WithTimeout(ctx, store.LeaseTTL/3)
	defer cancel()
	return e.cfg.Store.Lease(ctx, e.cfg.Replica, mode, keep)
}

func (e *Emitter) leaseIsFresh() bool {
	return e.cfg.Monitor.Now()-e.leasedAt.Load() < (store.LeaseTTL * 2 / 3).Microseconds()
}

// handOver stops firing some shards, saves their progress, frees their leases
// and tells the other replicas.
func (e *Emitter) handOver(ctx context.Context, shards []int, mode store.Mode) {
	saving, cancel := context.WithTimeout(ctx, store.LeaseTTL/3)
	defer cancel()
	e.forEach(shards, func(w *worker) {
		w.leased.Store(false)
		w.locked(func() { w.enter(idle) })
		e.cfg.Monitor.Report(health.Checkpointing, w.save(saving))
	})
	_, err := e.askRedis(ctx, mode)
	e.cfg.Monitor.Report(health.Leasing, err)
	e.nudge()
	e.forEach(shards, func(w *worker) {
		if mode == store.Leave && e.cfg.Streams.Conn.IsConnected() {
			e.cfg.Monitor.Report(health.Copying, w.copy(ctx))
		}
		w.locked(w.drop)
	})
}

// leave hands over every shard.
func (e *Emitter) leave(ctx context.Context) {
	var shards []int
	for i, w := range e.workers {
		if w.leased.Load() {
			shards = append(shards, i)
		}
	}
	e.handOver(ctx, shards, store.Leave)
}

func (e *Emitter) forEach(shards []int, fn func(*worker)) {
	var all sync.WaitGroup
	for _, shard := range shards {
		all.Go(func() { fn(e.workers[shard]) })
	}
	all.Wait()
}

// drop forgets the shard's progress. The lock must be held.
func (w *worker) drop() {
	w.enter(idle)
	w.shard.Unload()
	w.at, w.saved, w.copied, w.writer = progress.Header{}, progress.Header{}, progress.Header{}, nil
	w.failures.Store(0)
	w.publishTally()
}

func (e *Emitter) nudgeSubject() string { return e.cfg.Namespace.Subject("peer", "leases") }

// nudge makes every replica look at the leases now. If it is lost, they do so soon anyway.
func (e *Emitter) nudge() { _ = e.cfg.Streams.Conn.Publish(e.nudgeSubject(), nil) }
