package stream

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Place is where a search starts: at a time, or else at a sequence.
type Place struct {
	Seq  uint64    `json:"seq,omitempty"`
	Time time.Time `json:"start_time,omitzero"`
}

// Next returns a subject's first message at or after a place, or one with Seq 0.
// A search by time may be answered by a replica that lacks the newest.
//
// It is for reading in the middle of a large stream. For a Range the server
// counts what is left of the subject, which can load half of the stream's files.
func (s Stream) Next(ctx context.Context, subject string, from Place) (Message, error) {
	request := struct {
		Subject string `json:"next_by_subj"`
		Place
	}{subject, from}
	body, err := json.Marshal(request)
	if err != nil {
		return Message{}, fmt.Errorf("encode a direct get: %w", err)
	}
	m, err := s.js.Conn().RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"DIRECT.GET."+s.Name, body)
	if err != nil {
		return Message{}, fmt.Errorf("read %s: %w", s.Name, err)
	}
	if len(m.Data) == 0 && m.Header.Get("Status") != "" {
		if from.Seq == 0 {
			return Message{}, nil
		}
		return s.get(ctx, getRequest{Next: subject, Seq: from.Seq}) // the replica may only be behind
	}
	// The server adds these after any that the publisher set.
	own := func(key string) string {
		values := append([]string{""}, m.Header.Values(key)...)
		return values[len(values)-1]
	}
	found := Message{Subject: subject, Header: m.Header, Body: m.Data}
	if found.Seq, err = strconv.ParseUint(own(nats.JSSequence), 10, 64); err == nil {
		found.Time, err = time.Parse(time.RFC3339Nano, own(nats.JSTimeStamp))
	}
	if err != nil {
		return Message{}, fmt.Errorf("read %s: %w", s.Name, err)
	}
	return found, nil
}

// Count returns how many messages a subject has.
func (s Stream) Count(ctx context.Context, subject string) (uint64, error) {
	var info infoReply
	err := s.ask(ctx, "STREAM.INFO", nats.StreamInfoRequest{SubjectsFilter: subject}, &info)
	return info.State.Subjects[subject], err
}
