package emitter

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/health"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/stream"
)

// phase is how far a replica has got with a shard.
type phase int32

const (
	idle   phase = iota // not fenced, or no longer sure of the fence
	taking              // fencing and replaying
	loaded              // progress is exact, and Do works; changes are being applied
	firing
)

const (
	// chunk is how much bookkeeping is done between two looks at what is due.
	chunk      = 500
	everything = math.MaxInt
	// lineUpAhead is how long before a burst it is prepared.
	lineUpAhead = 2 * time.Second
	// lastStretch is slept by itself, since Linux lets a long sleep run over by a thousandth.
	lastStretch = 20 * time.Millisecond
)

type revision struct {
	def   *catalog.Def
	seq   uint64
	heard int64
}

// worker drives one Shard. Whoever holds its lock may use the shard and
// publish for it, so there is one batch at a time.
type worker struct {
	*Emitter
	number int
	mutex  chan struct{} // first come, first served
	wake   loop.Signal

	defs    loop.Mailbox[revision]
	results loop.Mailbox[result]

	leased            atomic.Bool
	phase             atomic.Int32
	epoch             atomic.Int64 // the clock's, when the takeover began
	due               atomic.Int64
	backlog, openRuns atomic.Int64
	unsettled         atomic.Int64
	settled           atomic.Uint64
	failures          atomic.Int64 // of publishing, in a row

	// saving keeps checkpoints in order.
	saving sync.Mutex
	// restUntil is when the last checkpoint has been paid for.
	restUntil atomic.Int64

	// The lock guards the rest.
	shard  *Shard
	writer *stream.Writer
	// takeover counts moves to idle, so that one under way sees that it is void.
	takeover int
	// at is where the shard's progress stands in the stream.
	at progress.Header
	// saved and copied are the last checkpoints in Redis and in NATS.
	saved, copied progress.Header
	copiedAt      time.Time
	// burstAt is when the last crowd that it fired was due.
	burstAt int64
}

func newWorker(e *Emitter, number int) *worker {
	return &worker{Emitter: e, number: number, mutex: make(chan struct{}, 1), wake: loop.NewSignal(), shard: NewShard(e.cfg.Rules)}
}

func (w *worker) lock(ctx context.Context) error {
	select {
	case w.mutex <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *worker) unlock() { <-w.mutex }

// locked runs fn with the lock, which nobody holds for longer than one publish.
func (w *worker) locked(fn func()) {
	w.mutex <- struct{}{}
	defer w.unlock()
	fn()
}

// is reports whether the shard has reached a phase, with no interruption since.
func (w *worker) is(p phase) bool {
	return phase(w.phase.Load()) >= p && w.epoch.Load() == w.cfg.Monitor.Epoch()
}

func (w *worker) enter(p phase) {
	was := phase(w.phase.Swap(int32(p)))
	if was >= loaded != (p >= loaded) {
		w.cfg.Owned(w.number, p >= loaded)
	}
	if p == idle {
		w.takeover++
		w.results.Take(everything)
		w.supervise.Send()
	}
	w.wake.Send()
}

// run sleeps until the next due time, or until there is news.
func (w *worker) run(ctx context.Context) {
	for pause := time.Duration(0); ctx.Err() == nil; {
		if pause > 0 {
			w.wake.Wait(ctx, pause)
		}
		w.locked(func() {
			if pause = w.pass(ctx); w.shard.Deaf {
				w.shard.Deaf = false
				w.listen.Send()
			}
		})
	}
}

// pass does the most urgent piece of work, and returns how long to sleep.
func (w *worker) pass(ctx context.Context) time.Duration {
	s, clock := w.shard, w.cfg.Monitor
	w.define(chunk)
	w.unsettled.Store(int64(s.held + s.pasts))
	if !w.is(firing) {
		s.Forget(w.settled.Load())
		return restUnless(w.defs.Len() > 0, loop.Beat(time.Second))
	}
	if now := clock.Now(); s.Due(now) || w.results.Len() > 0 {
		if s.queue.crowded(now) {
			// The shard is free for the API while it waits its turn. step looks at it afresh.
			w.burstAt = s.Wake()
			w.unlock()
			w.crowds <- struct{}{}
			defer func() { <-w.crowds }()
			w.mutex <- struct{}{}
		}
		if w.step(ctx, firing, s.Fire) != nil || s.Due(clock.Now()) {
			return 0
		}
	}
	// The other shards' part of a burst comes first, unless it runs into the next second.
	if w.due.Store(s.Wake()); w.burstAt/1e6 == clock.Now()/1e6 && w.Busy() {
		return 5 * time.Millisecond
	}
	unfinished := s.Requeue(clock.Now(), chunk) || w.defs.Len() > 0
	w.due.Store(s.Wake())
	if ahead := s.Wake() - clock.Now(); !unfinished && ahead < lineUpAhead.Microseconds() && ahead > 5*lastStretch.Microseconds() {
		s.queue.lineUp()
	}
	if gaps := s.TakeGaps(); gaps != nil {
		w.cfg.Gaps(gaps)
	}
	rest := time.Duration(min(s.Wake()-clock.Now(), lineUpAhead.Microseconds())) * time.Microsecond
	if rest > 2*lastStretch {
		rest = min(rest-lastStretch, loop.Beat(time.Second))
	}
	return restUnless(unfinished || w.results.Len() > 0, rest)
}

func restUnless(busy bool, d time.Duration) time.Duration {
	if busy {
		return 0
	}
	return d
}

func (w *worker) define(n int) {
	for _, r := range w.defs.Take(n) {
		w.shard.Define(r.def, r.seq, r.heard)
	}
}

// step applies waiting results, lets fn add to the batch, and publishes it.
func (w *worker) step(ctx context.Context, need phase, fn func(now int64)) error {
	// The time is read first: a freeze after the check cannot make it later.
	s, now := w.shard, w.cfg.Monitor.Now()
	if !w.is(need) {
		return ErrNotOwner
	}
	heard := w.hear(now)
	fn(now)
	if len(s.Batch.Messages) > 0 {
		seq, err := w.writer.Publish(ctx, s.Batch.Messages)
		if err != nil {
			if !errors.Is(err, stream.ErrMoved) {
				w.at.Until = now
			}
			s.Rollback()
			w.fail(err)
			return err
		}
		w.at.Seq = seq
		w.failures.Store(0)
		w.cfg.Stored(&s.Batch, w.cfg.Monitor.Now())
		w.cfg.Monitor.Report(health.Publishing, nil)
	}
	s.Commit()
	if w.at.Heard = heard; s.Tally().OpenRuns == 0 {
		w.at.Heard = max(heard, w.at.Seq)
	}
	w.publishTally()
	return nil
}

func (w *worker) publishTally() {
	w.backlog.Store(int64(w.shard.Tally().Backlog))
	w.openRuns.Store(int64(w.shard.Tally().OpenRuns))
	if w.shard.Tally().OpenRuns > 0 && !w.listening.Load() {
		w.listen.Send()
	}
}

// fail gives up the writer. Nothing is ever sent again blindly: the shard is
// fenced anew, and the stream says what was stored.
func (w *worker) fail(err error) {
	if errors.Is(err, stream.ErrMoved) {
		w.cfg.Log.Info("the shard's fence has moved", "shard", w.number)
	} else {
		w.cfg.Monitor.Report(health.Publishing, err)
	}
	w.failures.Add(1)
	w.enter(idle)
}
