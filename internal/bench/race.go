package bench

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"
)

// A runner is one side in a race.
type runner interface {
	place() *site
	// load saves n schedules that are due at these seconds of every minute.
	load(ctx context.Context, n int, seconds []int, form shape) error
	// act is called shortly before each due time.
	act(ctx context.Context, due time.Time) error
}

type entrant struct {
	runner
	form shape
}

// A race gives its entrants turns of a few seconds, in an order that rotates.
// The turns repeat every minute, so an ordinary cron can name them, and
// schedules are loaded once for any number of bursts.
type race struct {
	n, runs int
	// turn is the seconds that a burst of 100,000 and its aftermath are given.
	turn float64
	// shortest is the least seconds that a turn lasts at any size.
	shortest int
	entrants []entrant
}

// turns lists, for each entrant, the seconds of a minute at which its turns start.
func turns(entrants, length int) [][]int {
	starts := make([][]int, entrants)
	for slot := range 60 / length / entrants * entrants {
		who := (slot + slot/entrants) % entrants
		starts[who] = append(starts[who], slot*length)
	}
	return starts
}

// run returns a verified tally for each entrant, with one due time for each run.
func (r race) run(ctx context.Context, s *session) ([]*tally, error) {
	length := min(max(r.shortest, int(math.Ceil(r.turn*float64(r.n)/fullBurst))), 60/len(r.entrants))
	starts := turns(len(r.entrants), length)
	var sites []*site
	for i, e := range r.entrants {
		if err := e.load(ctx, r.n, starts[i], e.form); err != nil {
			return nil, fmt.Errorf("load %s: %w", e.place().label, err)
		}
		sites = append(sites, e.place())
	}
	s.logf("loaded %s schedules on each side", count(r.n))
	runtime.GC()
	dues := make([][]time.Time, len(sites))
	after := make([]uint64, len(sites))
	for i, at := range sites {
		var err error
		if after[i], err = at.end(ctx, ns.Stream()); err != nil {
			return nil, err
		}
	}
	take := func() error {
		t := secondAfter(max(1500*time.Millisecond, time.Duration(length)*time.Second/2))
		for left := r.runs * len(sites); left > 0; t = t.Add(time.Second) {
			i := slices.IndexFunc(starts, func(own []int) bool { return slices.Contains(own, int(t.Unix()%60)) })
			if i < 0 || len(dues[i]) == r.runs {
				continue
			}
			dues[i], left = append(dues[i], t), left-1
			if err := r.entrants[i].act(ctx, t); err != nil {
				return err
			}
		}
		return sleepUntil(ctx, t.Add(time.Duration(length)*time.Second-1500*time.Millisecond))
	}
	if err := s.meter(ctx, fmt.Sprint(r.runs, " turns"), take, sites...); err != nil {
		return nil, err
	}
	var tallies []*tally
	for i, at := range sites {
		fired := expectLive(jobs, r.n, dues[i]...)
		if err := at.verify(ctx, after[i], fired); err != nil {
			return nil, err
		}
		if longest := fired.overall(1); longest > float64(length) {
			s.logf("warning: a burst of %s took %s, and ran into the next turn after %d s", at.label, seconds(longest), length)
		}
		at.close()
		tallies = append(tallies, fired)
	}
	return tallies, nil
}
