package client_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

func TestNewGroupStartsFromNowAndThenResumes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rig.NATSConfig{})
	handler, ids := recorder()
	w.fire(untracked("old"))
	stop := member(t, w.client(), handler)
	w.fire(untracked("first"))
	expect(t, ids, "first")
	rig.Must(t, stop())

	w.fire(untracked("while away"))
	member(t, w.client(), handler, client.WithFromStart(true))
	expect(t, ids, "while away")
}

func TestFromStartTakesOldTriggersInOrder(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rig.NATSConfig{})
	w.flood(schemas.TopicLive, 3000)
	handler, ids := recorder()
	member(t, w.client(), handler, client.WithFromStart(true))
	for i := range 3000 {
		expect(t, ids, fmt.Sprint(i))
	}
}

func TestBacklogOfLargePayloadsArrivesInOrder(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rig.NATSConfig{})
	w.flood(schemas.TopicLive, 2000)
	large := untracked("")
	large.Payload = []byte(`"` + strings.Repeat("x", schemas.MaxPayloadBytes-2) + `"`)
	for i := 2000; i < 2600; i++ {
		large.ID = fmt.Sprint(i)
		w.fire(large)
	}
	handler, ids := recorder()
	member(t, w.client(), handler, client.WithFromStart(true))
	for i := range 2600 {
		expect(t, ids, fmt.Sprint(i))
	}
}

func TestSubscribeRefuses(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rig.NATSConfig{})
	c := w.client()
	handler, _ := recorder()
	must(c.Subscribe(t.Context(), "taken", "team.>", handler))(t)
	must(w.stream.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "foreign-live"}))(t)
	for _, tc := range []struct {
		group, pattern string
		opt            client.SubscribeOption
		code           schemas.Code
		field, text    string
	}{
		{"", ">", client.WithDrain(0), schemas.CodeInvalid, "group", "1 to 64"},
		{"a.b", ">", client.WithDrain(0), schemas.CodeInvalid, "group", `"a.b"`},
		{strings.Repeat("g", 65), ">", client.WithDrain(0), schemas.CodeInvalid, "group", "1 to 64"},
		{"g", "team*", client.WithDrain(0), schemas.CodeInvalid, "pattern", `"team*"`},
		{"g", ">", client.WithConcurrency(0), schemas.CodeInvalid, "concurrency", "1 to 10000"},
		{"g", ">", client.WithAckWait(0), schemas.CodeInvalid, "ack-wait", "1s"},
		{"g", ">", client.WithDrain(-1), schemas.CodeInvalid, "drain", "0s"},
		{"taken", "other.>", client.WithDrain(0), schemas.CodeConflict, "pattern", `made for "team.>"`},
		{"foreign", ">", client.WithDrain(0), schemas.CodeConflict, "group", "foreign-live"},
	} {
		_, err := c.Subscribe(t.Context(), tc.group, tc.pattern, handler, tc.opt)
		refusal, ok := errors.AsType[*schemas.Error](err)
		if !ok || refusal.Code != tc.code || refusal.Field != tc.field || !strings.Contains(refusal.Message, tc.text) {
			t.Errorf("group %q on %q: %v", tc.group, tc.pattern, err)
		}
	}
}

// The handlers are fast first, so that catch-ups have been fetched ahead.
func TestLiveTriggerGoesBeforeWaitingCatchUps(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rig.NATSConfig{})
	w.flood(schemas.TopicCatchUp, 100_000)
	var handled atomic.Int64
	ids, proceed := make(chan string), make(chan struct{})
	nc := rig.Connect(t, w.nats.URL())
	member(t, must(client.New(nc))(t), func(ctx context.Context, trigger schemas.Trigger) error {
		if handled.Add(1) > 2000 {
			select {
			case ids <- trigger.ID:
				<-proceed
			case <-ctx.Done():
			}
		}
		return nil
	}, client.WithFromStart(true))
	defer close(proceed)

	for round := range 5 {
		expect(t, ids, fmt.Sprint(2000+round))
		w.fire(untracked(fmt.Sprint("live ", round)))
		w.waitConsumer("g-live", func(info *jetstream.ConsumerInfo) bool { return info.NumWaiting == 0 })
		// The trigger may still be on its way to the member. The stream's reply
		// travels behind it, and the barrier waits for subscriptions to take it.
		must(nc.Request(ns.Subject(schemas.TopicSkipped, "marker"), nil, rig.Patience))(t)
		arrived := make(chan struct{})
		rig.Must(t, nc.Barrier(func() { close(arrived) }))
		receive(t, arrived)
		proceed <- struct{}{}
		expect(t, ids, fmt.Sprint("live ", round))
		proceed <- struct{}{}
	}
}

func TestStuckMemberLeavesWhatItFetchedToOthers(t *testing.T) {
	t.Parallel()
	const total, stuckAt = 3000, 1000
	w := newWorld(t, rig.NATSConfig{})
	w.flood(schemas.TopicLive, total)
	record, ids := recorder()
	block, stuck, _ := blocker()
	var handled atomic.Int64
	member(t, w.client(), func(ctx context.Context, trigger schemas.Trigger) error {
		if handled.Add(1) == stuckAt {
			return block(ctx, trigger)
		}
		return record(ctx, trigger)
	}, client.WithFromStart(true), client.WithAckWait(time.Hour))
	seen := map[string]bool{receive(t, stuck): true}

	member(t, w.client(), record)
	for len(seen) < total {
		id := receive(t, ids)
		if seen[id] {
			t.Fatalf("%s was handled twice", id)
		}
		seen[id] = true
	}
}

func TestMembersShareWorkUpToTheirConcurrency(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rig.NATSConfig{})
	first, firstIDs, _ := blocker()
	second, secondIDs, _ := blocker()
	member(t, w.client(), first, client.WithConcurrency(3))
	member(t, w.client(), second, client.WithConcurrency(2))
	w.flood(schemas.TopicLive, 9)
	for _, ids := range []chan string{firstIDs, firstIDs, firstIDs, secondIDs, secondIDs} {
		receive(t, ids)
	}
	w.waitConsumer("g-live", func(info *jetstream.ConsumerInfo) bool { return info.NumPending == 4 && info.NumWaiting == 0 })
	if extra := len(firstIDs) + len(secondIDs); extra > 0 {
		t.Errorf("%d handlers beyond the limits", extra)
	}
}

func TestLongRunIsKeptUntilItsMemberDies(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rig.NATSConfig{})
	nc := rig.Connect(t, w.nats.URL())
	block, started, causes := blocker()
	member(t, must(client.New(nc))(t), block, client.WithAckWait(2*time.Second))
	signs := make(chan *nats.Msg, 100)
	must(w.js.Conn().ChanSubscribe("$JS.ACK.>", signs))(t)
	w.fire(tracked("long", time.Hour))
	expect(t, started, "long")

	record, ids := recorder()
	member(t, w.client(), record)
	for range 6 { // longer than the ack wait
		if sign := receive(t, signs); string(sign.Data) != "+WPI" {
			t.Fatalf("the run was settled with %q while it was alive", sign.Data)
		}
	}
	nc.Close()
	expect(t, ids, "long")
	if cause := receive(t, causes); !errors.Is(cause, client.ErrShutdown) {
		t.Errorf("the first run ended with %v", cause)
	}
}

func TestSubscriberOutlastsARestartAndTheLossOfItsGroup(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rig.NATSConfig{})
	ids, proceed := make(chan string, 10), make(chan struct{})
	member(t, w.client(nats.ReconnectBufSize(-1)), func(_ context.Context, trigger schemas.Trigger) error {
		ids <- trigger.ID
		<-proceed
		return nil
	})
	w.fire(tracked("across", time.Hour))
	expect(t, ids, "across")
	rig.Must(t, w.nats.Stop())
	close(proceed)
	rig.Must(t, w.nats.Start())
	w.settled()
	if result := w.results()["across"]; result.Status != schemas.RunOK {
		t.Errorf("the result of a run that ended in the outage: %+v", result)
	}
	w.fire(tracked("after", time.Hour))
	expect(t, ids, "after")
	w.settled() // a trigger that is not yet acknowledged may come again

	rig.Must(t, w.stream.DeleteConsumer(t.Context(), "g-live"))
	w.settled()
	w.fire(untracked("anew"))
	expect(t, ids, "anew")
}

// teamConfig grants what docs/subscribing.md lists, and nothing else.
const teamConfig = `
no_auth_user: admin
authorization { users = [
  {user: admin}
  {user: team, password: team, permissions: {
    subscribe: ["_INBOX_team.>"]
    publish: [
      "$JS.API.CONSUMER.INFO.BELFRY.g-live", "$JS.API.CONSUMER.INFO.BELFRY.g-catchup"
      "$JS.API.CONSUMER.MSG.NEXT.BELFRY.g-live", "$JS.API.CONSUMER.MSG.NEXT.BELFRY.g-catchup"
      "$JS.ACK.BELFRY.g-live.>", "$JS.ACK.BELFRY.g-catchup.>"
      "$JS.API.CONSUMER.CREATE.BELFRY.g-live.belfry.trigger.live.team.>"
      "$JS.API.CONSUMER.CREATE.BELFRY.g-catchup.belfry.trigger.catchup.team.>"
      "$JS.API.CONSUMER.CREATE.BELFRY.*.belfry.cancel.team.>"
      "belfry.result.team.>"
    ]
  }}
]}`

func TestTeamNeedsPermissionsOnlyForItsOwnNames(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rig.NATSConfig{Config: teamConfig})
	denials := make(chan error, 100)
	c := w.client(nats.UserInfo("team", "team"), nats.CustomInboxPrefix("_INBOX_team"),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { denials <- err }))
	block, ids, causes := blocker()
	stop := member(t, c, func(ctx context.Context, trigger schemas.Trigger) error {
		_ = block(ctx, trigger)
		return nil
	})
	w.fire(tracked("run", time.Hour))
	expect(t, ids, "run")
	w.cancel("team.job", "run", 1)
	_ = receive(t, causes)
	w.settled()
	rig.Must(t, stop())
	if len(denials) > 0 || w.results()["run"].Status != schemas.RunOK {
		t.Fatalf("%d denials, results %v", len(denials), w.results())
	}

	if _, err := c.Subscribe(t.Context(), "other", "payroll.>", block); !errors.Is(err, nats.ErrPermissionViolation) {
		t.Errorf("another team's group: %v", err)
	}
	if _, err := c.Get(t.Context(), "payroll.run"); !errors.Is(err, nats.ErrPermissionViolation) {
		t.Errorf("another team's schedule: %v", err)
	}
}

func TestSubscriberFollowsAChangeOfLeader(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rig.NATSConfig{Nodes: 3})
	block, ids, causes := blocker()
	member(t, w.client(), block, client.WithConcurrency(2))
	w.fire(tracked("before", time.Hour))
	expect(t, ids, "before")
	leader := must(w.stream.Consumer(t.Context(), "g-live"))(t).CachedInfo().Cluster.Leader
	for _, node := range w.nats.Nodes {
		if node.Name == leader {
			rig.Must(t, node.Restart())
		}
	}
	rig.Must(t, w.nats.WaitReady())
	w.fire(tracked("after", time.Hour))
	expect(t, ids, "after")
	w.cancel("team.job", "before", 1)
	if _, ok := errors.AsType[*client.CancelError](receive(t, causes)); !ok {
		t.Error("the run was not stopped by its cancel")
	}
}
