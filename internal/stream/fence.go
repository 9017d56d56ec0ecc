package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
)

// Fence is the message that gives a shard to one writer. Everything that the
// writer publishes expects it to be the last on its subject.
type Fence struct {
	// Seq is 0 if the shard has no fence.
	Seq   uint64 `json:"-"`
	Owner string `json:"owner"`
	// Term rises with each takeover. It is NATS's time in microseconds, so
	// that it also rises when the stream is re-created.
	Term int64 `json:"term"`
	// Open lists earlier fences whose fast batches may still be open.
	Open []uint64 `json:"open,omitempty"`
}

func (s *Streams) fenceSubject(shard int) string {
	return s.Namespace.Subject("internal.fence", strconv.Itoa(shard))
}

// LastFence returns the shard's fence. Junk on its subject is one without an owner.
func (s *Streams) LastFence(ctx context.Context, shard int) (Fence, error) {
	m, err := s.Events.Last(ctx, s.fenceSubject(shard))
	var f Fence
	if json.Unmarshal(m.Body, &f) != nil || f.Term > m.Time.Add(time.Hour).UnixMicro() {
		f = Fence{}
	}
	f.Seq = m.Seq
	return f, err
}

// Claim replaces the fence last, and returns the shard's only writer. Once it
// returns, no earlier writer adds anything to the stream.
//
// The server checks the fence only when a fast batch opens, so such a batch
// could run on past a new one. Each is named after its fence; Claim fences,
// ends those batches by name, and fences again. A replicated stream can revive
// an ended batch at a leader change, so there the writer uses atomic batches.
func (s *Streams) Claim(ctx context.Context, shard int, last Fence, owner string, term int64, replicated func() bool) (*Writer, error) {
	w := &Writer{streams: s, shard: shard, replicated: replicated, fence: last}
	w.fence.Owner, w.fence.Term, w.fence.Open = owner, max(term, last.Term+1), nil
	if last.Seq != 0 && !replicated() {
		w.fence.Open = append(last.Open, last.Seq)
		if err := w.Renew(ctx); err != nil {
			return nil, err
		}
		for _, fence := range w.fence.Open {
			if err := w.endFastBatch(ctx, fence); err != nil {
				return nil, err
			}
		}
		w.fence.Open = nil
	}
	return w, w.Renew(ctx)
}

// Fence returns the writer's fence.
func (w *Writer) Fence() Fence { return w.fence }

// Age is how long ago the fence was written.
func (w *Writer) Age() time.Duration { return time.Since(w.fencedAt) }

// Renew writes the fence again. That keeps it from ageing out, and proves that
// nobody else has written for the shard up to its new sequence.
func (w *Writer) Renew(ctx context.Context) error {
	body, err := json.Marshal(w.fence)
	if err != nil {
		return fmt.Errorf("encode the fence: %w", err)
	}
	seq, err := w.send(ctx, func(inbox string) error {
		return w.streams.Conn.PublishMsg(&nats.Msg{Subject: w.streams.fenceSubject(w.shard), Reply: inbox + ".one", Header: w.expectFence(), Data: body})
	}, 0)
	if err != nil {
		return fmt.Errorf("fence shard %d: %w", w.shard, err)
	}
	w.fence.Seq, w.fencedAt = seq, time.Now()
	return nil
}

// endFastBatch pings the batch with a sequence that leaves a gap. The server
// then ends it, or says that it knows no such batch.
func (w *Writer) endFastBatch(ctx context.Context, fence uint64) error {
	_, err := w.send(ctx, func(inbox string) error {
		return w.streams.Conn.PublishRequest(w.streams.fenceSubject(w.shard), fastReply(w.fastPrefix(inbox, fence), 1<<40, opPing), nil)
	}, 0)
	if err == nil || errors.Is(err, errCutShort) || hasCode(err, codeUnknownBatch) {
		return nil
	}
	return fmt.Errorf("end the last owner's batch of shard %d: %w", w.shard, err)
}
