package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	million = 1_000_000
	// few is the size that a million is compared with, at any scale.
	few = 1000
)

func (s *session) newResting(ctx context.Context, label string, n int) (*belfry, error) {
	b, err := s.newBelfry(ctx, label, 1, 1)
	if err != nil {
		return nil, err
	}
	if err := b.put(ctx, jobs, n, s.resting); err != nil {
		return nil, err
	}
	return b, b.holds(ctx, n)
}

// millionAtRest loads a million varied schedules, of which none is due.
func millionAtRest(ctx context.Context, s *session) error {
	n := s.size(million)
	b, err := s.newResting(ctx, sideBelfry, n)
	if err != nil {
		return err
	}
	s.logf("loaded %s schedules", count(n))
	loaded, err := resident(&b.process().Process)
	if err != nil {
		return err
	}
	if s.begin("idle") {
		if err := b.idle(ctx, n); err != nil {
			return err
		}
	}
	if s.begin("memory") || s.begin("start") {
		if err := b.restarts(ctx, n, loaded); err != nil {
			return err
		}
	}
	if s.begin("browse") {
		if err := b.browse(ctx, n); err != nil {
			return err
		}
	}
	none := expectLive(jobs, 0, b.s.started, time.Now())
	return b.verify(ctx, 0, none)
}

func (b *belfry) idle(ctx context.Context, n int) error {
	const span = 5 * time.Second
	result := row{figure: "share of a core, " + count(n) + " schedules and none due", unit: percent, target: target{most: 0.01}}
	for range b.s.Runs {
		before, err := b.cpu()
		if err != nil {
			return err
		}
		took, err := stopwatch(func() error { return sleepUntil(ctx, time.Now().Add(span)) })
		if err != nil {
			return err
		}
		now, err := b.cpu()
		if err != nil {
			return err
		}
		result.belfry = append(result.belfry, (now.belfry-before.belfry)/took)
	}
	b.s.report(result)
	return nil
}

// restarts measures the cases memory and start.
func (b *belfry) restarts(ctx context.Context, n int, loaded float64) error {
	s, allowed := b.s, target{most: 60e6 + 500*float64(n)}
	restarted := row{figure: "resident memory, just after a restart", unit: megabytes, target: allowed}
	start := row{figure: "from start to attended, " + count(n) + " schedules", unit: seconds, score: belfryOverFloor, target: target{most: 3}}
	trials := []trial{{&start.belfry, func() (float64, error) {
		if err := b.process().Stop(); err != nil {
			return 0, err
		}
		took, err := s.timed(ctx, b.site, "a start", func() error { return b.start(ctx, n) })
		if err != nil {
			return 0, err
		}
		size, err := resident(&b.process().Process)
		restarted.belfry = append(restarted.belfry, size)
		return took, err
	}}}
	if s.wants("start") && s.wantsSide(sideFloor) {
		trials = append(trials, trial{&start.floor, func() (float64, error) {
			return stopwatch(func() error { return b.readBucket(ctx, n) })
		}})
	}
	if err := alternate(s.Runs, trials...); err != nil {
		return err
	}
	if s.begin("memory") {
		s.report(row{figure: "resident memory, just after " + count(n) + " puts", unit: megabytes, belfry: samples{loaded}, target: allowed}, restarted)
	}
	if s.begin("start") {
		s.report(start)
	}
	return nil
}

// readBucket watches the bucket to its end, and keeps nothing.
func (b *belfry) readBucket(ctx context.Context, n int) error {
	bucket, err := b.js.KeyValue(ctx, ns.Bucket())
	if err != nil {
		return err
	}
	watcher, err := bucket.WatchAll(ctx)
	if err != nil {
		return err
	}
	read := 0
	for entry := range watcher.Updates() {
		if entry == nil {
			break
		}
		if entry.Operation() == jetstream.KeyValuePut {
			read++
		}
	}
	if read < n {
		return fmt.Errorf("the bucket gave %d of %d schedules", read, n)
	}
	return watcher.Stop()
}
