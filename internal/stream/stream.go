package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// patience is how long one request to JetStream may take.
const patience = 2 * time.Second

// ErrReplaced means that a stream is not the one that was opened, so that
// whatever was read from it must be read again.
var ErrReplaced = errors.New("was deleted, purged or restored")

// ErrMoved means that a subject's last message is not the expected one.
// Nothing was stored.
var ErrMoved = errors.New("another writer came first")

// Error codes of a publish whose expected sequence was wrong, or could not be
// judged yet because another write to that subject was under way.
const (
	codeWrongSequence jetstream.ErrorCode = 10071
	codeBusy          jetstream.ErrorCode = 10164
)

// Stream is one JetStream stream. It asks the stream's leader, where the
// client library may ask a replica that is behind. It is safe for concurrent use.
type Stream struct {
	Name string
	// Created is in Unix microseconds.
	Created int64

	js   jetstream.JetStream
	want jetstream.StreamConfig
}

// Message is a stored message.
type Message struct {
	Subject string
	Header  nats.Header
	Body    []byte
	Seq     uint64
	Time    time.Time
}

type infoReply struct {
	verdict
	jetstream.StreamInfo
}

// Info returns the stream's present state, and checks its settings again.
func (s Stream) Info(ctx context.Context) (*jetstream.StreamInfo, error) {
	var info infoReply
	err := s.ask(ctx, "STREAM.INFO", nil, &info)
	switch {
	case hasCode(err, jetstream.JSErrCodeStreamNotFound), err == nil && info.Created.UnixMicro() != s.Created:
		return nil, fmt.Errorf("the stream %s %w", s.Name, ErrReplaced)
	case err != nil:
		return nil, err
	case info.Cluster != nil && info.Cluster.Leader == "":
		return nil, fmt.Errorf("the stream %s has no leader", s.Name)
	}
	return &info.StreamInfo, suitable(s.want, info.Config)
}

// Last returns a subject's last message, or one with Seq 0.
func (s Stream) Last(ctx context.Context, subject string) (Message, error) {
	return s.get(ctx, getRequest{Last: subject})
}

type getRequest struct {
	Last string `json:"last_by_subj,omitempty"`
	Next string `json:"next_by_subj,omitempty"`
	Seq  uint64 `json:"seq,omitempty"`
}

func (s Stream) get(ctx context.Context, request getRequest) (Message, error) {
	var reply struct {
		verdict
		Message struct {
			Subject string    `json:"subject"`
			Seq     uint64    `json:"seq"`
			Header  []byte    `json:"hdrs"`
			Body    []byte    `json:"data"`
			Time    time.Time `json:"time"`
		} `json:"message"`
	}
	err := s.ask(ctx, "STREAM.MSG.GET", request, &reply)
	if hasCode(err, jetstream.JSErrCodeMessageNotFound) {
		return Message{}, nil
	}
	m := Message{Subject: reply.Message.Subject, Body: reply.Message.Body, Seq: reply.Message.Seq, Time: reply.Message.Time}
	if err == nil && len(reply.Message.Header) > 0 {
		m.Header, err = nats.DecodeHeadersMsg(reply.Message.Header)
	}
	return m, err
}

// Append stores a message if the last on its subject has the sequence after.
func (s Stream) Append(ctx context.Context, m *nats.Msg, after uint64) (uint64, error) {
	m.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(after, 10))
	return s.Publish(ctx, m)
}

// Publish stores a message and returns its sequence.
func (s Stream) Publish(ctx context.Context, m *nats.Msg) (uint64, error) {
	var reply ack
	err := s.request(ctx, m, &reply)
	if hasCode(err, codeWrongSequence, codeBusy) {
		return 0, ErrMoved
	}
	return reply.Seq, err
}

// verdict is part of every reply from JetStream.
type verdict struct {
	Error *jetstream.APIError `json:"error"`
}

func (v verdict) refusal() error {
	if v.Error == nil {
		return nil
	}
	return v.Error
}

type reply interface{ refusal() error }

func (s Stream) ask(ctx context.Context, api string, request any, into reply) (err error) {
	m := &nats.Msg{Subject: jetstream.DefaultAPIPrefix + api + "." + s.Name}
	if request != nil {
		if m.Data, err = json.Marshal(request); err != nil {
			return fmt.Errorf("encode %s: %w", api, err)
		}
	}
	return s.request(ctx, m, into)
}

func (s Stream) request(ctx context.Context, m *nats.Msg, into reply) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answer, err := s.js.Conn().RequestMsgWithContext(ctx, m)
	if err == nil {
		err = decodeReply(answer.Data, into)
	}
	if err != nil {
		return s.failed(err)
	}
	return nil
}

func (s Stream) failed(err error) error {
	if errors.Is(err, nats.ErrReconnectBufExceeded) {
		err = nats.ErrDisconnected // Belfry has no such buffer
	}
	return fmt.Errorf("stream %s: %w", s.Name, err)
}

// numbersAsDurations reads JetStream's durations, which are nanoseconds.
var numbersAsDurations = jsonv1.FormatDurationAsNano(true)

func decodeReply(data []byte, into reply) error {
	if err := jsonv2.Unmarshal(data, into, numbersAsDurations); err != nil {
		return fmt.Errorf("read the reply: %w", err)
	}
	return into.refusal()
}
