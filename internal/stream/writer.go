package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/progress"
)

// The server's batch protocols. An atomic batch is described in headers; a fast
// one in the reply subject, <inbox>.<batch>.<flow>.fail.<sequence>.<operation>.$FI.
const (
	batchLimit = 1000

	headerBatchID     = "Nats-Batch-Id"
	headerBatchSeq    = "Nats-Batch-Sequence"
	headerBatchCommit = "Nats-Batch-Commit"

	opStart, opAppend, opCommit, opPing = "0", "1", "2", "4"

	codeUnknownBatch jetstream.ErrorCode = 10208
	codeStoreFailed  jetstream.ErrorCode = 10077
)

var errCutShort = errors.New("the server cut the batch short")

// Writer publishes one shard's records behind its fence. It is not safe for
// concurrent use. After an error it must not be used again: claim the shard
// anew, and read the stream to learn what was stored.
type Writer struct {
	streams    *Streams
	shard      int
	fence      Fence
	fencedAt   time.Time
	replicated func() bool
}

// Publish stores the messages in order and returns the last one's sequence.
// After an error, any prefix of them may have been stored.
func (w *Writer) Publish(ctx context.Context, messages []progress.Message) (seq uint64, err error) {
	for batch := range slices.Chunk(messages, batchLimit) {
		publish, count := w.fast, len(batch)
		if len(batch) == 1 {
			publish, count = w.lone, 0
		} else if w.replicated() {
			publish = w.atomic
		}
		if seq, err = w.send(ctx, func(inbox string) error { return publish(inbox, batch) }, count); err != nil {
			return 0, fmt.Errorf("publish to %s: %w", w.streams.Events.Name, err)
		}
	}
	return seq, nil
}

func (w *Writer) expectFence() nats.Header {
	return nats.Header{
		jetstream.ExpectedLastSubjSeqHeader:     {strconv.FormatUint(w.fence.Seq, 10)},
		jetstream.ExpectedLastSubjSeqSubjHeader: {w.streams.fenceSubject(w.shard)},
	}
}

func (w *Writer) batchName(fence uint64) string {
	return strconv.Itoa(w.shard) + "-" + strconv.FormatUint(fence, 36)
}

func (w *Writer) lone(inbox string, batch []progress.Message) error {
	return w.streams.Conn.PublishMsg(&nats.Msg{Subject: borrow(batch[0].Subject), Reply: inbox + ".one", Header: w.expectFence(), Data: batch[0].Body})
}

func (w *Writer) atomic(inbox string, batch []progress.Message) error {
	name, seq := []string{w.batchName(w.fence.Seq)}, []string{""}
	m := &nats.Msg{Header: w.expectFence(), Reply: inbox + ".first"}
	for i, message := range batch {
		switch i {
		case 0:
			m.Header[headerBatchID], m.Header[headerBatchSeq] = name, seq
		case 1:
			m.Header, m.Reply = nats.Header{headerBatchID: name, headerBatchSeq: seq}, ""
		}
		if i == len(batch)-1 {
			m.Header[headerBatchCommit], m.Reply = []string{"1"}, inbox+".last"
		}
		m.Subject, m.Data, seq[0] = borrow(message.Subject), message.Body, strconv.Itoa(i+1)
		if err := w.streams.Conn.PublishMsg(m); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) fastPrefix(inbox string, fence uint64) []byte {
	return slices.Grow([]byte(inbox+"."+w.batchName(fence)+".500.fail."), 32)
}

// fastReply is valid until the next call with that prefix.
func fastReply(prefix []byte, seq int64, op string) string {
	reply := append(strconv.AppendInt(prefix, seq, 10), '.')
	return borrow(append(append(reply, op...), ".$FI"...))
}

func (w *Writer) fast(inbox string, batch []progress.Message) error {
	nc, prefix := w.streams.Conn, w.fastPrefix(inbox, w.fence.Seq)
	err := nc.PublishMsg(&nats.Msg{Subject: borrow(batch[0].Subject), Reply: fastReply(prefix, 1, opStart), Header: w.expectFence(), Data: batch[0].Body})
	for i := 1; i < len(batch) && err == nil; i++ {
		op := opAppend
		if i == len(batch)-1 {
			op = opCommit
		}
		err = nc.PublishRequest(borrow(batch[i].Subject), fastReply(prefix, int64(i+1), op), batch[i].Body)
	}
	return err
}

// send publishes and waits for the acknowledgement of count batched messages,
// or with count 0 of a lone one. A busy server has stored nothing, so only
// then is it safe to publish again.
func (w *Writer) send(ctx context.Context, publish func(inbox string) error, count int) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		awaited := w.streams.acks.expect()
		err := publish(awaited.inbox)
		var got ack
		if err == nil {
			got = awaited.wait(ctx)
			err = got.err
		}
		awaited.forget()
		switch {
		case hasCode(err, codeBusy) && loop.Sleep(ctx, time.Millisecond):
			continue
		case hasCode(err, codeWrongSequence):
			err = ErrMoved
		case hasCode(err, codeStoreFailed), hasCode(err, noRoom...):
			err = fmt.Errorf("%w: make room, by raising the stream's or the account's limits or by setting the stream to discard old", err)
		case err == nil && got.Count != count:
			err = errCutShort
		}
		return got.Seq, err
	}
}
