package catchup

import (
	"context"

	"github.com/belfry/belfry/emitter"
	"github.com/belfry/belfry/internal/catalog"
)

// Backlog puts a schedule that has planned triggers in the lane, unless it is
// there already. It never blocks.
func (r *Recovery) Backlog(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.enter(name)
	r.work.Send()
}

func (r *Recovery) enter(name string) {
	if _, in := r.inLane[name]; !in {
		r.inLane[name], r.lane = struct{}{}, append(r.lane, name)
		delete(r.waiting, name)
	}
}

// take removes up to n schedules from the front of the lane.
func (r *Recovery) take(n int, now int64) (byShard [catalog.Shards][]string, taken int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now >= r.nextOpening {
		r.nextOpening = catalog.Never
		for name, until := range r.waiting {
			if until <= now {
				r.enter(name)
			} else {
				r.nextOpening = min(r.nextOpening, until)
			}
		}
	}
	taken = min(n, len(r.lane))
	for _, name := range r.lane[:taken] {
		shard := catalog.ShardOf(name)
		byShard[shard] = append(byShard[shard], name)
		delete(r.inLane, name)
	}
	r.lane = r.lane[taken:]
	return byShard, taken
}

func (r *Recovery) comeBack(name string, at int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at != catalog.Never {
		r.waiting[name], r.nextOpening = at, min(r.nextOpening, at)
	}
}

// Round sends up to n catch-ups, shared evenly among the schedules at the front
// of the lane, and returns how many it sent and how many schedules it visited.
// Those with more to send go to the end of the lane.
func (r *Recovery) Round(ctx context.Context, n int) (sent, visited int) {
	byShard, visited := r.take(n, r.cfg.Now())
	for shard, names := range byShard {
		if names == nil {
			continue
		}
		// If this fails, the shard's next takeover puts its schedules in the lane again.
		_ = r.cfg.Shards.Do(ctx, shard, func(s *emitter.Shard, now int64) {
			for _, name := range names {
				if t := s.Visit(name, now); t != nil {
					count, again := send(t, n/visited, r.cfg.Grace)
					sent += count
					r.comeBack(name, again)
				}
			}
		})
	}
	return sent, visited
}
