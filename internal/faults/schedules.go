package faults

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/faults/check"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

// trackedPrefix starts the name of every schedule whose runs are tracked.
const trackedPrefix = "tracked."

var everySecond = check.Rule{Period: 1}

// enter adds a name to the ledger. Its changes are then the caller's alone to write.
func (s *site) enter(name string, policy schemas.Policy, run *check.Run) (string, *check.Schedule) {
	if run != nil {
		name = trackedPrefix + name
	}
	entry := &check.Schedule{Policy: policy, Run: run}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger.Schedules[name] = entry
	return name, entry
}

// populate creates the schedules that stay unchanged, and waits until they are
// attended. Unless varied, all fire every second and are untracked.
func (s *site) populate(ctx context.Context, varied bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	for i := range s.Schedules {
		group.Go(func() error {
			d := s.dice(fmt.Sprint("s", i))
			rule, policy := everySecond, schemas.PolicyLatest
			var run *check.Run
			switch n := i % 100; {
			case !varied:
			case n < 2:
				run, rule, policy = d.run(), check.Rule{Period: 3, Phase: d.Int64N(3)}, d.policy()
			case n < 5:
				// Only a schedule whose next occurrence is over a minute away gets a `latest` catch-up.
				rule = pick(d, check.Rule{Period: 120, Phase: d.Int64N(60)}, check.Rule{Period: 90, Phase: d.Int64N(90)})
			case n < 6:
				rule = check.Rule{Phase: time.Now().Add(d.between(10*time.Second, 10*time.Second+s.Duration)).Unix()}
			case n < 12:
				policy = schemas.PolicyAll
			case n < 24:
				policy = schemas.PolicyNone
			}
			name, entry := s.enter(fmt.Sprintf("fixed.%d", i), policy, run)
			return s.put(ctx, d, name, entry, rule, "")
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return s.await("the schedules", func(status schemas.Status) bool { return status.Schedules >= s.Schedules })
}

func (d dice) policy() schemas.Policy {
	return pick(d, schemas.PolicyLatest, schemas.PolicyAll, schemas.PolicyNone)
}

// rule picks a timing that both `every` and a cron expression can say.
func (d dice) rule() check.Rule {
	period := pick[int64](d, 1, 1, 2, 3, 4, 5, 6)
	return check.Rule{Period: period, Phase: d.Int64N(period)}
}

func (d dice) run() *check.Run {
	return &check.Run{
		Overlap:       pick(d, schemas.OverlapSkip, schemas.OverlapQueue, schemas.OverlapKillAndRun, schemas.OverlapAllow),
		MaxConcurrent: 1 + d.IntN(2), MaxRetries: d.IntN(3), Timeout: 2 * time.Second, Backoff: time.Second,
	}
}

// timing writes a rule as a cron expression or, on the epoch's grid, as an interval.
func (d dice) timing(r check.Rule) schemas.Timing {
	switch {
	case r.Phase == 0 && d.percent(50):
		return schemas.Timing{Every: duration(time.Duration(r.Period) * time.Second)}
	case r.Period == 120:
		return schemas.Timing{Cron: fmt.Sprintf("%d */2 * * * *", r.Phase)}
	}
	return schemas.Timing{Cron: fmt.Sprintf("%d-59/%d * * * * *", r.Phase, r.Period)}
}

func duration(d time.Duration) schemas.Duration { return schemas.Duration(d.String()) }

func rfc3339(t int64) string { return time.Unix(t, 0).UTC().Format(time.RFC3339) }

// definition is the schedule that gives a state.
func (d dice) definition(entry *check.Schedule, state check.State) (schemas.Schedule, error) {
	def := schemas.Schedule{CatchUp: entry.Policy, Timetable: state.Timetable}
	switch r := state.Rule; {
	case state.Timetable != "":
	case r.Period == 0:
		def.At = rfc3339(r.Phase)
	case r.Period == 90 || d.percent(20):
		def.Every = duration(time.Duration(r.Period) * time.Second)
		def.StartAt = rfc3339(r.Phase + r.Period*(1_700_000_000/r.Period))
	default:
		def.Timing = d.timing(r)
	}
	if run := entry.Run; run != nil {
		def.Run = &schemas.Run{
			Overlap: run.Overlap, MaxConcurrent: &run.MaxConcurrent, MaxRetries: run.MaxRetries,
			Timeout: duration(run.Timeout), RetryBackoff: duration(run.Backoff),
		}
	}
	var err error
	def.Payload, err = json.Marshal(check.Payload{Version: state.Version})
	return def, err
}

func (s *site) put(ctx context.Context, d dice, name string, entry *check.Schedule, rule check.Rule, timetable string) error {
	state := entry.Changes.Last()
	if !state.Exists {
		state = check.State{Exists: true, Life: len(entry.Changes)}
	}
	state.Rule, state.Timetable, state.Version = rule, timetable, len(entry.Changes)
	def, err := d.definition(entry, state)
	if err != nil {
		return err
	}
	return change(ctx, name, &entry.Changes, state, d.percent(50), func(ctx context.Context, queued bool) error {
		if queued {
			return s.client.Queue().Put(ctx, name, def)
		}
		return errorOf(s.client.Put(ctx, name, def))
	})
}

func (s *site) setPaused(ctx context.Context, d dice, name string, entry *check.Schedule, paused bool) error {
	state, pause := entry.Changes.Last(), schemas.PauseRequest{Cancel: d.percent(30)}
	state.Paused = paused
	return change(ctx, name, &entry.Changes, state, d.percent(50), func(ctx context.Context, queued bool) error {
		switch {
		case paused && queued:
			return s.client.Queue().Pause(ctx, name, pause)
		case paused:
			return errorOf(s.client.Pause(ctx, name, pause))
		case queued:
			return s.client.Queue().Resume(ctx, name)
		}
		return errorOf(s.client.Resume(ctx, name))
	})
}

func (s *site) delete(ctx context.Context, d dice, name string, entry *check.Schedule) error {
	return change(ctx, name, &entry.Changes, check.State{}, d.percent(50), func(ctx context.Context, queued bool) error {
		if queued {
			return s.client.Queue().Delete(ctx, name)
		}
		return s.client.Delete(ctx, name)
	})
}

func errorOf[T any](_ T, err error) error { return err }

// change sends a change until it is acknowledged, by request and queued in
// turn, and adds it to a history. Every change is valid, so a refusal is an error.
func change(ctx context.Context, name string, history *check.History, state check.State, queued bool, send func(ctx context.Context, queued bool) error) error {
	c := check.Change{State: state, Queued: queued}
	for began := time.Now(); ; c.Queued = !c.Queued {
		if !c.Repeated {
			c.Sent = time.Now()
		}
		try, cancel := context.WithTimeout(ctx, 4*time.Second)
		err := send(try, c.Queued)
		cancel()
		var refusal *schemas.Error
		switch {
		case err == nil, c.Repeated && !state.Exists && errors.Is(err, schemas.CodeNotFound):
			c.Acked = time.Now()
			*history = append(*history, c)
			return nil
		case errors.As(err, &refusal) && refusal.Code != schemas.CodeUnavailable:
			return fmt.Errorf("a valid change to %s was refused at %s: %w\nthe change: %v\nbefore it: %v", name, check.Clock(time.Now()), err, c, *history)
		case !errors.Is(err, client.ErrNoServer):
			c.Repeated = true
		}
		if time.Since(began) > rig.Patience || !sleep(ctx, 100*time.Millisecond) {
			return fmt.Errorf("a change to %s, first sent at %s, was never acknowledged: %w", name, check.Clock(began), cmp.Or(ctx.Err(), err))
		}
	}
}
