package bench

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

const (
	// shared names the timetable through which a case retimes all its jobs at once.
	shared     = "shared"
	probeCount = 100
	// onTime is the p99 lateness, in seconds, that probes must stay under.
	onTime = 0.025
)

// belfry is `belfry serve` with default settings, and a client of it.
type belfry struct {
	*site
	s   *session
	api *client.Client
	// users counts the jobs on the shared timetable.
	users int
}

func (s *session) newBelfry(ctx context.Context, label string, nodes, replicas int) (*belfry, error) {
	at, err := s.newSite(label, nodes)
	if err != nil {
		return nil, err
	}
	if at.redis, err = rig.StartRedis(at.dir, rig.RedisConfig{}); err != nil {
		return nil, err
	}
	for i := range replicas {
		var cfg rig.BelfryConfig
		if s.Profiles != "" && i == 0 {
			port, err := at.profilerPort("belfry")
			if err != nil {
				return nil, err
			}
			cfg.Env = []string{"BELFRY_PPROF_ADDR=" + rig.Addr(port)}
		}
		process, err := rig.StartServe(filepath.Join(at.dir, strconv.Itoa(i)), at.nats.URL(), at.redis.URL(), cfg)
		if err != nil {
			return nil, err
		}
		at.replicas = append(at.replicas, process)
	}
	b := &belfry{site: at, s: s}
	if b.api, err = client.New(at.nc); err != nil {
		return nil, err
	}
	return b, b.await(ctx, "an even share of the shards", func(status schemas.Status) bool {
		even := len(status.Replicas) == replicas
		for _, r := range status.Replicas {
			even = even && len(r.Shards) >= status.Shards/replicas
		}
		return even
	})
}

// process is the first replica, which in most cases is the only one.
func (b *belfry) process() *rig.Belfry { return b.replicas[0] }

// await polls status until it is attended and ready.
func (b *belfry) await(ctx context.Context, what string, ready func(schemas.Status) bool) error {
	for limit := time.Now().Add(patience); ; {
		status, err := b.api.Status(ctx)
		switch {
		case err == nil && status.Attended && ready(status):
			return nil
		case !b.process().Running():
			return fmt.Errorf("wait for %s: belfry has ended", what)
		case time.Now().After(limit):
			return errors.Join(fmt.Errorf("wait for %s: after %s the status is %+v", what, patience, status), err)
		}
		if err := sleepUntil(ctx, time.Now().Add(20*time.Millisecond)); err != nil {
			return err
		}
	}
}

// holds waits until exactly n schedules are attended.
func (b *belfry) holds(ctx context.Context, n int) error {
	return b.await(ctx, fmt.Sprint(n, " schedules"), func(status schemas.Status) bool { return status.Schedules == n })
}

// start starts the stopped process, and waits until n schedules are attended.
func (b *belfry) start(ctx context.Context, n int) error {
	if err := b.process().Start(); err != nil {
		return err
	}
	return b.holds(ctx, n)
}

// put saves n schedules of a family.
func (b *belfry) put(ctx context.Context, family string, n int, schedule func(i int) schemas.Schedule) error {
	return callAll(ctx, 0, n, func(ctx context.Context, i int) error {
		_, err := b.api.Put(ctx, b.s.name(family, i), schedule(i))
		return err
	})
}

func (b *belfry) load(ctx context.Context, n int, seconds []int, form shape) error {
	return b.put(ctx, jobs, n, func(i int) schemas.Schedule { return form(b.s.inputs, i, seconds) })
}

func (*belfry) act(context.Context, time.Time) error { return nil }

func (b *belfry) addProbes(ctx context.Context) error {
	return b.put(ctx, probes, probeCount, func(int) schemas.Schedule {
		return schemas.Schedule{Timing: schemas.Timing{Every: "1s"}, CatchUp: schemas.PolicyNone}
	})
}

// newShared starts one replica on one node, with n jobs on the shared timetable.
func (s *session) newShared(ctx context.Context, n int, run *schemas.Run) (*belfry, error) {
	b, err := s.newBelfry(ctx, sideBelfry, 1, 1)
	if err != nil {
		return nil, err
	}
	if err := b.rest(ctx); err != nil {
		return nil, err
	}
	// Queued changes are the quickest way in.
	body := encode(schemas.Schedule{Timetable: shared, Run: run})
	err = b.publishAll(ctx, n, func(i int) *nats.Msg {
		return &nats.Msg{Subject: ns.Change(schemas.VerbPut, s.name(jobs, i)), Data: body}
	})
	if err != nil {
		return nil, err
	}
	b.users = n
	return b, b.holds(ctx, n)
}

func (b *belfry) retime(ctx context.Context, cron string) error {
	_, err := b.api.PutTimetable(ctx, shared, schemas.Timing{Cron: cron})
	return err
}

// rest moves the shared timetable half a day away.
func (b *belfry) rest(ctx context.Context) error {
	return b.retime(ctx, dailyAt(time.Now().Add(12*time.Hour)))
}

// A round is one occurrence of the shared timetable.
type round struct {
	due time.Time
	// after is a sequence of the event stream from before it.
	after uint64
}

// arm makes the shared timetable due soon, but well after its users are retimed.
func (b *belfry) arm(ctx context.Context) (round, error) {
	return b.armAt(ctx, secondAfter(time.Second+time.Duration(b.users)*5*time.Microsecond))
}

func (b *belfry) armAt(ctx context.Context, due time.Time) (round, error) {
	after, err := b.end(ctx, ns.Stream())
	if err != nil {
		return round{}, err
	}
	return round{due, after}, b.retime(ctx, dailyAt(due))
}

// passed waits until a round is due, and then until it has left a number of events in the stream.
func (b *belfry) passed(ctx context.Context, r round, events int) error {
	if err := sleepUntil(ctx, r.due); err != nil {
		return err
	}
	return b.settle(ctx, ns.Stream(), r.after+uint64(events))
}

// fire has every job on the shared timetable fire once, and verifies it.
func (b *belfry) fire(ctx context.Context) (*tally, error) {
	r, err := b.arm(ctx)
	if err != nil {
		return nil, err
	}
	return b.fired(ctx, r)
}

func (b *belfry) fired(ctx context.Context, r round) (*tally, error) {
	err := sleepUntil(ctx, r.due.Add(-time.Second))
	if err == nil {
		err = b.s.meter(ctx, "a burst of "+count(b.users), func() error { return b.passed(ctx, r, b.users) }, b.site)
	}
	if err != nil {
		return nil, err
	}
	fired := expectLive(jobs, b.users, r.due)
	return fired, b.verify(ctx, r.after, fired)
}

// belfryLogs is the end of every replica's log, for a case that has failed.
func (s *session) belfryLogs() (text string) {
	for _, at := range s.sites {
		for _, r := range at.replicas {
			text += "\n" + r.Tail()
		}
	}
	return text
}
