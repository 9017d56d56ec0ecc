package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/belfry/belfry/internal/rig"
)

// millionAtWork loads a million users of the shared timetable.
func millionAtWork(ctx context.Context, s *session) error {
	n := s.size(million)
	b, err := s.newShared(ctx, n, nil)
	if err != nil {
		return err
	}
	s.logf("loaded %s schedules", count(n))
	var dues []time.Time
	if s.begin("million") {
		if dues, err = b.againstTenth(ctx); err != nil {
			return err
		}
	}
	// A missed span is one of each schedule's ten events, if that case runs.
	events := eventsEach
	if s.wants("missed") {
		events -= s.LongRuns
	}
	if s.begin("reads") {
		if dues, err = b.fill(ctx, dues, max(1, events)); err != nil {
			return err
		}
	}
	if s.begin("missed") {
		if err := b.recoveries(ctx, s.LongRuns, 30); err != nil {
			return err
		}
	}
	if s.begin("reads") {
		return b.reads(ctx, dues)
	}
	return nil
}

// againstTenth times bursts against those of a namespace a tenth of the size.
// It returns when they were due.
func (b *belfry) againstTenth(ctx context.Context) (dues []time.Time, err error) {
	tenth, err := b.s.newShared(ctx, max(1, b.users/10), nil)
	if err != nil {
		return nil, err
	}
	defer tenth.close()
	last := func(who *belfry) func() (float64, error) {
		return func() (float64, error) {
			fired, err := who.fire(ctx)
			if err != nil {
				return 0, err
			}
			if who == b {
				dues = append(dues, fired.dues...)
			}
			return fired.overall(1), nil
		}
	}
	result := row{
		figure: fmt.Sprintf("last of %s due, against last of %s", count(b.users), count(tenth.users)), unit: seconds,
		score: belfryOverBaseline, target: target{most: 12},
	}
	if err := alternate(b.s.Runs, trial{&result.baseline, last(tenth)}, trial{&result.belfry, last(b)}); err != nil {
		return nil, err
	}
	b.s.report(result)
	return dues, b.reportSizes(ctx)
}

// reportSizes gives the figures that a deployment is sized by.
func (b *belfry) reportSizes(ctx context.Context) error {
	for i, p := range []*rig.Process{&b.process().Process, &b.nats.Nodes[0].Process, &b.redis.Process} {
		size, err := resident(p)
		if err != nil {
			return err
		}
		b.s.report(row{figure: "resident memory of " + []string{"Belfry", "NATS", "Redis"}[i] + " after those bursts", unit: megabytes, belfry: samples{size}})
	}
	for _, name := range []string{ns.Stream(), bucketStream(ns.Bucket())} {
		stream, err := b.js.Stream(ctx, name)
		if err != nil {
			return err
		}
		state := stream.CachedInfo().State
		b.s.report(row{figure: "bytes for each message of " + name, unit: whole, belfry: samples{float64(state.Bytes) / float64(state.Msgs)}})
	}
	return nil
}

// fill fires the jobs until there have been that many bursts. They are not
// timed, so they follow each other closely and are verified together.
func (b *belfry) fill(ctx context.Context, dues []time.Time, bursts int) ([]time.Time, error) {
	after, err := b.end(ctx, ns.Stream())
	if err != nil || len(dues) >= bursts {
		return dues, err
	}
	had := len(dues)
	for len(dues) < bursts {
		r, err := b.armAt(ctx, secondAfter(500*time.Millisecond+time.Duration(b.users)*time.Microsecond))
		if err == nil {
			err = b.passed(ctx, r, b.users)
		}
		if err != nil {
			return nil, err
		}
		dues = append(dues, r.due)
	}
	return dues, b.verify(ctx, after, expectLive(jobs, b.users, dues[had:]...))
}
