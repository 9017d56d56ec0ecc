package stream

import (
	"context"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/belfry/belfry/internal/catalog"
)

// These are few, since NATS saves and delivers nothing else of the bucket meanwhile.
const purgesAtOnce, markersAtOnce = 4, 32

// Purge removes the revisions before each deletion, and replaces the deletion
// with a marker that expires. It counts those that were still their key's last.
//
// The marker alone would do both. But when a write removes more than one
// message, NATS counts the subjects of a whole file again for every consumer,
// which takes milliseconds.
func (s *Streams) Purge(ctx context.Context, deletions []catalog.Entry) (purged int, err error) {
	markers := make([]Write, len(deletions))
	earlier, removing := errgroup.WithContext(ctx)
	earlier.SetLimit(purgesAtOnce)
	for i, e := range deletions {
		e.Purged = true
		markers[i] = Write{Entry: e, After: e.Revision}
		earlier.Go(func() error {
			return s.Bucket.purge(removing, jetstream.StreamPurgeRequest{Subject: s.keyPrefix + string(e.Key), Sequence: e.Revision})
		})
	}
	if err := earlier.Wait(); err != nil {
		return 0, err
	}
	for few := range slices.Chunk(markers, markersAtOnce) {
		if err := s.SaveAll(ctx, few); err != nil {
			return 0, err
		}
	}
	return len(slices.DeleteFunc(markers, func(w Write) bool { return w.Revision == 0 })), nil
}

// DropThrough removes every message up to and including seq.
func (s Stream) DropThrough(ctx context.Context, seq uint64) error {
	return s.purge(ctx, jetstream.StreamPurgeRequest{Sequence: seq + 1})
}

func (s Stream) purge(ctx context.Context, request jetstream.StreamPurgeRequest) error {
	return s.ask(ctx, "STREAM.PURGE", request, &verdict{})
}
