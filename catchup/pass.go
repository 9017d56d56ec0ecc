package catchup

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belfry/belfry/emitter"
	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/progress"
)

const (
	// spansAtOnce is how many gaps hold up a shard's live triggers at a time.
	spansAtOnce = 200
	// roundTakes is about how long that many of every shard take.
	roundTakes = 30 * time.Millisecond
)

// ranked is a gap with its place in the pass.
type ranked struct {
	gap         *emitter.Gap
	name        string
	next        int64
	withinLimit bool
}

// rank orders gaps by their next occurrence, since a schedule fires again only
// once its gap is on record. The limit goes to those at the far end.
func rank(gaps []emitter.Gap, limit int) (byShard [catalog.Shards][]ranked) {
	slices.SortFunc(gaps, func(a, b emitter.Gap) int { return cmp.Compare(a.Next, b.Next) })
	for i := range slices.Backward(gaps) {
		g := &gaps[i]
		r := ranked{g, g.Def.Name, g.Next, limit > 0 && limited(g.Def) && refuseLatest(g.Def, g.Began, g.Next, g.Noticed) == ""}
		if r.withinLimit {
			limit--
		}
		shard := catalog.ShardOf(r.name)
		if byShard[shard] == nil {
			byShard[shard] = make([]ranked, 0, len(gaps)/(catalog.Shards-1))
		}
		byShard[shard] = append(byShard[shard], r)
	}
	// NATS's index of subjects takes names in faster when they come in order.
	// One shard is sorted at a time, which leaves processors for live triggers.
	for _, list := range byShard {
		slices.SortFunc(list, func(a, b ranked) int { return cmp.Or(cmp.Compare(a.next, b.next), strings.Compare(a.name, b.name)) })
	}
	return byShard
}

// Pass puts on record the gaps that one interruption left. Those of a shard
// that is lost meanwhile are found again by whoever takes it.
func (r *Recovery) Pass(ctx context.Context, gaps []emitter.Gap) {
	// Those that are due again soon take none of the limit, and need not wait for a million to be ranked.
	pressing := 0
	for i, g := range gaps {
		if g.Next <= g.Noticed+soon {
			gaps[i], gaps[pressing] = gaps[pressing], g
			pressing++
		}
	}
	r.recordAll(ctx, rank(gaps[:pressing], 0))
	r.recordAll(ctx, rank(gaps[pressing:], r.cfg.Limit))
}

// recordAll goes round the shards, so that each gets through its gaps in step with the others.
func (r *Recovery) recordAll(ctx context.Context, byShard [catalog.Shards][]ranked) {
	for left := true; left; {
		loop.Sleep(ctx, loop.GiveWay(time.Now(), roundTakes))
		var round errgroup.Group
		round.SetLimit(max(r.cfg.ShardsAtOnce, 1))
		left = false
		for shard, waiting := range byShard {
			if len(waiting) > 0 {
				left = true
				round.Go(func() error { byShard[shard] = r.recordSome(ctx, shard, waiting); return nil })
			}
		}
		_ = round.Wait() // none fails
	}
}

// recordSome returns the gaps that are left to record.
func (r *Recovery) recordSome(ctx context.Context, shard int, waiting []ranked) []ranked {
	err := r.cfg.Shards.Do(ctx, shard, func(s *emitter.Shard, now int64) {
		for len(waiting) > 0 && len(s.Batch.Messages) < spansAtOnce && !s.Batch.Full() {
			next := waiting[0]
			s.Recover(*next.gap, now, func(t *progress.Turn) { record(t, *next.gap, next.withinLimit) })
			waiting = waiting[1:]
		}
	})
	if err != nil {
		return nil
	}
	return waiting
}
