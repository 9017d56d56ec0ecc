package emitter

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/health"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/progress"
)

const (
	// copyEvery is how often a shard that has changed is copied to NATS.
	copyEvery = 2 * time.Minute
	// rowsToCopy is how many rows are enough for one second.
	rowsToCopy = 10_000
)

// outdatedCopy is a shard whose copy ends at the sequence seq.
type outdatedCopy struct {
	shard, rows int
	seq         uint64
}

// copyNext chooses one second's copies. The oldest go first: a successor that
// finds Redis empty replays from there, and this replica may not last long.
func copyNext(all []outdatedCopy) []outdatedCopy {
	slices.SortStableFunc(all, func(a, b outdatedCopy) int { return cmp.Compare(a.seq, b.seq) })
	n := 0
	for rows := 0; n < len(all) && rows < rowsToCopy; n++ {
		rows += all[n].rows
	}
	return all[:n]
}

func (e *Emitter) saveCopies(ctx context.Context) {
	var outdated []outdatedCopy
	for i, w := range e.workers {
		if !w.is(firing) {
			continue
		}
		w.locked(func() {
			changed := w.copied.Term != w.at.Term || w.copied.Seq != w.at.Seq && time.Since(w.copiedAt) > copyEvery
			if changed && w.shard.held < crowd { // a large recovery would outdate it at once
				outdated = append(outdated, outdatedCopy{i, len(w.shard.entries), w.copied.Seq})
			}
		})
	}
	for _, next := range copyNext(outdated) {
		if !loop.Sleep(ctx, loop.GiveWay(time.Now(), largeSave)) || !e.cfg.Monitor.Check(health.Copying, e.workers[next.shard].copy(ctx)) {
			return
		}
	}
}

// copy writes the whole shard to NATS.
func (w *worker) copy(ctx context.Context) error {
	var cp progress.Checkpoint
	w.locked(func() {
		if w.at.Term != 0 {
			cp = progress.Checkpoint{Header: w.header(catalog.Never), Rows: w.shard.Rows()}
		}
	})
	if cp.Term == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, loadPatience)
	defer cancel()
	err := w.cfg.Streams.Copies().Save(ctx, w.number, cp)
	if err == nil {
		w.locked(func() { w.copied, w.copiedAt = cp.Header, time.Now() })
	}
	return err
}
