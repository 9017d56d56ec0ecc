package client

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/schemas"
)

// watchBuffer is how many events a watcher may fall behind before some are dropped.
const watchBuffer = 1 << 16

// Event is a message on one of the public topics.
type Event struct {
	Topic schemas.Topic
	// Name is the schedule's name, taken from the subject.
	Name string
	// Data is the body as published. From Belfry it is the JSON of the topic's
	// type in package schemas, but others can publish there too.
	Data []byte
}

// Watch sends the events of the names under a pattern, in the order they were
// published, until ctx ends; then it closes the channel. With no topics it
// watches them all. It is listening by the time it returns.
//
// Watch is for looking on. It has nothing from before the call or from while
// the connection was down, and it drops events for a reader that falls far
// behind. Work that must be done belongs in a Subscriber.
func (c *Client) Watch(ctx context.Context, pattern string, topics ...schemas.Topic) (<-chan Event, error) {
	if err := schemas.CheckPattern("pattern", pattern); err != nil {
		return nil, err
	}
	if len(topics) == 0 {
		topics = schemas.Topics
	}
	ctx, stop := context.WithCancel(ctx)
	msgs := make(chan *nats.Msg, watchBuffer)
	if err := c.listen(ctx, pattern, topics, msgs); err != nil {
		stop()
		return nil, err
	}
	events := make(chan Event)
	go func() {
		defer stop()
		defer close(events)
		c.relay(ctx, msgs, events)
	}()
	return events, nil
}

// listen subscribes until ctx ends. One channel for all topics keeps their order.
func (c *Client) listen(ctx context.Context, pattern string, topics []schemas.Topic, msgs chan *nats.Msg) error {
	for _, topic := range topics {
		sub, err := c.nc.ChanSubscribe(c.ns.Subject(topic, pattern), msgs)
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() })
	}
	return c.flush(ctx)
}

// flush returns once the server has seen all that was sent.
func (c *Client) flush(ctx context.Context) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	return c.nc.FlushWithContext(ctx)
}

func (c *Client) relay(ctx context.Context, msgs <-chan *nats.Msg, events chan<- Event) {
	for {
		select {
		case <-ctx.Done():
			return
		case msg := <-msgs:
			topic, name, _ := c.ns.Split(msg.Subject)
			select {
			case events <- Event{Topic: topic, Name: name, Data: msg.Data}:
			case <-ctx.Done():
				return
			}
		}
	}
}
