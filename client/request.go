package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	fastjson "github.com/goccy/go-json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nats.go/micro"

	"github.com/belfry/belfry/schemas"
)

// Condition makes a put or a delete depend on what is stored. One that does
// not hold is refused with schemas.CodeConflict.
type Condition struct{ revision uint64 }

// IfRevision holds while the stored revision is this one.
func IfRevision(revision uint64) Condition { return Condition{revision} }

// IfAbsent holds while nothing is stored under the name.
func IfAbsent() Condition { return Condition{} }

// call sends a verb that acts on a name.
func call[Reply any](ctx context.Context, c *Client, verb schemas.Verb, name string, body any, conds ...Condition) (Reply, error) {
	if err := schemas.CheckName("name", name); err != nil {
		return *new(Reply), err
	}
	return request[Reply](ctx, c, c.ns.API(verb, name), body, conds...)
}

func request[Reply any](ctx context.Context, c *Client, subject string, body any, conds ...Condition) (Reply, error) {
	var reply Reply
	msg, err := message(subject, body, conds)
	if err != nil {
		return reply, err
	}
	answer, err := await(ctx, c, subject, func(ctx context.Context) (*nats.Msg, error) {
		return c.nc.RequestMsgWithContext(ctx, msg)
	})
	if err != nil {
		return reply, c.unsent(msg, err)
	}
	if answer.Header.Get(micro.ErrorCodeHeader) != "" {
		return reply, refusal(answer)
	}
	if err := fastjson.Unmarshal(answer.Data, &reply); err != nil {
		return reply, fmt.Errorf("reading the reply to %s: %w", subject, err)
	}
	return reply, nil
}

func message(subject string, body any, conds []Condition) (*nats.Msg, error) {
	msg := nats.NewMsg(subject)
	for _, cond := range conds {
		msg.Header.Set(schemas.HeaderRevision, strconv.FormatUint(cond.revision, 10))
	}
	if body == nil {
		return msg, nil
	}
	data, err := encode(body)
	if err != nil {
		return nil, schemas.CodeInvalid.Errorf("payload", "payload: not valid JSON: %v", err)
	}
	msg.Data = data
	return msg, nil
}

// encode leaves <, > and & as they are, so that a payload arrives unchanged.
func encode(body any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(body)
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), err
}

// store publishes to a stream, and returns once the stream has the message.
func (c *Client) store(ctx context.Context, subject string, body any, conds ...Condition) error {
	msg, err := message(subject, body, conds)
	if err != nil {
		return err
	}
	_, err = await(ctx, c, subject, func(ctx context.Context) (*jetstream.PubAck, error) {
		return c.js.PublishMsg(ctx, msg)
	})
	if err != nil {
		return c.unsent(msg, err)
	}
	return nil
}

// unsent explains why a message got no answer.
func (c *Client) unsent(msg *nats.Msg, err error) error {
	switch {
	case errors.Is(err, nats.ErrNoResponders), errors.Is(err, jetstream.ErrNoStreamResponse):
		return c.noServer()
	case errors.Is(err, nats.ErrMaxPayload):
		return schemas.CodeTooLarge.Errorf("", "the request is %d bytes, and NATS takes at most %d", len(msg.Data), c.nc.MaxPayload())
	}
	return fmt.Errorf("%s: %w", msg.Subject, err)
}

func (c *Client) noServer() error {
	return fmt.Errorf("%w in namespace %q: start one with `belfry serve` or `belfry dev`", ErrNoServer, c.ns)
}

func refusal(answer *nats.Msg) error {
	var reply schemas.ErrorReply
	if json.Unmarshal(answer.Data, &reply) != nil || reply.Error == nil {
		return schemas.CodeUnavailable.Errorf("", "the service answered %s", schemas.Quote(answer.Header.Get(micro.ErrorHeader)))
	}
	return reply.Error
}
