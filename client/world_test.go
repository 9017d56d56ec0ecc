package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

const ns = schemas.DefaultNamespace

// world is NATS with the event stream and no Belfry: tests publish the events.
type world struct {
	t      testing.TB
	nats   *rig.NATS
	js     jetstream.JetStream
	stream jetstream.Stream
}

func newWorld(t testing.TB, cfg rig.NATSConfig) *world {
	w := &world{t: t, nats: rig.NewNATS(t, cfg)}
	var err error
	w.js, err = jetstream.New(rig.Connect(t, w.nats.URL()), jetstream.WithPublishAsyncMaxPending(1<<20))
	rig.Must(t, err)
	stream := jetstream.StreamConfig{Name: ns.Stream(), Replicas: cfg.Nodes}
	for _, topic := range schemas.Topics {
		stream.Subjects = append(stream.Subjects, ns.Subject(topic, ">"))
	}
	w.stream, err = w.js.CreateStream(t.Context(), stream)
	rig.Must(t, err)
	return w
}

func (w *world) client(opts ...nats.Option) *client.Client {
	return must(client.New(rig.Connect(w.t, w.nats.URL(), opts...)))(w.t)
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		rig.Must(t, err)
		return value
	}
}

func untracked(id string) schemas.Trigger {
	now := time.Now()
	return schemas.Trigger{ID: id, Schedule: "team.job", Source: schemas.SourceCron, FiredAt: schemas.Stamp{Time: now}, ScheduledFor: now.Truncate(time.Second)}
}

func tracked(id string, timeout time.Duration) schemas.Trigger {
	t := untracked(id)
	t.Attempt, t.Deadline, t.ReportTo = 1, schemas.Stamp{Time: time.Now().Add(timeout)}, ns.Subject(schemas.TopicResult, t.Schedule)
	return t
}

func (w *world) publish(topic schemas.Topic, name string, body any) {
	w.t.Helper()
	must(w.js.Publish(w.t.Context(), ns.Subject(topic, name), must(json.Marshal(body))(w.t)))(w.t)
}

func (w *world) fire(t schemas.Trigger) { w.publish(schemas.TopicLive, t.Schedule, t) }

func (w *world) cancel(name, id string, attempt int) {
	w.publish(schemas.TopicCancel, name, schemas.Cancel{ID: id, Schedule: "team.job", Attempt: attempt, Reason: schemas.ReasonReplaced})
}

// flood stores n triggers whose ids count from 0.
func (w *world) flood(topic schemas.Topic, n int) {
	for i := range n {
		t := untracked(fmt.Sprint(i))
		t.CatchUp = topic == schemas.TopicCatchUp
		must(w.js.PublishAsync(ns.Subject(topic, t.Schedule), must(json.Marshal(t))(w.t)))(w.t)
		if i%2000 == 1999 || i == n-1 {
			receive(w.t, w.js.PublishAsyncComplete())
		}
	}
}

// member runs a subscriber of the group "g". The function it returns shuts the
// member down and gives Run's error.
func member(t testing.TB, c *client.Client, handler client.Handler, opts ...client.SubscribeOption) (stop func() error) {
	t.Helper()
	return memberOf(t, c, "g", "team.>", handler, opts...)
}

func memberOf(t testing.TB, c *client.Client, group, pattern string, handler client.Handler, opts ...client.SubscribeOption) (stop func() error) {
	t.Helper()
	opts = append([]client.SubscribeOption{client.WithDrain(0), client.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil)))}, opts...)
	sub := must(c.Subscribe(t.Context(), group, pattern, handler, opts...))(t)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- sub.Run(ctx) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return receive(t, done)
	})
	t.Cleanup(func() { _ = stop() })
	return stop
}

// recorder is a handler that succeeds at once, and the ids that it is given.
func recorder() (client.Handler, chan string) {
	ids := make(chan string, 4096)
	return func(_ context.Context, t schemas.Trigger) error {
		ids <- t.ID
		return nil
	}, ids
}

// blocker is a handler that runs until it is stopped, and says why it was.
func blocker() (handler client.Handler, ids chan string, causes chan error) {
	ids, causes = make(chan string, 100), make(chan error, 100)
	return func(ctx context.Context, t schemas.Trigger) error {
		ids <- t.ID
		<-ctx.Done()
		causes <- context.Cause(ctx)
		return ctx.Err()
	}, ids, causes
}

func receive[T any](t testing.TB, ch <-chan T) T {
	t.Helper()
	select {
	case value := <-ch:
		return value
	case <-time.After(rig.Patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func expect(t testing.TB, ids <-chan string, want ...string) {
	t.Helper()
	for _, id := range want {
		if got := receive(t, ids); got != id {
			t.Fatalf("handled %q, want %q", got, id)
		}
	}
}

func (w *world) waitConsumer(name string, ok func(*jetstream.ConsumerInfo) bool) {
	w.t.Helper()
	rig.Eventually(w.t, func() error {
		consumer, err := w.stream.Consumer(w.t.Context(), name)
		if err == nil && !ok(consumer.CachedInfo()) {
			err = fmt.Errorf("consumer is %+v", consumer.CachedInfo())
		}
		return err
	})
}

// settled waits until every live trigger is acknowledged.
func (w *world) settled() {
	w.t.Helper()
	w.waitConsumer("g-live", func(info *jetstream.ConsumerInfo) bool { return info.NumPending == 0 && info.NumAckPending == 0 })
}

// results returns the stored results by id.
func (w *world) results() map[string]schemas.Result {
	results := map[string]schemas.Result{}
	for seq := uint64(1); ; seq++ {
		msg, err := w.stream.GetMsg(w.t.Context(), seq, jetstream.WithGetMsgSubject(ns.Subject(schemas.TopicResult, ">")))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return results
		}
		rig.Must(w.t, err)
		var result schemas.Result
		rig.Must(w.t, json.Unmarshal(msg.Data, &result))
		results[result.ID], seq = result, msg.Sequence
	}
}
