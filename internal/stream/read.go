package stream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/belfry/belfry/internal/loop"
)

// LongestRange is the most messages that a Range may ask for. The library makes
// room for a connection's SyncQueueLen at each, so that should be little more.
const LongestRange = 4000

// Range returns up to n messages of a subject, starting at the sequence from.
// It needs no consumer, and may be answered by a replica that lacks the newest.
func (s Stream) Range(ctx context.Context, subject string, from uint64, n int) ([]Message, error) {
	messages, err := s.batch(ctx, subject, max(from, 1), n)
	if len(messages) > 0 {
		return messages, nil
	}
	if m, ok := s.noticeAt(ctx, max(from, 1), subject); ok {
		return []Message{m}, nil
	}
	return nil, err
}

// batch returns what it had read before any error, too.
func (s Stream) batch(ctx context.Context, subject string, from uint64, n int) ([]Message, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	batch, err := jetstreamext.GetBatch(ctx, s.js, s.Name, n,
		jetstreamext.GetBatchSeq(from), jetstreamext.GetBatchSubject(subject), jetstreamext.GetBatchMaxBytes(8<<20))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.Name, err)
	}
	var messages []Message
	for m, err := range batch {
		if errors.Is(err, jetstreamext.ErrNoMessages) {
			break
		}
		if err != nil {
			return messages, fmt.Errorf("read %s: %w", s.Name, err)
		}
		messages = append(messages, Message{m.Subject, m.Header, m.Data, m.Sequence, m.Time})
	}
	if err := ctx.Err(); err != nil {
		return messages, fmt.Errorf("read %s: %w", s.Name, err)
	}
	return messages, nil
}

// Tail reads a stream in order, each message once, through any number of
// reconnections and leader changes.
type Tail struct {
	stream  Stream
	filters []string
	handle  func(Message) error

	// at is the last sequence that has been handled.
	at atomic.Uint64
	// handling is set during a call of handle, which may take long and is no stall.
	handling atomic.Bool
	// stop ends the consumer in use, which makes Run start another.
	stop atomic.Pointer[context.CancelFunc]
}

// Tail returns a reader of what follows the sequence after on those subjects,
// or on all.
func (s Stream) Tail(after uint64, handle func(Message) error, filters ...string) *Tail {
	t := &Tail{stream: s, filters: filters, handle: handle}
	t.at.Store(after)
	return t
}

// At returns the last sequence that has been handled.
func (t *Tail) At() uint64 { return t.at.Load() }

// Run reads until ctx ends or the handler fails.
func (t *Tail) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := t.read(ctx); err != nil {
			return err
		}
		if passed, err := t.passNotices(ctx); err != nil {
			return err
		} else if !passed {
			loop.Sleep(ctx, 50*time.Millisecond)
		}
	}
	return nil
}

// read returns nil whenever the consumer is of no more use. Whoever waits in
// Reach reports the trouble.
func (t *Tail) read(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	creating, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	name := rand.Text()[:10] // it comes with every message
	defer t.stream.dropConsumer(name)
	consumer, err := t.stream.js.CreateConsumer(creating, t.stream.Name, jetstream.ConsumerConfig{
		Name: name, Description: "Belfry's own reader", FilterSubjects: t.filters,
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: t.At() + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 5 * time.Second,
	})
	if err != nil {
		return nil
	}
	var handling sync.Mutex // the library does not wait for its last call
	var delivery uint64
	var failure error
	t.stop.Store(&stop)
	messages, err := consumer.Consume(func(m jetstream.Msg) {
		handling.Lock()
		defer handling.Unlock()
		meta, err := m.Metadata()
		if delivery++; ctx.Err() != nil || err != nil || meta.Sequence.Consumer != delivery || meta.Sequence.Stream <= t.At() {
			stop()
		} else if failure = t.take(Message{m.Subject(), m.Headers(), m.Data(), meta.Sequence.Stream, meta.Timestamp}); failure != nil {
			stop()
		}
	}, jetstream.PullMaxMessagesWithBytesLimit(4096, 8<<20), jetstream.PullExpiry(10*time.Second),
		jetstream.ConsumeErrHandler(func(jetstream.ConsumeContext, error) { stop() }))
	if err != nil {
		return nil
	}
	<-ctx.Done()
	messages.Stop()
	handling.Lock()
	defer handling.Unlock()
	return failure
}

// dropConsumer deletes a consumer without waiting. Each one slows its stream's
// purges, so those left behind would make the next one look stalled too.
func (s Stream) dropConsumer(name string) {
	nc := s.js.Conn()
	// If this is lost, the consumer expires.
	_ = nc.PublishRequest(jetstream.DefaultAPIPrefix+"CONSUMER.DELETE."+s.Name+"."+name, nc.NewInbox(), nil)
}

func (t *Tail) take(m Message) error {
	t.handling.Store(true)
	defer t.handling.Store(false)
	if err := t.handle(m); err != nil {
		return err
	}
	t.at.Store(m.Seq)
	return nil
}

// Reach waits until everything up to seq, which the stream has already taken,
// has been handled. It replaces a consumer that has stalled, and fails when
// that does not help.
func (t *Tail) Reach(ctx context.Context, seq uint64) error {
	stall := 200 * time.Millisecond
	at, moved, checked := t.At(), time.Now(), time.Now()
	for pause := 50 * time.Microsecond; t.At() < seq; pause = min(2*pause, 5*time.Millisecond) {
		if !loop.Sleep(ctx, pause) {
			return fmt.Errorf("read %s: %w", t.stream.Name, ctx.Err())
		}
		switch now := time.Now(); {
		case t.handling.Load() || t.At() != at:
			at, moved, checked = t.At(), now, now
		case now.Sub(moved) > 3*patience:
			return fmt.Errorf("read %s: stuck at sequence %d of %d", t.stream.Name, at, seq)
		case now.Sub(checked) > stall:
			if t.exhausted(ctx, seq) {
				return nil
			}
			checked, stall = time.Now(), 2*stall
		}
	}
	return nil
}

// exhausted reports whether nothing is left to read up to seq, as when the
// message with that sequence was removed. Otherwise it replaces the consumer.
func (t *Tail) exhausted(ctx context.Context, seq uint64) bool {
	at, stop := t.At(), t.stop.Load()
	next, err := t.stream.get(ctx, getRequest{Seq: at + 1, Next: ">"})
	if err == nil && (next.Seq == 0 || next.Seq > seq) {
		return t.at.CompareAndSwap(at, seq)
	}
	if stop != nil && ctx.Err() == nil && t.At() == at {
		(*stop)()
	}
	return false
}

// Read hands over the messages after one sequence, up to at least another.
func (s Stream) Read(ctx context.Context, after, through uint64, handle func(Message)) error {
	var reading sync.WaitGroup
	defer reading.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	tail := s.Tail(after, func(m Message) error { handle(m); return nil })
	reading.Go(func() { _ = tail.Run(ctx) }) // the handler never fails
	return tail.Reach(ctx, through)
}
