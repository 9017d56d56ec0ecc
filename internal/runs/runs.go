// Package runs decides what becomes of a trigger that is ready: whether it goes
// out, waits or is skipped, and for a tracked run, its time-outs, retries and
// results. It is pure. For an untracked schedule it only fires.
package runs

import (
	"slices"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/schemas"
)

// MaxQueue is how many live triggers of one schedule may wait for a place.
const MaxQueue = 1000

// Admit sends, queues or skips a live trigger that falls under the revision d.
// It reports whether it was sent.
func Admit(t *progress.Turn, d *catalog.Def, o progress.Order) bool {
	wait, skip := verdict(t)
	// One that was due before a pause stays behind those that the pause holds.
	switch wait = wait || len(t.Extra().Queue) > 0 && o.ID.Source() != schemas.SourceManual; {
	case skip != "":
		t.Skip(d, o, skip)
	case wait:
		t.Note(o.ID, progress.Note{Op: progress.OpQueue, ShiftedFrom: o.ShiftedFrom, Missed: o.Missed, Payload: o.Payload})
	default:
		Start(t, d, o)
		return true
	}
	return false
}

// Contested reports whether Admit would skip a trigger or cancel a run for it,
// which a result that has yet to be read could make wrong.
func Contested(t *progress.Turn) bool {
	return !HasPlace(t) && (t.Def.Options.Run.Overlap == schemas.OverlapKillAndRun || WouldSkip(t) != "")
}

// WouldSkip returns why Admit would skip a trigger now, or "".
func WouldSkip(t *progress.Turn) schemas.Reason {
	_, skip := verdict(t)
	return skip
}

func verdict(t *progress.Turn) (wait bool, skip schemas.Reason) {
	run, more := t.Def.Options.Run, t.Extra()
	if admitsLive(t) {
		return false, ""
	}
	live := 0
	for _, open := range more.Runs {
		if !open.CatchUp {
			live++
		}
	}
	switch {
	case run.Overlap == schemas.OverlapSkip && live >= run.MaxConcurrent:
		return false, schemas.ReasonOverlap
	case len(more.Queue) >= MaxQueue:
		return false, schemas.ReasonQueueFull
	}
	return true, ""
}

// admitsLive reports whether a live trigger may start now. The queue is empty
// then, or held by a pause, because Tend comes first.
func admitsLive(t *progress.Turn) bool {
	run := t.Def.Options.Run
	return HasPlace(t) || run.Overlap == schemas.OverlapAllow || run.Overlap == schemas.OverlapKillAndRun
}

// HasPlace reports whether a run can start without passing max_concurrent.
func HasPlace(t *progress.Turn) bool {
	run := t.Def.Options.Run
	return run == nil || len(t.Extra().Runs) < run.MaxConcurrent
}

// Start sends a trigger's first attempt. Under kill_and_run it makes room first.
func Start(t *progress.Turn, d *catalog.Def, o progress.Order) {
	run := t.Def.Options.Run
	if run == nil {
		t.Fire(d, o, progress.Attempt{})
		return
	}
	for run.Overlap == schemas.OverlapKillAndRun && !HasPlace(t) {
		t.Cancel(t.More.Runs[0], schemas.ReasonReplaced, 0)
	}
	t.Fire(d, o, progress.Attempt{Number: 1, Max: run.MaxRetries + 1, Timeout: run.Timeout})
}

// nextQueued returns the first queued trigger that may start now. A pause
// holds back all but manual ones.
func nextQueued(t *progress.Turn) (progress.Order, bool) {
	queue := t.Extra().Queue
	i := slices.IndexFunc(queue, func(o progress.Order) bool {
		return !t.Def.Paused(t.Now) || o.ID.Source() == schemas.SourceManual
	})
	if i < 0 || !admitsLive(t) {
		return progress.Order{}, false
	}
	return queue[i], true
}
