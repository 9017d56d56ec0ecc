package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/schemas"
)

// A consumer joins a new group, and returns the loop that calls handle with
// the name of each of the jobs' live triggers until ctx ends.
type consumer func(ctx context.Context, group string, handle func(name string)) (run func() error, err error)

func (b *belfry) goClient(fromStart bool) consumer {
	return func(ctx context.Context, group string, handle func(string)) (func() error, error) {
		sub, err := b.api.Subscribe(ctx, group, jobs+".>", func(_ context.Context, t schemas.Trigger) error {
			handle(t.Schedule)
			return nil
		}, client.WithConcurrency(callers), client.WithFromStart(fromStart))
		return func() error { return sub.Run(ctx) }, err
	}
}

// bare is a durable consumer that calls work and acknowledges, and nothing else.
func (at *site) bare(policy jetstream.DeliverPolicy, work func(jetstream.Msg) error) consumer {
	return func(ctx context.Context, group string, handle func(string)) (func() error, error) {
		durable, err := at.js.CreateConsumer(ctx, ns.Stream(), jetstream.ConsumerConfig{
			Durable: group, FilterSubject: ns.Subject(schemas.TopicLive, jobs+".>"), DeliverPolicy: policy, MaxAckPending: -1,
		})
		return func() error {
			msgs, err := durable.Messages()
			if err != nil {
				return err
			}
			defer msgs.Stop()
			defer context.AfterFunc(ctx, msgs.Stop)()
			for {
				msg, err := msgs.Next()
				if err == nil {
					err = errors.Join(work(msg), msg.Ack())
				}
				if ctx.Err() != nil {
					return nil
				}
				if err != nil {
					return err
				}
				handle(msg.Subject())
			}
		}, err
	}
}

// consume runs a consumer beside produce until it has handled each of n jobs
// once and has drained. It returns when it started and when it had handled the last.
func (at *site) consume(ctx context.Context, join consumer, n int, produce func(context.Context) error) (began, ended time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	g, ctx := errgroup.WithContext(ctx)
	running, stop := context.WithCancel(ctx)
	defer stop()
	seen := make([]atomic.Bool, n)
	var handled, wrong atomic.Int64
	run, err := join(running, fmt.Sprint("group", time.Now().UnixNano()), func(name string) {
		if i, err := number(name); err != nil || i >= n || seen[i].Swap(true) {
			wrong.Add(1)
		} else if handled.Add(1) == int64(n) {
			ended = time.Now()
			stop()
		}
	})
	if err != nil {
		return began, ended, err
	}
	began = time.Now()
	g.Go(run)
	g.Go(func() error { return produce(ctx) })
	if err = g.Wait(); err == nil && (handled.Load() < int64(n) || wrong.Load() > 0) {
		err = fmt.Errorf("%d of %d triggers were handled, and %d repeated or unknown ones", handled.Load(), n, wrong.Load())
	}
	return began, ended, errors.Join(err, at.dropConsumers(context.WithoutCancel(ctx)))
}

// dropConsumers deletes the durable consumers, which would slow the next run.
func (at *site) dropConsumers(ctx context.Context) error {
	stream, err := at.js.Stream(ctx, ns.Stream())
	if err != nil {
		return err
	}
	all := stream.ListConsumers(ctx)
	for info := range all.Info() {
		if info.Config.Durable != "" {
			err = errors.Join(err, stream.DeleteConsumer(ctx, info.Name))
		}
	}
	return errors.Join(err, all.Err())
}

func subscriber(ctx context.Context, s *session) error {
	b, err := s.newShared(ctx, s.size(100_000), nil)
	if err != nil {
		return err
	}
	if _, err := b.fire(ctx); err != nil {
		return err
	}
	rate := func(join consumer) func() (float64, error) {
		return func() (float64, error) {
			began, ended, err := b.consume(ctx, join, b.users, func(context.Context) error { return nil })
			return float64(b.users) / ended.Sub(began).Seconds(), err
		}
	}
	return s.compare(row{figure: "waiting triggers handled", unit: perSecond, score: belfryOverFloor, target: target{least: 0.8}},
		rate(b.goClient(true)), rate(b.bare(jetstream.DeliverAllPolicy, func(jetstream.Msg) error { return nil })))
}

func trackedRuns(ctx context.Context, s *session) error {
	b, err := s.newShared(ctx, s.size(50_000), &schemas.Run{})
	if err != nil {
		return err
	}
	at, err := s.newSite(sideFloor, 1)
	if err != nil {
		return err
	}
	if err := at.createStream(ctx, jetstream.StreamConfig{}); err != nil {
		return err
	}
	return s.compare(row{figure: "complete tracked runs (aim: 10,000/s)", unit: perSecond, score: belfryOverFloor},
		func() (float64, error) { return b.completeRuns(ctx) },
		func() (float64, error) { return s.publishAndReply(ctx, at, b.users) })
}

// completeRuns gives the rate of runs, from their due time until Belfry has closed the last.
func (b *belfry) completeRuns(ctx context.Context) (float64, error) {
	var r round
	var closed time.Time
	err := b.s.meter(ctx, "tracked runs", func() error {
		_, _, err := b.consume(ctx, b.goClient(false), b.users, func(ctx context.Context) (err error) {
			r, err = b.arm(ctx)
			return err
		})
		if err == nil {
			err = b.await(ctx, "the runs to close", func(status schemas.Status) bool { return status.OpenRuns == 0 })
		}
		closed = time.Now()
		return err
	}, b.site)
	if err != nil {
		return 0, err
	}
	results := expect(ns.Subject(schemas.TopicResult, jobs), b.users, r.due)
	err = b.verify(ctx, r.after, expectLive(jobs, b.users, r.due), results)
	return float64(b.users) / max(closed.Sub(r.due).Seconds(), results.overall(1)), err
}

// publishAndReply gives the rate at which triggers are published, consumed and
// answered with a result in the stream, with no one keeping track.
func (s *session) publishAndReply(ctx context.Context, at *site, n int) (float64, error) {
	after, err := at.end(ctx, ns.Stream())
	if err != nil {
		return 0, err
	}
	at.due = func(jetstream.Msg, time.Time) time.Time { return time.Time{} }
	msgs := s.triggers(n, func(int) schemas.Schedule { return schemas.Schedule{Run: &schemas.Run{}} })
	reply := at.bare(jetstream.DeliverNewPolicy, func(msg jetstream.Msg) error {
		var t schemas.Trigger
		if err := json.Unmarshal(msg.Data(), &t); err != nil {
			return err
		}
		return at.nc.Publish(t.ReportTo, encode(schemas.Result{ID: t.ID, Attempt: t.Attempt, Status: schemas.RunOK}))
	})
	began, _, err := at.consume(ctx, reply, n, func(ctx context.Context) error {
		return at.publishAll(ctx, n, func(i int) *nats.Msg { return msgs[i] })
	})
	if err != nil {
		return 0, err
	}
	results := expect(ns.Subject(schemas.TopicResult, jobs), n, began)
	err = at.verify(ctx, after, expectLive(jobs, n, began), results)
	return float64(n) / results.overall(1), err
}

// openRuns gives each of many schedules a run that no one answers.
func openRuns(ctx context.Context, s *session) error {
	b, err := s.newShared(ctx, s.size(100_000), &schemas.Run{})
	if err != nil {
		return err
	}
	if err := b.addProbes(ctx); err != nil {
		return err
	}
	result := probeRow("beside " + count(b.users) + " open runs, against none")
	watch := func(what string, into *samples) error {
		return alternate(s.Runs, trial{into, func() (float64, error) {
			return b.probe(ctx, what, secondAfter(100*time.Millisecond), 3*time.Second, func() error { return nil })
		}})
	}
	if err := watch("no open runs", &result.baseline); err != nil {
		return err
	}
	if _, err := b.fire(ctx); err != nil {
		return err
	}
	if err := b.await(ctx, "the runs to open", func(status schemas.Status) bool { return status.OpenRuns == b.users }); err != nil {
		return err
	}
	if err := watch("open runs", &result.belfry); err != nil {
		return err
	}
	s.report(result)
	return nil
}
