package bench

import (
	"context"
	"slices"
	"time"

	"github.com/belfry/belfry/schemas"
)

const (
	// shortGrace stands in for the default after an outage, which need then last only seconds.
	shortGrace = 3 * time.Second
	// The default limit of catch-ups in a pass, and their rate.
	catchUpLimit = 10_000
	catchUpRate  = 1000
)

func probeRow(figure string) row {
	return row{figure: "p99 lateness of " + count(probeCount) + " per-second schedules " + figure, unit: seconds, target: target{most: onTime}}
}

// probesSince expects every occurrence of the probes from first until now.
func probesSince(first time.Time) *tally {
	return expectLive(probes, probeCount, everySecond(first, secondAfter(0))...)
}

func recovery(ctx context.Context, s *session) error {
	b, err := s.newShared(ctx, s.size(30_000), nil)
	if err != nil {
		return err
	}
	return b.recoveries(ctx, s.Runs, 5)
}

// recoveries kills Belfry before its jobs are due and starts it after the grace,
// runs times. within is the seconds that their missed records may take.
func (b *belfry) recoveries(ctx context.Context, runs int, within float64) error {
	if err := b.addProbes(ctx); err != nil {
		return err
	}
	b.process().Env = append(b.process().Env, "BELFRY_GRACE="+shortGrace.String())
	records := row{figure: "from start to " + count(b.users) + " missed records", unit: seconds, target: target{most: within}}
	live := probeRow("meanwhile")
	rate := row{figure: "most catch-ups in one second", unit: whole, target: target{most: 1.1 * catchUpRate}}
	for range runs {
		r, err := b.arm(ctx)
		if err != nil {
			return err
		}
		b.process().Kill()
		// The random part moves the work about within the probes' second.
		if err := sleepUntil(ctx, r.due.Add(shortGrace+time.Second+time.Duration(b.s.rand.Int64N(1e9)))); err != nil {
			return err
		}
		began := time.Now()
		probed, err := b.recoverFrom(ctx, r)
		if err != nil {
			return err
		}
		missed := expect(ns.Subject(schemas.TopicMissed, jobs), b.users, r.due).exclude(jobs, schemas.TopicLive, schemas.TopicSkipped)
		caught := expect(ns.Subject(schemas.TopicCatchUp, jobs), b.users, r.due)
		caught.want = min(b.users, catchUpLimit)
		if err := b.verify(ctx, r.after, missed, caught, probed); err != nil {
			return err
		}
		records.belfry = append(records.belfry, missed.overall(1)-began.Sub(r.due).Seconds())
		live.belfry = append(live.belfry, probed.overall(0.99))
		rate.belfry = append(rate.belfry, float64(busiestSecond(caught.late[0])))
	}
	b.s.report(records, live, rate)
	return nil
}

// recoverFrom starts Belfry and waits until it has caught up with a round. It
// returns what the probes owe from the moment that it was attended.
func (b *belfry) recoverFrom(ctx context.Context, r round) (probed *tally, err error) {
	err = b.s.meter(ctx, "recovery", func() error {
		if err := b.start(ctx, b.users+probeCount); err != nil {
			return err
		}
		first := secondAfter(0)
		if err := b.passed(ctx, r, b.users+min(b.users, catchUpLimit)); err != nil {
			return err
		}
		if err := b.await(ctx, "the last catch-up", func(status schemas.Status) bool { return status.Backlog == 0 }); err != nil {
			return err
		}
		err := sleepUntil(ctx, first)
		probed = probesSince(first)
		return err
	}, b.site)
	return probed, err
}

// busiestSecond is the most instants in any span of one second.
func busiestSecond(instants samples) (most int) {
	slices.Sort(instants)
	for i, t := range instants {
		end, _ := slices.BinarySearch(instants, t+1)
		most = max(most, end-i)
	}
	return most
}
