package catchup

import (
	"cmp"
	"context"
	"slices"

	"github.com/belfry/belfry/emitter"
	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/progress"
)

// spansAtOnce is how many gaps hold up a shard's live triggers at a time.
const spansAtOnce = 200

// ranked is a gap with its place in the pass.
type ranked struct {
	gap         *emitter.Gap
	next        int64
	withinLimit bool
}

// rank orders gaps by their next occurrence, since a schedule fires again only
// once its gap is on record. The limit goes to those at the far end.
func rank(gaps []emitter.Gap, limit int) (byShard [catalog.Shards][]ranked) {
	all := make([]ranked, len(gaps))
	for i := range gaps {
		all[i] = ranked{gap: &gaps[i], next: nextDue(gaps[i].Def, gaps[i].Noticed)}
	}
	slices.SortFunc(all, func(a, b ranked) int { return cmp.Compare(a.next, b.next) })
	for i := len(all) - 1; i >= 0 && limit > 0; i-- {
		if g := all[i].gap; limited(g.Def) && refuseLatest(g.Def, g.Began, all[i].next, g.Noticed) == "" {
			all[i].withinLimit = true
			limit--
		}
	}
	for _, r := range all {
		shard := catalog.ShardOf(r.gap.Def.Name)
		byShard[shard] = append(byShard[shard], r)
	}
	return byShard
}

// Pass puts on record the gaps that one interruption left. Those of a shard
// that is lost meanwhile are found again by whoever takes it.
func (r *Recovery) Pass(ctx context.Context, gaps []emitter.Gap) {
	byShard := rank(gaps, r.cfg.Limit)
	for left := true; left; {
		left = false
		for shard, waiting := range byShard {
			if len(waiting) == 0 {
				continue
			}
			err := r.cfg.Shards.Do(ctx, shard, func(s *emitter.Shard, now int64) {
				for len(waiting) > 0 && len(s.Batch.Messages) < spansAtOnce && !s.Batch.Full() {
					next := waiting[0]
					s.Recover(*next.gap, now, func(t *progress.Turn) { record(t, *next.gap, next.withinLimit) })
					waiting = waiting[1:]
				}
			})
			if byShard[shard], left = waiting, true; err != nil {
				byShard[shard] = nil
			}
		}
	}
}
