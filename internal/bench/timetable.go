package bench

import (
	"context"
	"time"
)

// timetableEdit edits twice in a run. The first edit makes nothing due, and
// shows what retiming does to other schedules. The second makes every user due
// at once: the last to fire was retimed by then.
func timetableEdit(ctx context.Context, s *session) error {
	b, err := s.newShared(ctx, s.size(100_000), nil)
	if err != nil {
		return err
	}
	if err := b.addProbes(ctx); err != nil {
		return err
	}
	live := probeRow("in the 3 s after an edit")
	retimed := row{figure: "from an edit to " + count(b.users) + " users retimed and fired", unit: seconds, target: target{most: 2}}
	err = alternate(s.Runs, trial{&live.belfry, func() (float64, error) {
		first := secondAfter(time.Second)
		return b.probe(ctx, "an edit", first, 3*time.Second, func() error {
			if err := sleepUntil(ctx, first.Add(-time.Duration(5+s.rand.IntN(45))*time.Millisecond)); err != nil {
				return err
			}
			return b.rest(ctx)
		})
	}}, trial{&retimed.belfry, func() (float64, error) {
		const lead = 500 * time.Millisecond
		due := secondAfter(time.Second)
		if err := sleepUntil(ctx, due.Add(-lead)); err != nil {
			return 0, err
		}
		r, err := b.armAt(ctx, due)
		if err != nil {
			return 0, err
		}
		fired, err := b.fired(ctx, r)
		if err != nil {
			return 0, err
		}
		return lead.Seconds() + fired.overall(1), nil
	}})
	if err == nil {
		s.report(retimed, live)
	}
	return err
}

// probe calls disturb, and returns the probes' p99 lateness over a span from first.
func (b *belfry) probe(ctx context.Context, what string, first time.Time, span time.Duration, disturb func() error) (float64, error) {
	after, err := b.end(ctx, ns.Stream())
	if err != nil {
		return 0, err
	}
	err = b.s.meter(ctx, what, func() error {
		if err := disturb(); err != nil {
			return err
		}
		return sleepUntil(ctx, first.Add(span-500*time.Millisecond))
	}, b.site)
	if err != nil {
		return 0, err
	}
	probed := expectLive(probes, probeCount, everySecond(first, first.Add(span))...)
	err = b.verify(ctx, after, probed)
	return probed.overall(0.99), err
}
