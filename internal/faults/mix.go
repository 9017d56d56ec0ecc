package faults

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

// mixGrace is low, so that a short outage is longer than the grace.
const mixGrace = 6 * time.Second

// fault harms one part of the site for a time, and then mends it.
type fault struct {
	kind string
	// longest bounds the time, which is at least a tenth of it.
	longest time.Duration
	do      func(ctx context.Context, lasts time.Duration) error
}

// lane is the faults of one part. They come one after another, and overlap with those of other lanes.
type lane struct {
	target string
	// share is the lane's part of all faults, in percent.
	share  int
	faults []fault
	// before, if set, is called before each fault to choose its moment.
	before func(context.Context, dice)
}

// Mix runs every kind of fault against three replicas, while schedules change.
func Mix(ctx context.Context, cfg Config) (*Result, error) {
	return trial(ctx, cfg, 3, mixGrace, func(s *site) error {
		if err := s.populate(ctx, true); err != nil {
			return err
		}
		lanes := []lane{s.redisLane(), s.natsLane(), s.outageLane()}
		for _, r := range s.replicas {
			lanes = append(lanes, r.processLane(), r.networkLane())
		}
		return s.whileChurning(ctx, func(ctx context.Context) error {
			group, ctx := errgroup.WithContext(ctx)
			for _, l := range lanes {
				group.Go(func() error { return s.drive(ctx, l) })
			}
			return group.Wait()
		})
	})
}

// drive spreads a lane's faults over the trial. It deals them from a shuffled
// deck, so that even a short trial has many kinds.
func (s *site) drive(ctx context.Context, l lane) error {
	d, began := s.dice(l.target), time.Now()
	count := (s.Faults*l.share + 99) / 100
	slot := s.Duration / time.Duration(count)
	var deck []int
	for i := range count {
		if len(deck) == 0 {
			deck = d.Perm(len(l.faults))
		}
		f := l.faults[deck[0]]
		deck = deck[1:]
		lasts := d.between(f.longest/10, f.longest)
		if !sleep(ctx, time.Until(began.Add(time.Duration(i)*slot+d.between(0, slot/2)))) {
			return ctx.Err()
		}
		if l.before != nil {
			l.before(ctx, d)
		}
		s.note(f.kind, l.target)
		if err := f.do(ctx, lasts); err != nil {
			return fmt.Errorf("%s: %s: %w", l.target, f.kind, err)
		}
		s.journal.Printf("%s: end of: %s", l.target, f.kind)
	}
	sleep(ctx, time.Until(began.Add(s.Duration)))
	return ctx.Err()
}

// outageLane stops all firing for longer than the grace.
func (s *site) outageLane() lane {
	all := func(harm, mend func(*replica) error) func(context.Context, time.Duration) error {
		return func(ctx context.Context, lasts time.Duration) error {
			for _, r := range s.replicas {
				r.Lock()
				defer r.Unlock()
			}
			if err := s.eachReplica(harm); err != nil {
				return err
			}
			began := time.Now()
			sleep(ctx, mixGrace+time.Second+lasts)
			s.outages = append(s.outages, period{began, time.Now()})
			return s.eachReplica(mend)
		}
	}
	return lane{target: "all replicas", share: 1, faults: []fault{
		{"outage: all killed", 3 * time.Second, all((*replica).kill, (*replica).start)},
		{"outage: all frozen", 3 * time.Second, all((*replica).freeze, (*replica).thaw)},
		{"outage: all stopped", 3 * time.Second, all((*replica).stop, (*replica).start)},
	}}
}

func (s *site) eachReplica(do func(*replica) error) error {
	var group errgroup.Group
	for _, r := range s.replicas {
		group.Go(func() error { return do(r) })
	}
	return group.Wait()
}
