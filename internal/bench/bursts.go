package bench

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/belfry/belfry/schemas"
)

const (
	fullBurst = 100_000
	// burstTurn is a race's turn for plain schedules on one node.
	burstTurn = 4
)

// A burst is a race of Belfry, the peer and the floor.
type burst struct {
	full, nodes int
	turn        float64
	form        shape
	plotted     bool
	score       score
	target      target
}

var (
	burstOfOne         = burst{1, 1, burstTurn, plain, true, belfryLessFloor, target{most: 0.001}}
	burstOfThousand    = burst{1000, 1, burstTurn, plain, true, peerOverBelfry, target{least: 1, aim: 2}}
	burstOfTenThousand = burst{10_000, 1, burstTurn, plain, true, peerOverBelfry, target{}}
	burstOnOneNode     = burst{fullBurst, 1, burstTurn, plain, true, peerOverBelfry, target{least: 2, aim: 3}}
	burstOnCluster     = burst{fullBurst, 3, 5, plain, false, peerOverBelfry, target{least: 2, aim: 2.7}}
	burstOfVaried      = burst{fullBurst, 1, 6, varied, false, peerOverBelfry, target{least: 1.5, aim: 2}}
)

func (c burst) run(ctx context.Context, s *session) error {
	r := race{n: c.full, runs: s.Runs, turn: c.turn}
	if c.full > 1 {
		r.n = s.size(c.full)
	}
	if c.full <= 1000 {
		r.runs = 2*s.Runs - 1 // milliseconds are noisy, and these runs are short
	}
	result := row{figure: "p99 lateness, " + count(r.n) + " due", unit: seconds, score: c.score, target: c.target}
	columns := map[string]*samples{sideBelfry: &result.belfry, sidePeer: &result.peer, sideFloor: &result.floor}
	for _, side := range Sides {
		if !s.wantsSide(side) {
			continue
		}
		who, err := s.newRunner(ctx, side, c.nodes)
		if err != nil {
			return err
		}
		r.entrants = append(r.entrants, entrant{who, c.form})
	}
	tallies, err := r.run(ctx, s)
	if err != nil {
		return err
	}
	for i, fired := range tallies {
		side := r.entrants[i].place().label
		if first := tallies[0]; math.Abs(float64(fired.size)/float64(first.size)-1) > 0.01 {
			return fmt.Errorf("the bodies are not equal: %d bytes from %s, and %d from the first side", fired.size/fired.got, side, first.size/first.got)
		}
		*columns[side] = fired.each(0.99)
		if c.plotted {
			s.points = append(s.points, point{side, r.n, columns[side].median()})
		}
	}
	s.report(result)
	return nil
}

func (s *session) newRunner(ctx context.Context, side string, nodes int) (runner, error) {
	switch side {
	case sidePeer:
		return s.newPeer(nodes)
	case sideFloor:
		return s.newFloor(nodes)
	default:
		return s.newBelfry(ctx, side, nodes, 1)
	}
}

// variants races Belfry against itself.
func variants(ctx context.Context, s *session) error {
	base, err := s.newBelfry(ctx, "baseline", 1, 1)
	if err != nil {
		return err
	}
	restricted, err := base.restricted(ctx)
	if err != nil {
		return err
	}
	type variant struct {
		name, figure string
		replicas     int
		form         shape
	}
	wanted := slices.DeleteFunc([]variant{
		{"replicas", "three replicas against one", 3, plain},
		{"windows", "windows and holidays against none", 1, restricted},
	}, func(v variant) bool { return !s.wants(v.name) })
	r := race{n: s.size(fullBurst), runs: s.Runs, turn: 3, entrants: []entrant{{base, plain}}}
	for _, v := range wanted {
		b, err := s.newBelfry(ctx, v.name, 1, v.replicas)
		if err != nil {
			return err
		}
		r.entrants = append(r.entrants, entrant{b, v.form})
	}
	tallies, err := r.run(ctx, s)
	if err != nil {
		return err
	}
	for i, v := range wanted {
		s.begin(v.name)
		s.report(row{
			figure: fmt.Sprintf("p99 lateness, %s due: %s", count(r.n), v.figure), unit: seconds,
			belfry: tallies[i+1].each(0.99), baseline: tallies[0].each(0.99), score: belfryOverBaseline,
		})
	}
	return nil
}

// restricted is plain with windows that are open now, and the holidays of a
// region in which today is none.
func (b *belfry) restricted(ctx context.Context) (shape, error) {
	now := time.Now().UTC()
	hours := func(from, to int) string {
		return now.Add(time.Duration(from)*time.Hour).Format("15:04-") + now.Add(time.Duration(to)*time.Hour).Format("15:04")
	}
	windows := schemas.Windows{"default": {hours(-1, 2), hours(5, 8)}}
	for _, region := range []string{"US", "DE", "JP", "TH"} {
		form := func(in inputs, i int, seconds []int) schemas.Schedule {
			s := plain(in, i, seconds)
			s.Windows, s.Holidays = windows, &schemas.Holidays{Regions: []string{region}}
			return s
		}
		const minutes = 20
		reply, err := b.api.Preview(ctx, schemas.PreviewRequest{Schedule: form(b.s.inputs, 0, []int{0}), Count: minutes})
		if err != nil || len(reply.Next) == minutes && time.Until(reply.Next[minutes-1]) <= minutes*time.Minute {
			return form, err
		}
	}
	return nil, fmt.Errorf("%s is a holiday in every region that the case knows", now.Format(time.DateOnly))
}

// caller is a Belfry whose API is called during each burst, and before it.
type caller struct {
	*belfry
	calls []*call
}

type call struct {
	verb          string
	do            func() error
	before, burst samples
}

// apiSpan is how long calls are made for. A burst of 100,000 lasts longer.
const apiSpan = 300 * time.Millisecond

func (c caller) act(ctx context.Context, due time.Time) error {
	for _, start := range []time.Time{due.Add(-1500 * time.Millisecond), due} {
		if err := sleepUntil(ctx, start); err != nil {
			return err
		}
		took := make([]samples, len(c.calls))
		for i := 0; i < len(c.calls) || time.Since(start) < apiSpan; i++ {
			one, err := stopwatch(c.calls[i%len(c.calls)].do)
			if err != nil {
				return err
			}
			took[i%len(c.calls)] = append(took[i%len(c.calls)], one)
		}
		for i, call := range c.calls {
			into := &call.before
			if start.Equal(due) {
				into = &call.burst
			}
			*into = append(*into, took[i].quantile(1))
		}
	}
	return nil
}

func apiInBurst(ctx context.Context, s *session) error {
	b, err := s.newBelfry(ctx, sideBelfry, 1, 1)
	if err != nil {
		return err
	}
	n, saved := s.size(fullBurst), 0
	c := caller{b, []*call{
		{verb: "get", do: func() error {
			_, err := b.api.Get(ctx, s.name(jobs, s.rand.IntN(n)))
			return err
		}},
		{verb: "put", do: func() error {
			saved++
			_, err := b.api.Put(ctx, s.name("extra", saved), s.resting(saved))
			return err
		}},
	}}
	r := race{n: n, runs: s.Runs, turn: burstTurn, shortest: 3, entrants: []entrant{{c, plain}}}
	if _, err := r.run(ctx, s); err != nil {
		return err
	}
	for _, call := range c.calls {
		s.report(row{
			figure: fmt.Sprintf("slowest %s in a burst of %s, against before it", call.verb, count(n)), unit: seconds,
			belfry: call.burst, baseline: call.before, score: belfryOverBaseline,
		})
	}
	return nil
}
