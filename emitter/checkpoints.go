package emitter

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/belfry/belfry/internal/health"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/store"
)

const (
	// restate is the longest between two checkpoints of a shard in Redis, bursts aside.
	restate = 5 * time.Second
	// longBurst is how long checkpoints wait for a burst to end.
	longBurst = 2 * restate
	// restPerRow spaces large checkpoints out, so that schedules which fire
	// every second are not also written every second.
	restPerRow = time.Millisecond
	// largeSave is about how long a checkpoint of a shard of a million takes.
	largeSave = 100 * time.Millisecond
	// A fence is renewed once it is this old, or the stream is this far past it.
	// That bounds what a successor has to replay, and keeps a full stream from dropping it.
	fenceAge = time.Hour
	fenceLag = 20_000
)

// saveCheckpoints does the bookkeeping between two seconds, and after any
// burst, so that it is never on the way to a publish.
func (e *Emitter) saveCheckpoints(ctx context.Context) {
	for tick := 0; loop.Sleep(ctx, loop.Beat(time.Second)); tick++ {
		for waited := time.Now(); e.Busy() && time.Since(waited) < longBurst && loop.Sleep(ctx, 20*time.Millisecond); {
		}
		var err error
		for _, w := range e.workers {
			switch {
			case w.is(loaded):
				loop.Sleep(ctx, loop.GiveWay(time.Now(), largeSave))
				if w.renewFence(ctx); err == nil && time.Now().UnixNano() >= w.restUntil.Load() {
					err = w.save(ctx)
				}
			case err == nil && tick%5 == 0 && !w.leased.Load():
				err = w.learnSettled(ctx, e.defined.Load(), e.cfg.Store.Header)
			}
		}
		e.cfg.Monitor.Report(health.Checkpointing, err)
		e.saveCopies(ctx)
	}
}

func (w *worker) renewFence(ctx context.Context) {
	w.locked(func() {
		if !w.is(loaded) || w.cfg.Monitor.LastSeq() < w.writer.Fence().Seq+fenceLag && w.writer.Age() < fenceAge {
			return
		}
		if err := w.writer.Renew(context.WithoutCancel(ctx)); err != nil {
			w.fail(err)
			return
		}
		if w.at.Seq = w.writer.Fence().Seq; w.shard.Tally().OpenRuns == 0 {
			w.at.Heard = w.at.Seq
		}
	})
}

// header describes the shard as it is. While it fires, what it publishes next
// is in no checkpoint until horizon. The lock must be held.
func (w *worker) header(horizon int64) progress.Header {
	h, seen := w.at, w.defined.Load()
	w.define(everything)
	h.Bucket, h.Settled = w.cfg.Streams.Bucket.Created, w.shard.Settled(seen)
	if w.leased.Load() {
		h.Until = horizon
	}
	w.settled.Store(h.Settled)
	w.wake.Send()
	return h
}

// save writes to Redis what has changed, or the whole shard if Redis lacks the
// last checkpoint.
func (w *worker) save(ctx context.Context) error {
	w.saving.Lock()
	defer w.saving.Unlock()
	var cp progress.Checkpoint
	var last progress.Header
	w.locked(func() {
		if w.at.Term == 0 {
			return
		}
		period := restate.Microseconds()
		cp.Header = w.header((w.cfg.Monitor.Now()/period+2)*period + longBurst.Microseconds())
		cp.Rows, last, w.saved = w.shard.Changes(), w.saved, progress.Header{}
		if cp.Partial = last.Term != 0; !cp.Partial {
			cp.Rows = w.shard.Rows()
		}
	})
	if cp.Term == 0 {
		return nil
	}
	w.restUntil.Store(time.Now().Add(min(time.Duration(len(cp.Rows))*restPerRow, restate)).UnixNano())
	if cp.Header != last || len(cp.Rows) > 0 {
		ctx, cancel := context.WithTimeout(ctx, loadPatience)
		defer cancel()
		if err := w.cfg.Store.Save(ctx, w.number, cp, last); errors.Is(err, store.ErrBehind) || errors.Is(err, store.ErrSuperseded) {
			return nil // the next is whole, if the shard is still this replica's
		} else if err != nil {
			return err
		}
	}
	w.locked(func() {
		if w.at.Term == cp.Term {
			w.saved = cp.Header
		}
	})
	return nil
}

// LearnSettled reads which old revisions the shards' owners have done with, so
// that loading the bucket need not keep them. It returns Settled.
func (e *Emitter) LearnSettled(ctx context.Context, bucketEnd uint64) uint64 {
	var all sync.WaitGroup
	for _, w := range e.workers {
		all.Go(func() {
			if w.learnSettled(ctx, bucketEnd, e.cfg.Store.Header) != nil || w.settled.Load() == 0 {
				_ = w.learnSettled(ctx, bucketEnd, e.cfg.Streams.Copies().Header) // failing that, all are kept
			}
		})
	}
	all.Wait()
	return e.Settled()
}

func (w *worker) learnSettled(ctx context.Context, bucketEnd uint64, header func(context.Context, int) (progress.Header, error)) error {
	ctx, cancel := context.WithTimeout(ctx, headerPatience)
	defer cancel()
	h, err := header(ctx, w.number)
	// A sequence past the end is from before the bucket was restored.
	if h.Bucket == w.cfg.Streams.Bucket.Created && h.Settled <= bucketEnd {
		w.settled.Store(h.Settled)
	}
	return err
}
