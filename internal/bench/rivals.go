package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

// peerSchedules is the prefix of the peer's schedule messages.
const peerSchedules = string(ns) + ".schedule."

// peer is NATS's own message schedules, at their cheapest: crons, because a
// one-shot is purged as it fires; no time zone unless the case has one, because
// the server loads the zone each time; and no TTL, source or roll-up.
type peer struct {
	*site
	in inputs
}

func (s *session) newPeer(nodes int) (*peer, error) {
	at, err := s.newSite(sidePeer, nodes)
	return &peer{at, s.inputs}, err
}

func (p *peer) load(ctx context.Context, n int, seconds []int, form shape) error {
	// A message does not say which occurrence it is, but it does name the next.
	p.due = func(msg jetstream.Msg, _ time.Time) time.Time {
		next, err := time.Parse(time.RFC3339, msg.Headers().Get("Nats-Schedule-Next"))
		if err != nil {
			return time.Time{}
		}
		return lastOf(seconds, next.Add(-time.Second))
	}
	if err := p.createStream(ctx, jetstream.StreamConfig{AllowMsgSchedules: true, AllowRollup: true}); err != nil {
		return err
	}
	return p.publishAll(ctx, n, func(i int) *nats.Msg {
		name, s := p.in.name(jobs, i), form(p.in, i, seconds)
		header := nats.Header{"Nats-Schedule": {s.Cron}, "Nats-Schedule-Target": {ns.Subject(schemas.TopicLive, name)}}
		if s.Timezone != "" && s.Timezone != "UTC" {
			header.Set("Nats-Schedule-Time-Zone", s.Timezone)
		}
		return &nats.Msg{Subject: peerSchedules + name, Header: header, Data: p.in.trigger(name, s)}
	})
}

func (*peer) act(context.Context, time.Time) error { return nil }

// floor is no scheduler: it waits on a timer and publishes messages that were
// built ahead, in one fast batch without ids or a fence. (The server slows
// the start of a batch while another is open.)
type floor struct {
	*site
	in   inputs
	msgs []*nats.Msg
}

func (s *session) newFloor(nodes int) (*floor, error) {
	at, err := s.newSite(sideFloor, nodes)
	return &floor{site: at, in: s.inputs}, err
}

func (f *floor) load(ctx context.Context, n int, seconds []int, form shape) error {
	f.due = func(_ jetstream.Msg, stored time.Time) time.Time { return lastOf(seconds, stored) }
	f.msgs = f.in.triggers(n, func(i int) schemas.Schedule { return form(f.in, i, seconds) })
	return f.createStream(ctx, jetstream.StreamConfig{AllowBatchPublish: true})
}

func (f *floor) act(ctx context.Context, due time.Time) error {
	// Linux lets a wait run over by a thousandth of its length, so the last one is short.
	for _, t := range []time.Time{due.Add(-20 * time.Millisecond), due} {
		if err := sleepUntil(ctx, t); err != nil {
			return err
		}
	}
	if len(f.msgs) == 1 {
		_, err := f.js.PublishMsg(ctx, f.msgs[0])
		return err
	}
	batch, err := jetstreamext.NewFastPublisher(f.js, jetstreamext.FastPublishFlowControl{Flow: 1000, MaxOutstandingAcks: 8, AckTimeout: rig.Patience})
	if err != nil {
		return err
	}
	for _, msg := range f.msgs {
		if _, err := batch.Add(msg.Subject, msg.Data); err != nil {
			return fmt.Errorf("add to a fast batch: %w", err)
		}
	}
	_, err = batch.Close(ctx)
	return err
}

// lastOf is the last instant up to t that is one of these seconds of a minute.
func lastOf(seconds []int, t time.Time) time.Time {
	for t = t.Truncate(time.Second); !slices.Contains(seconds, int(t.Unix()%60)); {
		t = t.Add(-time.Second)
	}
	return t
}
