package catchup

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/belfry/belfry/emitter"
	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/progress"
)

const (
	// spansAtOnce is how many gaps hold up a shard's live triggers at a time.
	spansAtOnce = 200
	// turnTakes is about how long that many take, behind those of other shards.
	turnTakes = 15 * time.Millisecond
)

// backlog is one shard's gaps that are yet to be recorded, in order.
type backlog struct {
	gaps        []emitter.Gap
	withinLimit []bool
}

// rank orders each shard's gaps by their next occurrence, since a schedule fires
// again only once its gap is on record. Equals keep their order, which is mostly
// that of names: NATS takes those in faster. The limit goes to the far end.
func rank(byShard [][]emitter.Gap, limit int) []backlog {
	all, unranked := make([]backlog, len(byShard)), make([]int, len(byShard))
	for i, gaps := range byShard {
		slices.SortStableFunc(gaps, func(a, b emitter.Gap) int { return cmp.Compare(a.Next, b.Next) })
		all[i], unranked[i] = backlog{gaps, make([]bool, len(gaps))}, len(gaps)
	}
	for limit > 0 {
		var g *emitter.Gap
		var of int
		for i, n := range unranked {
			if n > 0 && (g == nil || cmp.Or(cmp.Compare(byShard[i][n-1].Next, g.Next), cmp.Compare(n, unranked[of])) > 0) {
				g, of = &byShard[i][n-1], i
			}
		}
		if g == nil {
			break
		}
		if unranked[of]--; limited(g.Def) && refuseLatest(g.Def, g.Began, g.Next, g.Noticed) == "" {
			all[of].withinLimit[unranked[of]] = true
			limit--
		}
	}
	return all
}

// Pass puts on record the gaps that one interruption left, given a list for each
// shard. Those of a shard that is lost meanwhile are found again by whoever takes it.
func (r *Recovery) Pass(ctx context.Context, byShard ...[]emitter.Gap) {
	// Those that are due again soon take none of the limit, and need not wait for a million to be ranked.
	isPressing := func(g emitter.Gap) bool { return g.Next <= g.Noticed+soon }
	pressing := make([][]emitter.Gap, len(byShard))
	for i, gaps := range byShard {
		for _, g := range gaps {
			if isPressing(g) {
				pressing[i] = loop.Append(pressing[i], g)
			}
		}
	}
	r.recordAll(ctx, rank(pressing, 0))
	for i, gaps := range byShard {
		byShard[i] = slices.DeleteFunc(gaps, isPressing)
	}
	r.recordAll(ctx, rank(byShard, r.cfg.Limit))
}

// recordAll gives the shards turns, so that each gets through its gaps in step with the others.
func (r *Recovery) recordAll(ctx context.Context, all []backlog) {
	var turns loop.Mailbox[backlog]
	turns.Put(all...)
	var recorders sync.WaitGroup
	for range max(r.cfg.ShardsAtOnce, 1) {
		recorders.Go(func() {
			for next := turns.Take(1); len(next) > 0; next = turns.Take(1) {
				if b := next[0]; len(b.gaps) > 0 && r.recordSome(ctx, &b) == nil {
					turns.Put(b)
				}
			}
		})
	}
	recorders.Wait()
}

func (r *Recovery) recordSome(ctx context.Context, b *backlog) error {
	loop.Sleep(ctx, loop.GiveWay(time.Now(), turnTakes))
	return r.cfg.Shards.Do(ctx, catalog.ShardOf(b.gaps[0].Def.Name), func(s *emitter.Shard, now int64) {
		for len(b.gaps) > 0 && len(s.Batch.Messages) < spansAtOnce && !s.Batch.Full() {
			s.Recover(b.gaps[0], now, func(t *progress.Turn) { record(t, b.gaps[0], b.withinLimit[0]) })
			b.gaps, b.withinLimit = b.gaps[1:], b.withinLimit[1:]
		}
	})
}
