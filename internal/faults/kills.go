package faults

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belfry/belfry/internal/faults/check"
	"github.com/belfry/belfry/schemas"
)

// Burst kills a lone replica again and again while it is publishing, and once
// empties Redis before it comes back.
func Burst(ctx context.Context, cfg Config) (*Result, error) {
	result, err := trial(ctx, cfg, 1, defaultGrace, func(s *site) error {
		r, d := s.replicas[0], s.dice("kills")
		err := s.populate(ctx, false)
		for i := 0; err == nil && i < s.Faults; i++ {
			sleep(ctx, d.between(time.Second, 2*time.Second))
			r.aim(ctx, d)
			if err = r.kill(); i == s.Faults/2 {
				s.note("Redis emptied", "redis")
				err = errors.Join(err, s.command(ctx, "FLUSHALL"))
			}
			s.note("replica killed", r.name)
			sleep(ctx, time.Second)
			err = errors.Join(err, r.Start(), s.awaitEven(), ctx.Err())
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	split := 0
	for _, s := range result.lateness.seconds {
		if s.best < time.Second && s.worst-s.best > time.Second {
			split++
		}
	}
	result.Figures = fmt.Sprintf("  %d bursts were cut in two: partly stored before a kill, and finished after it\n", split)
	return result, nil
}

// Backfill asks for the largest backfill, and kills a lone replica again and
// again until all of it has been sent.
func Backfill(ctx context.Context, cfg Config) (*Result, error) {
	return trial(ctx, cfg, 1, defaultGrace, func(s *site) error {
		r, d := s.replicas[0], s.dice("kills")
		name, entry := s.enter("backfilled", schemas.PolicyLatest, nil)
		if err := errors.Join(s.populate(ctx, false), s.put(ctx, d, name, entry, everySecond, "")); err != nil {
			return err
		}
		to := time.Now().Add(-time.Hour).Unix()
		entry.Backfill = &check.Span{From: to - schemas.MaxBackfill + 1, To: to}
		reply, err := s.client.Backfill(ctx, name, schemas.BackfillRequest{From: rfc3339(entry.Backfill.From), To: rfc3339(to)})
		if err != nil || reply.Count != schemas.MaxBackfill {
			return errors.Join(fmt.Errorf("the backfill was answered with a count of %d", reply.Count), err)
		}
		for kills, backlog := 0, 1; kills < s.Faults && backlog > 0; kills++ {
			sleep(ctx, d.between(0, time.Second))
			r.aim(ctx, d)
			err := r.kill()
			s.note("replica killed", r.name)
			err = errors.Join(err, r.Start(), ctx.Err(), s.await("the replica", func(status schemas.Status) bool {
				backlog = status.Backlog
				return true
			}))
			if err != nil {
				return err
			}
		}
		return nil
	})
}
