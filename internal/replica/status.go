package replica

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/metrics"
	"github.com/belfry/belfry/schemas"
)

func (r *replica) status(ctx context.Context) schemas.Status {
	reports := r.gather(ctx)
	slices.SortFunc(reports, func(a, b report) int { return cmp.Compare(a.ID, b.ID) })
	s := schemas.Status{
		Namespace: r.Namespace, Schedules: r.gauges().Schedules, Attended: attended(reports), Shards: catalog.Shards,
		Timezone: r.Timezone, MinInterval: schemas.Duration(time.Duration(r.MinInterval).String()),
		LatenessHistory: []schemas.Lateness{}, RecentMisses: []schemas.Missed{},
	}
	for _, one := range reports {
		s.Replicas = append(s.Replicas, one.Replica)
		s.Backlog, s.OpenRuns = s.Backlog+one.Backlog, s.OpenRuns+one.OpenRuns
		s.Lateness, s.RecentMisses = worst(one.Minute, s.Lateness), append(s.RecentMisses, one.Misses...)
		for _, period := range one.History {
			i, found := slices.BinarySearchFunc(s.LatenessHistory, period.At, func(l schemas.Lateness, at time.Time) int { return l.At.Compare(at) })
			if found {
				s.LatenessHistory[i] = worst(period, s.LatenessHistory[i])
			} else {
				s.LatenessHistory = slices.Insert(s.LatenessHistory, i, period)
			}
		}
	}
	slices.SortStableFunc(s.RecentMisses, func(a, b schemas.Missed) int { return b.NoticedAt.Compare(a.NoticedAt.Time) })
	s.RecentMisses = s.RecentMisses[:min(len(s.RecentMisses), metrics.RecentMisses)]
	return s
}

func worst(a, b schemas.Lateness) schemas.Lateness {
	return schemas.Lateness{At: a.At, Triggers: a.Triggers + b.Triggers, P50: max(a.P50, b.P50), P99: max(a.P99, b.P99), Max: max(a.Max, b.Max)}
}

func (r *replica) gauges() metrics.Gauges {
	s := r.session.Load()
	if s == nil {
		return metrics.Gauges{}
	}
	shards, tally := s.emitter.Status()
	return metrics.Gauges{Schedules: s.control.Catalog.Count(), Shards: len(shards), Backlog: tally.Backlog, OpenRuns: tally.OpenRuns}
}
