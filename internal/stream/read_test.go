package stream

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/rig"
)

func TestATailOutlivesItsConsumerAndARemovedLastMessage(t *testing.T) {
	s := open(t, rig.NewNATS(t, rig.NATSConfig{}).URL())
	var seen loop.Mailbox[string]
	tail := s.Events.Tail(0, func(m Message) error { seen.Put(string(m.Body)); return nil })
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- tail.Run(ctx) }()
	events, err := s.JS.Stream(ctx, s.Events.Name)
	rig.Must(t, err)
	for i := range 3 {
		seq, err := s.Events.Publish(ctx, &nats.Msg{Subject: "belfry.result.a", Data: []byte(strconv.Itoa(i))})
		rig.Must(t, err)
		rig.Must(t, tail.Reach(ctx, seq))
		for name := range events.ConsumerNames(ctx).Name() {
			rig.Must(t, events.DeleteConsumer(ctx, name))
		}
	}
	stop()
	rig.Must(t, <-done)
	if got := seen.Take(10); !slices.Equal(got, []string{"0", "1", "2"}) {
		t.Fatalf("read %v", got)
	}

	rig.Must(t, events.DeleteMsg(t.Context(), 3))
	count := 0
	if err := s.Events.Read(t.Context(), 0, 3, func(Message) { count++ }); err != nil || count != 2 {
		t.Fatalf("read %d, %v", count, err)
	}
}

func TestATailDeletesEachConsumerThatItHasDoneWith(t *testing.T) {
	s := open(t, rig.NewNATS(t, rig.NATSConfig{}).URL())
	deletions, err := s.Conn.SubscribeSync("$JS.API.CONSUMER.DELETE.>")
	rig.Must(t, err)
	events, err := s.JS.Stream(t.Context(), s.Events.Name)
	rig.Must(t, err)
	tail := s.Events.Tail(0, func(Message) error { return nil })
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() { _ = tail.Run(ctx) }()
	for _, end := range []func(){func() { (*tail.stop.Load())() }, stop} { // as after a stall, and for good
		seq, err := s.Events.Publish(ctx, &nats.Msg{Subject: "belfry.result.a"})
		rig.Must(t, err)
		rig.Must(t, tail.Reach(ctx, seq))
		var names []string
		for name := range events.ConsumerNames(ctx).Name() {
			names = append(names, name)
		}
		end()
		request, err := deletions.NextMsg(rig.Patience)
		if err != nil || len(names) != 1 || request.Subject != "$JS.API.CONSUMER.DELETE.BELFRY."+names[0] {
			t.Fatalf("with the consumers %q: %+v, %v", names, request, err)
		}
	}
}

func TestTheDefaultSizeShrinksToFit(t *testing.T) {
	nc := rig.Connect(t, rig.NewNATS(t, rig.NATSConfig{JetStream: "max_file_store: 100MB"}).URL())
	if _, err := Open(t.Context(), nc, "asked", Options{Retention: time.Hour, RetentionBytes: 1 << 30}); err == nil {
		t.Fatal("a size that was asked for was shrunk")
	}
	s, err := Open(t.Context(), nc, "belfry", Options{Retention: time.Hour})
	rig.Must(t, err)
	if info, err := s.Events.Info(t.Context()); err != nil || info.Config.MaxBytes != 40<<20 {
		t.Fatalf("got %+v, %v; want 40 MiB", info, err)
	}
}

func TestOnlyAnInboxGetsAReply(t *testing.T) {
	for reply, want := range map[string]bool{
		"_INBOX.abc.1": true, "_INBOX_team.api": true, "team.inbox.1": true,
		"": false, "belfry.trigger.live.a": false, "other.change.delete.a": false, "belfry.api.delete.a": false,
		"belfry.internal.fence.0": false, "$KV.belfry_schedules.a": false, "$JS.API.STREAM.DELETE.BELFRY": false,
	} {
		if IsInbox(reply) != want {
			t.Errorf("IsInbox(%q) is not %v", reply, want)
		}
	}
}
