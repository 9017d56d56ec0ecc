package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/schemas"
)

// subscriber answers tracked runs unreliably: with failures, late, twice or never.
type subscriber struct {
	// calm makes it answer ok at once, so that queues drain.
	calm atomic.Bool
	stop func()
}

func (s *site) subscribe(ctx context.Context) (*subscriber, error) {
	consumer, err := s.js.CreateConsumer(ctx, ns.Stream(), jetstream.ConsumerConfig{
		Durable:   "subscriber",
		AckPolicy: jetstream.AckNonePolicy,
		FilterSubjects: []string{
			ns.Subject(schemas.TopicLive, trackedPrefix+">"),
			ns.Subject(schemas.TopicCatchUp, trackedPrefix+">"),
		},
	})
	if err != nil {
		return nil, fmt.Errorf("create the subscriber's consumer: %w", err)
	}
	sub, d := &subscriber{}, s.dice("subscriber")
	consuming, err := consumer.Consume(func(msg jetstream.Msg) {
		var t schemas.Trigger
		if json.Unmarshal(msg.Data(), &t) != nil {
			return // the checker reports it
		}
		answer := func(after time.Duration, status schemas.RunStatus) {
			body := fmt.Appendf(nil, `{"id":%q,"attempt":%d,"status":%q}`, t.ID, t.Attempt, status)
			// Only a result that reaches the stream counts, so a failure to publish is one more silence.
			time.AfterFunc(after, func() { _ = s.nc.Publish(t.ReportTo, body) })
		}
		switch n, soon := d.IntN(100), d.between(0, 600*time.Millisecond); {
		case sub.calm.Load():
			answer(0, schemas.RunOK)
		case n < 4:
		case n < 10:
			answer(d.between(1500*time.Millisecond, 4*time.Second), pick(d, schemas.RunOK, schemas.RunFailed))
		case n < 15:
			answer(soon, schemas.RunFailed)
			answer(2*soon, schemas.RunFailed)
		case n < 30:
			answer(soon, schemas.RunFailed)
		case n < 35:
			answer(soon, schemas.RunSkipped)
		default:
			answer(soon, schemas.RunOK)
		}
	}, jetstream.PullExpiry(time.Second), jetstream.PullHeartbeat(500*time.Millisecond))
	if err != nil {
		return nil, fmt.Errorf("consume tracked triggers: %w", err)
	}
	sub.stop = consuming.Stop
	return sub, nil
}
