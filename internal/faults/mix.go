package faults

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belfry/belfry/schemas"
)

const (
	// mixGrace is lowered, so that a short outage is longer than the grace.
	mixGrace       = 10 * time.Second
	faultsPerStorm = 10
)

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

	dice           dice
	deck, perStorm []int
}

// Mix runs every kind of fault against three replicas, while schedules change.
func Mix(ctx context.Context, cfg Config) (*Result, error) {
	return trial(ctx, cfg, 3, mixGrace, func(s *site) error {
		if err := s.populate(ctx, true); err != nil {
			return err
		}
		lanes := []*lane{s.redisLane(), s.natsLane(), s.outageLane()}
		for _, r := range s.replicas {
			lanes = append(lanes, r.lane())
		}
		return s.whileChurning(ctx, func(ctx context.Context) error { return s.storms(ctx, lanes) })
	})
}

// storms spreads the faults over the trial in storms, in which the lanes run
// side by side. Most storms wait until Belfry is firing again, so that there is
// something to harm. The rest strike while it is recovering.
func (s *site) storms(ctx context.Context, lanes []*lane) error {
	d, began := s.dice("storms"), time.Now()
	storms := (s.Faults + faultsPerStorm - 1) / faultsPerStorm
	for _, l := range lanes {
		l.dice = s.dice(l.target)
		l.perStorm = make([]int, storms)
		count, order := (s.Faults*l.share+99)/100, l.dice.Perm(storms)
		for i := range count {
			l.perStorm[order[i%storms]]++
		}
	}
	for i := range storms {
		group, groupCtx := errgroup.WithContext(ctx)
		for _, l := range lanes {
			group.Go(func() error { return s.drive(groupCtx, l, l.perStorm[i]) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		if d.percent(20) && i < storms-1 {
			continue
		}
		if err := s.await("recovery", func(schemas.Status) bool { return true }); err != nil {
			return err
		}
		s.journal.Print("attended")
		sleep(ctx, time.Until(began.Add(s.Duration*time.Duration(i+1)/time.Duration(storms))))
	}
	return ctx.Err()
}

// drive runs a lane's next faults. It deals them from a shuffled deck, so that
// even a short trial has many kinds.
func (s *site) drive(ctx context.Context, l *lane, count int) error {
	for range count {
		if len(l.deck) == 0 {
			l.deck = l.dice.Perm(len(l.faults))
		}
		f := l.faults[l.deck[0]]
		l.deck = l.deck[1:]
		lasts := l.dice.between(f.longest/10, f.longest)
		if l.before != nil {
			l.before(ctx, l.dice)
		}
		if ctx.Err() != nil {
			break
		}
		s.note(f.kind, l.target)
		if err := f.do(ctx, lasts); err != nil {
			return fmt.Errorf("%s: %s: %w", l.target, f.kind, err)
		}
		s.journal.Printf("%s: end of: %s", l.target, f.kind)
	}
	return ctx.Err()
}

// outageLane stops all firing for longer than the grace.
func (s *site) outageLane() *lane {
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
	return &lane{target: "all replicas", share: 1, faults: []fault{
		{"outage: all killed", 2 * time.Second, all((*replica).kill, (*replica).start)},
		{"outage: all frozen", 2 * time.Second, all((*replica).freeze, (*replica).thaw)},
		{"outage: all stopped", 2 * time.Second, all((*replica).stop, (*replica).start)},
	}}
}

func (s *site) eachReplica(do func(*replica) error) error {
	var group errgroup.Group
	for _, r := range s.replicas {
		group.Go(func() error { return do(r) })
	}
	return group.Wait()
}
