package stream

import (
	"context"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/schemas"
)

// Write is the next revision of a key whose last message has the sequence After.
type Write struct {
	catalog.Entry
	After uint64
}

// Save stores a write and returns its revision. It fails with ErrMoved if the
// key's last message is another.
func (s *Streams) Save(ctx context.Context, w Write) (uint64, error) {
	writes := []Write{w}
	err := s.SaveAll(ctx, writes)
	if err == nil && writes[0].Revision == 0 {
		err = ErrMoved
	}
	return writes[0].Revision, err
}

// SaveAll sends writes without waiting for each. It sets their revisions, to 0
// where another writer came first. After an error, any of them may have been stored.
func (s *Streams) SaveAll(ctx context.Context, writes []Write) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// All are encoded first, so that they leave in few packets.
	bodies := make([][]byte, len(writes))
	for i := range writes {
		var err error
		if bodies[i], err = schemas.Marshal(&writes[i].Stored); err != nil {
			return fmt.Errorf("encode %s: %w", writes[i].Key, err)
		}
	}
	awaited := make([]awaited, 0, len(writes))
	defer func() {
		for _, a := range awaited {
			a.forget()
		}
	}()
	m := &nats.Msg{Header: nats.Header{}}
	for i := range writes {
		awaited = append(awaited, s.acks.expect())
		m.Subject, m.Reply, m.Data = s.keyPrefix+string(writes[i].Key), awaited[i].inbox, bodies[i]
		writes[i].mark(m.Header)
		if err := s.Conn.PublishMsg(m); err != nil {
			return s.Bucket.failed(err)
		}
	}
	for i, a := range awaited {
		got := a.wait(ctx)
		if writes[i].Revision = got.Seq; got.err != nil && !hasCode(got.err, codeWrongSequence, codeBusy) {
			return s.Bucket.failed(got.err)
		}
	}
	return nil
}

// mark makes a header that of the write.
func (w *Write) mark(header nats.Header) {
	clear(header)
	header.Set(headerFormat, strconv.Itoa(catalog.Format))
	header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(w.After, 10))
	switch {
	case w.Purged:
		header.Set(headerOperation, "PURGE")
		header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
		header.Set(jetstream.MsgTTLHeader, purgedTTL)
	case w.Deleted:
		header.Set(headerOperation, "DEL")
	}
}
