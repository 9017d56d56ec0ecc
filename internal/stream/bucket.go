package stream

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/schemas"
)

// Entries are written as plain messages, because the key-value API has no room
// for the header that tells Belfry's entries from those written by hand, nor
// for a deletion's time of save.
const (
	headerFormat    = "Belfry-Format"
	headerOperation = "KV-Operation"

	// purgedTTL is how long a deleted key stays visible to a reader that is behind.
	purgedTTL = "24h"
)

var errByHand = errors.New("only Belfry writes to this bucket: use the put verb")

func keyPrefix(ns schemas.Namespace) string { return "$KV." + ns.Bucket() + "." }

// Decode reads a message of the bucket. Key and Revision are set even if it fails.
func (s *Streams) Decode(m Message) (catalog.Entry, error) {
	e := catalog.Entry{Key: catalog.Key(strings.Clone(strings.TrimPrefix(m.Subject, s.keyPrefix))), Revision: m.Seq}
	operation := m.Header.Get(headerOperation)
	e.Purged = operation == "PURGE" || m.Header.Get(jetstream.MarkerReasonHeader) != ""
	e.Deleted = e.Purged || operation == "DEL"
	format, _ := strconv.Atoi(m.Header.Get(headerFormat))
	switch {
	case format > catalog.Format:
		return e, catalog.CheckFormat("the bucket entry "+schemas.Quote(string(e.Key)), format)
	case format < 1 && e.Deleted:
		e.SavedAt = m.Time
		return e, nil
	case format < 1:
		return e, errByHand
	}
	var err error
	if e.Stored, err = catalog.DecodeStored(m.Body); err != nil {
		return e, fmt.Errorf("%w (%w)", errByHand, err)
	}
	_, name := e.Key.Split()
	return e, schemas.CheckName("name", name)
}

// LastEntry returns a key's last message, or one with Seq 0.
func (s *Streams) LastEntry(ctx context.Context, key catalog.Key) (Message, error) {
	return s.Bucket.Last(ctx, s.keyPrefix+string(key))
}

// EntryAfter returns the message of an entry's key that follows it, or one with Seq 0.
func (s *Streams) EntryAfter(ctx context.Context, e catalog.Entry) (Message, error) {
	return s.Bucket.get(ctx, getRequest{Next: s.keyPrefix + string(e.Key), Seq: e.Revision + 1})
}

// Revisions returns the revisions of a key that the bucket still has, oldest
// first, without any that were written by hand.
func (s *Streams) Revisions(ctx context.Context, key catalog.Key) ([]catalog.Entry, error) {
	var entries []catalog.Entry
	for from := uint64(1); ; {
		messages, err := s.Bucket.Range(ctx, s.keyPrefix+string(key), from, jetstream.KeyValueMaxHistory)
		if len(messages) == 0 {
			return entries, err
		}
		for _, m := range messages {
			if e, err := s.Decode(m); err == nil {
				entries = append(entries, e)
			}
			from = m.Seq + 1
		}
	}
}
