package client_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

func TestResultsAreReportedBeforeTheAcknowledgement(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rig.NATSConfig{})
	wire := make(chan *nats.Msg, 100)
	must(w.js.Conn().ChanSubscribe("$JS.ACK.>", wire))(t)
	must(w.js.Conn().ChanSubscribe(ns.Subject(schemas.TopicResult, ">"), wire))(t)
	outcomes := map[string]error{
		"skipped":   fmt.Errorf("no files: %w", client.ErrSkip),
		"failed":    errors.New("disk <full>"),
		"long":      errors.New("x" + strings.Repeat("é", 1<<20)),
		"untracked": errors.New("nobody asks"),
	}
	member(t, w.client(), func(_ context.Context, trigger schemas.Trigger) error {
		if trigger.ID == "panic" {
			panic("boom")
		}
		return outcomes[trigger.ID]
	}, client.WithAckWait(time.Hour))
	for _, id := range []string{"ok", "skipped", "failed", "panic", "long"} {
		w.fire(tracked(id, time.Hour))
		if first, second := receive(t, wire), receive(t, wire); first.Subject != "belfry.result.team.job" || string(second.Data) != "+ACK" {
			t.Fatalf("%s: first %s, then %s", id, first.Subject, second.Subject)
		}
	}
	w.fire(untracked("untracked"))
	w.settled()

	results := w.results()
	for id, want := range map[string]schemas.Result{
		"ok":      {Status: schemas.RunOK},
		"skipped": {Status: schemas.RunSkipped},
		"failed":  {Status: schemas.RunFailed, Error: "disk <full>"},
		"panic":   {Status: schemas.RunFailed, Error: "panic: boom"},
		"long":    {Status: schemas.RunFailed, Error: "xéé"},
	} {
		got := results[id]
		if got.Status != want.Status || got.Attempt != 1 || !strings.HasPrefix(got.Error, want.Error) ||
			len(got.Error) > schemas.MaxErrorBytes || strings.ContainsRune(got.Error, utf8.RuneError) {
			t.Errorf("%s: %+v", id, got)
		}
	}
	if len(results) != 5 {
		t.Errorf("%d results, want 5", len(results))
	}
}

func TestCancelAndDeadlineStopTheHandler(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rig.NATSConfig{})
	handler, ids, causes := blocker()
	member(t, w.client(), handler)

	w.fire(tracked("run", time.Hour))
	expect(t, ids, "run")
	w.publish(schemas.TopicCancel, "team.job", "junk")
	w.cancel("team.other", "run", 1)
	w.cancel("team.job", "run", 2)
	w.publish(schemas.TopicCancel, "team.job", schemas.Cancel{ID: "run", Attempt: 1, Reason: schemas.ReasonPaused})
	cause := receive(t, causes)
	if cancelled, ok := errors.AsType[*client.CancelError](cause); !ok || cancelled.Reason != schemas.ReasonPaused {
		t.Errorf("stopped by %v, want the run's own cancel", cause)
	}

	w.fire(tracked("slow", 3*time.Second))
	if cause := receive(t, causes); !errors.Is(cause, context.DeadlineExceeded) {
		t.Errorf("stopped by %v, want the deadline", cause)
	}
	w.settled()
	if results := w.results(); len(results) > 0 {
		t.Errorf("stopped runs were reported: %v", results)
	}
}

func TestRunThatIsOverDoesNotStart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rig.NATSConfig{})
	handler, ids := recorder()
	rig.Must(t, member(t, w.client(), handler)())

	w.fire(tracked("cancelled", time.Hour))
	w.fire(tracked("expired", -time.Second))
	for i := range 300 {
		w.cancel("team.job", fmt.Sprint("unrelated ", i), 1)
	}
	w.cancel("team.job", "cancelled", 1)
	w.cancel("team.job", "retried", 1)
	retry := tracked("retried", time.Hour)
	retry.Attempt = 2
	w.fire(retry)

	member(t, w.client(), handler)
	expect(t, ids, "retried")
	w.settled()
}

func TestJunkBlocksNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rig.NATSConfig{})
	handler, ids := recorder()
	member(t, w.client(), handler)
	for _, junk := range []string{
		"", "hello", "null", "[]", "{}", `{"id":7}`, `{"id":"a","schedule":"team.job"`, strings.Repeat("[", 500_000),
		`{"id":"a","schedule":"payroll.run"}`,
		`{"id":"a","schedule":"team.job","fired_at":"soon"}`,
		`{"id":"a","schedule":"team.job","payload":{"a":}}`,
		`{"id":"a","schedule":"team.job","report_to":"belfry.api.delete.team.job"}`,
	} {
		msg := &nats.Msg{Subject: ns.Subject(schemas.TopicLive, "team.job"), Data: []byte(junk), Header: nats.Header{"Status": {"404"}}}
		must(w.js.PublishMsg(t.Context(), msg))(t)
	}
	w.fire(untracked("good"))
	expect(t, ids, "good")
	w.settled()
}

func TestShutdownDrains(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rig.NATSConfig{})
	ids, proceed := make(chan string, 10), make(chan struct{})
	stop := member(t, w.client(), func(ctx context.Context, trigger schemas.Trigger) error {
		ids <- trigger.ID
		<-proceed
		return ctx.Err()
	}, client.WithDrain(time.Hour), client.WithConcurrency(2))
	w.fire(tracked("finishes", time.Hour))
	expect(t, ids, "finishes")
	w.waitConsumer("g-live", func(info *jetstream.ConsumerInfo) bool { return info.NumWaiting == 1 })

	stopped := make(chan error)
	go func() { stopped <- stop() }()
	w.waitConsumer("g-live", func(info *jetstream.ConsumerInfo) bool { return info.NumWaiting == 0 })
	w.fire(tracked("too late", time.Hour))
	close(proceed)
	rig.Must(t, receive(t, stopped))
	if results := w.results(); len(results) != 1 || results["finishes"].Status != schemas.RunOK {
		t.Errorf("results: %v", results)
	}
}

func TestRunThatOutlastsTheDrainGoesToAnotherMember(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rig.NATSConfig{})
	block, started, causes := blocker()
	stop := member(t, w.client(), block, client.WithAckWait(time.Hour))
	w.fire(tracked("run", time.Hour))
	expect(t, started, "run")
	rig.Must(t, stop())
	if cause := receive(t, causes); !errors.Is(cause, client.ErrShutdown) || len(w.results()) > 0 {
		t.Errorf("stopped by %v, with results %v", cause, w.results())
	}
	record, ids := recorder()
	member(t, w.client(), record)
	expect(t, ids, "run")
}
