package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A ticker is a side whose schedules fire every second, until they are put to rest.
type ticker interface {
	place() *site
	rest(ctx context.Context) error
}

func (s *session) tickingBelfry(ctx context.Context, n int) (ticker, error) {
	b, err := s.newShared(ctx, n, nil)
	if err != nil {
		return nil, err
	}
	return b, b.retime(ctx, "* * * * * *")
}

func (s *session) tickingPeer(ctx context.Context, n int) (ticker, error) {
	p, err := s.newPeer(1)
	if err != nil {
		return nil, err
	}
	return p, p.load(ctx, n, turns(1, 1)[0], plain)
}

func (p *peer) rest(ctx context.Context) error {
	stream, err := p.js.Stream(ctx, ns.Stream())
	if err != nil {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSubject(peerSchedules+">"))
}

func sustained(ctx context.Context, s *session) error {
	result := row{
		figure: fmt.Sprintf("per-second schedules held for %.0f s", s.Hold.Seconds()), unit: whole,
		score: belfryOverPeer, target: target{least: 2},
	}
	var trials []trial
	add := func(side string, into *samples, first int, start func(context.Context, int) (ticker, error)) {
		if !s.wantsSide(side) {
			return
		}
		trials = append(trials, trial{into, func() (float64, error) {
			most, err := capacity(s.size(first), min(s.Hold, 4*time.Second), s.Hold, func(n int, span time.Duration) (bool, error) {
				// NATS slows as its heap and its stream fill, so no trial inherits them from another.
				defer s.closeSites()
				t, err := start(ctx, n)
				if err != nil {
					return false, err
				}
				return s.keepsUp(ctx, t, n, span)
			})
			return float64(most), err
		}})
	}
	add(sideBelfry, &result.belfry, 120_000, s.tickingBelfry)
	add(sidePeer, &result.peer, 60_000, s.tickingPeer)
	if err := alternate(s.LongRuns, trials...); err != nil {
		return err
	}
	s.report(result)
	return nil
}

// capacity finds, to within a twelfth, the largest n that holds for a short
// span. It then steps down from there until one holds for the long span.
func capacity(n int, short, long time.Duration, holds func(n int, span time.Duration) (bool, error)) (int, error) {
	good, bad := 0, 0
	for bad == 0 || bad > good+good/12+1 {
		ok, err := holds(n, short)
		if err != nil {
			return 0, err
		}
		if ok {
			good = n
		} else {
			bad = n
		}
		if n = (good + bad) / 2; bad == 0 {
			n = good + good/3 + 1
		}
	}
	for n = good; n > 0; n -= n/12 + 1 {
		if ok, err := holds(n, long); ok || err != nil {
			return n, err
		}
	}
	return 0, nil
}

// keepsUp reports whether, over a span, none of n per-second schedules is
// skipped and their p99 lateness is under a second.
func (s *session) keepsUp(ctx context.Context, t ticker, n int, span time.Duration) (bool, error) {
	at := t.place()
	// The first occurrence is a warm-up.
	first := secondAfter(1500 * time.Millisecond)
	if err := sleepUntil(ctx, first.Add(-500*time.Millisecond)); err != nil {
		return false, err
	}
	after, err := at.end(ctx, ns.Stream())
	if err != nil {
		return false, err
	}
	what := fmt.Sprintf("%s a second for %.0f s", count(n), span.Seconds())
	if err := s.meter(ctx, what, func() error { return sleepUntil(ctx, first.Add(span+200*time.Millisecond)) }, at); err != nil {
		return false, err
	}
	if err := t.rest(ctx); err != nil {
		return false, err
	}
	if err := at.settle(ctx, ns.Stream(), after); err != nil {
		return false, err
	}
	// The peer skips without a trace. Belfry owes a trigger or a record, however late.
	wait, skipped := time.Duration(0), errAbsent
	if at.label == sideBelfry {
		wait, skipped = time.Minute, errExcluded
	}
	fired := expectLive(jobs, n, everySecond(first, first.Add(span))...)
	err = at.read(ctx, ns.Stream(), after, wait, fired)
	if errors.Is(err, skipped) {
		s.logf("%s: %v", what, err)
		return false, nil
	}
	late := fired.overall(0.99)
	s.logf("%s, %s: p99 lateness %s", at.label, what, seconds(late))
	return late < 1, err
}
