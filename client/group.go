package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/schemas"
)

// lane is one of a group's two durable consumers. There are two because a
// consumer cannot prefer one subject to another.
type lane int

const (
	live lane = iota
	catchUp
	lanes
)

var (
	laneTopics   = [lanes]schemas.Topic{schemas.TopicLive, schemas.TopicCatchUp}
	laneSuffixes = [lanes]string{"-live", "-catchup"}
)

// maxMembers is how many members of a group can wait for a trigger at once.
const maxMembers = 10_000

// groupState is what NATS says of a group's consumers.
type groupState [lanes]*jetstream.ConsumerInfo

func (s *Subscriber) consumerName(l lane) string { return s.group + laneSuffixes[l] }

func (s *Subscriber) filter(l lane) string { return s.c.ns.Subject(laneTopics[l], s.pattern) }

// join returns the group's consumers, creating those that do not exist.
func (s *Subscriber) join(ctx context.Context) (groupState, error) {
	var state groupState
	for l := range lanes {
		info, err := s.consumer(ctx, l)
		switch {
		case errors.Is(err, jetstream.ErrStreamNotFound):
			return state, s.c.noServer()
		case err != nil:
			return state, fmt.Errorf("joining group %q: %w", s.group, err)
		}
		if err := s.fits(l, info.Config); err != nil {
			return state, err
		}
		state[l] = info
	}
	return state, nil
}

// rejoin is join for callers that try again. It gives up sooner, since a
// cluster that is electing a leader leaves requests unanswered.
func (s *Subscriber) rejoin(ctx context.Context) (groupState, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	return s.join(ctx)
}

func (s *Subscriber) consumer(ctx context.Context, l lane) (*jetstream.ConsumerInfo, error) {
	stream, name := s.c.ns.Stream(), s.consumerName(l)
	consumer, err := await(ctx, s.c, name, func(ctx context.Context) (jetstream.Consumer, error) {
		return s.c.js.Consumer(ctx, stream, name)
	})
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		consumer, err = await(ctx, s.c, name, func(ctx context.Context) (jetstream.Consumer, error) {
			made, err := s.c.js.CreateConsumer(ctx, stream, s.consumerConfig(l))
			if errors.Is(err, jetstream.ErrConsumerExists) { // another member was first
				return s.c.js.Consumer(ctx, stream, name)
			}
			return made, err
		})
	}
	if err != nil {
		return nil, err
	}
	return consumer.CachedInfo(), nil
}

// consumerConfig has a single filter subject, which the create request then
// carries in its own subject, where NATS permissions can check it.
func (s *Subscriber) consumerConfig(l lane) jetstream.ConsumerConfig {
	cfg := jetstream.ConsumerConfig{
		Durable:       s.consumerName(l),
		FilterSubject: s.filter(l),
		DeliverPolicy: jetstream.DeliverNewPolicy,
		AckPolicy:     jetstream.AckExplicitPolicy,
		AckWait:       s.ackWait,
		MaxAckPending: -1, // each member limits itself
		MaxWaiting:    maxMembers,
	}
	if s.fromStart {
		cfg.DeliverPolicy = jetstream.DeliverAllPolicy
	}
	return cfg
}

// fits refuses a consumer that was made for something else.
func (s *Subscriber) fits(l lane, cfg jetstream.ConsumerConfig) error {
	topic, pattern, _ := s.c.ns.Split(cfg.FilterSubject)
	switch {
	case topic != laneTopics[l] || cfg.AckPolicy != jetstream.AckExplicitPolicy:
		return schemas.CodeConflict.Errorf("group", "group: consumer %q exists, and is not one with explicit acknowledgements on %s: choose another group name",
			s.consumerName(l), s.filter(l))
	case pattern != s.pattern:
		return schemas.CodeConflict.Errorf("pattern", "pattern: group %q was made for %q, not %q: choose another group name, or remove consumers %s and %s from stream %s",
			s.group, pattern, s.pattern, s.consumerName(live), s.consumerName(catchUp), s.c.ns.Stream())
	}
	return nil
}

// drained reports whether every trigger of a consumer has been acknowledged.
func drained(info *jetstream.ConsumerInfo) bool {
	return info.NumPending == 0 && info.NumAckPending == 0
}
