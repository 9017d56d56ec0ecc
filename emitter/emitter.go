package emitter

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/health"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/store"
)

// ErrNotOwner means that this replica does not have the shard just now.
// Nothing was done.
var ErrNotOwner = errors.New("no replica has this schedule's shard just now")

// Config wires an Emitter into its replica.
type Config struct {
	Rules
	// Replica is this process's id. Alone says that no other was running when it started.
	Replica string
	Alone   bool

	Streams *stream.Streams
	Store   *store.Store
	Monitor *health.Monitor
	Log     *slog.Logger

	// Definitions returns once Define has been given all that the bucket holds.
	// Changes does so once the queued changes are among that too.
	Definitions, Changes func(context.Context) error
	// Gaps is given what one interruption left, a list for each shard. It must not block.
	Gaps func(...[]Gap)
	// Owned hears when Do starts and stops working for a shard.
	Owned func(shard int, owned bool)
	// Stored hears of each batch once the stream has it.
	Stored func(b *progress.Batch, at int64)
}

// Emitter fires the shards that its replica holds.
type Emitter struct {
	cfg     Config
	workers [catalog.Shards]*worker
	// defined is the bucket sequence up to which Define has been called.
	defined atomic.Uint64
	// leasedAt is when Redis last confirmed the leases.
	leasedAt atomic.Int64
	// listening is set once results are being read.
	listening atomic.Bool

	supervise, lease, listen loop.Signal
	// crowds admits a few shards at a time to a burst, so that fired_at stays true.
	crowds chan struct{}
}

// New returns an emitter that holds no shard yet.
func New(cfg Config) *Emitter {
	e := &Emitter{cfg: cfg, supervise: loop.NewSignal(), lease: loop.NewSignal(), listen: loop.NewSignal(), crowds: make(chan struct{}, 4)}
	for i := range e.workers {
		e.workers[i] = newWorker(e, i)
	}
	return e
}

// Run works until ctx ends, and then hands its shards over.
func (e *Emitter) Run(ctx context.Context) {
	// A batch under way is finished, so that the last checkpoint is exact.
	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	var workers, helpers sync.WaitGroup
	for _, w := range e.workers {
		workers.Go(func() { w.run(working) })
	}
	for _, run := range []func(context.Context){e.takeShards, e.holdLeases, e.saveCheckpoints, e.readResults} {
		helpers.Go(func() { run(ctx) })
	}
	helpers.Wait()
	e.leave(working)
	stop()
	workers.Wait()
}

// Begin hands on the schedules as they were at a settled sequence of the bucket.
// It comes before any Define.
func (e *Emitter) Begin(defs []*catalog.Def, settled uint64) {
	var byShard [catalog.Shards][]*catalog.Def
	for _, d := range defs {
		shard := catalog.ShardOf(d.Name)
		byShard[shard] = loop.Append(byShard[shard], d)
	}
	var all sync.WaitGroup
	for i, w := range e.workers {
		all.Go(func() { w.locked(func() { w.shard.Begin(byShard[i]) }) })
	}
	all.Wait()
	e.defined.Store(settled)
}

// Define hands on the revisions that the bucket's sequence seq brought at the
// instant heard. It never waits for a shard.
func (e *Emitter) Define(defs []*catalog.Def, seq uint64, heard int64) {
	for _, d := range defs {
		w := e.workers[catalog.ShardOf(d.Name)]
		// A shard that is not being fired is in no hurry, and is woken for many at a time.
		if w.defs.Put(revision{d, seq, heard}); phase(w.phase.Load()) != idle || w.defs.Len() >= chunk {
			w.wake.Send()
		}
	}
	e.defined.Store(seq)
}

// Do calls fn with a shard between two of its batches, and publishes what fn
// wrote. fn must be brief. If that fails, the records may or may not be stored.
func (e *Emitter) Do(ctx context.Context, shard int, fn func(s *Shard, now int64)) error {
	w := e.workers[shard]
	if err := w.lock(ctx); err != nil {
		return ErrNotOwner
	}
	defer w.unlock()
	if w.is(loaded) {
		w.define(everything)
	}
	defer w.wake.Send()
	return w.step(context.WithoutCancel(ctx), loaded, func(now int64) { fn(w.shard, now) })
}

// Peek returns the progress of names in one shard, and whether it is being fired.
func (e *Emitter) Peek(ctx context.Context, shard int, names []string) (rows []progress.Row, attended bool, err error) {
	w := e.workers[shard]
	if err := w.lock(ctx); err != nil {
		return nil, false, ErrNotOwner
	}
	defer w.unlock()
	if !w.is(loaded) {
		return nil, false, ErrNotOwner
	}
	for _, name := range names {
		rows = append(rows, w.shard.Peek(name))
	}
	return rows, w.is(firing), nil
}

// Busy reports whether a live trigger is waiting on any shard.
func (e *Emitter) Busy() bool {
	now := e.cfg.Monitor.Now()
	for _, w := range e.workers {
		if w.phase.Load() == int32(firing) && w.due.Load() <= now {
			return true
		}
	}
	return false
}

// Unsettled counts the schedules that have an old revision or a gap to settle.
func (e *Emitter) Unsettled() (n int) {
	for _, w := range e.workers {
		n += int(w.unsettled.Load()) + w.defs.Len()
	}
	return n
}

// Status returns the shards that are being fired, and their counts.
func (e *Emitter) Status() (shards []int, sum Tally) {
	shards = []int{}
	for i, w := range e.workers {
		if w.is(firing) {
			shards = append(shards, i)
			sum.Backlog += int(w.backlog.Load())
			sum.OpenRuns += int(w.openRuns.Load())
		}
	}
	return shards, sum
}

// Settled returns the bucket sequence up to which no shard needs the revisions
// that were replaced.
func (e *Emitter) Settled() uint64 {
	settled := uint64(math.MaxUint64)
	for _, w := range e.workers {
		settled = min(settled, w.settled.Load())
	}
	return settled
}

// Ready reports whether the replica has had its leases, and is firing them all.
func (e *Emitter) Ready() error {
	if e.leasedAt.Load() == 0 {
		return errors.New("no lease has come from Redis yet")
	}
	for _, w := range e.workers {
		if w.leased.Load() && !w.is(firing) {
			return errors.New("shards are being taken over")
		}
	}
	return nil
}
