// Package history answers the verbs history and explain from the event stream
// and the bucket. It keeps nothing between calls.
//
// It reads one message at a time, by literal subject, and finds its way by time
// and by bisection, so the number of reads follows the answer, not the stream.
// As in package progress, occurrences are Unix seconds and other instants are
// Unix microseconds.
package history

import (
	"context"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
)

// pageTime is how long a page may take to fill. It then ends with a cursor.
const pageTime = 2500 * time.Millisecond

// Events is the event stream, as stream.Stream reads it.
type Events interface {
	Info(ctx context.Context) (*jetstream.StreamInfo, error)
	Last(ctx context.Context, subject string) (stream.Message, error)
	Next(ctx context.Context, subject string, from stream.Place) (stream.Message, error)
	Count(ctx context.Context, subject string) (uint64, error)
}

// Of is the past of one name.
type Of struct {
	Name string
	// Def is nil if no schedule has that name now.
	Def       *catalog.Def
	Namespace schemas.Namespace
	Events    Events
	// Revisions returns what the bucket keeps of a key, oldest first.
	Revisions func(context.Context, catalog.Key) ([]catalog.Entry, error)
}

// Page returns entries, newest first, that take at most room bytes. The page
// must have passed its Check.
func (o Of) Page(ctx context.Context, page schemas.Page, room int) (schemas.HistoryReply, error) {
	below, err := strconv.ParseUint(page.Cursor, 10, 63)
	if page.Cursor != "" && (err != nil || below == 0) {
		return schemas.HistoryReply{}, schemas.Invalid("cursor", page.Cursor, "give the cursor of the page before, or none")
	}
	ctx, cancel := context.WithTimeout(ctx, pageTime)
	defer cancel()
	r, err := o.open(ctx)
	if err != nil {
		return schemas.HistoryReply{}, unavailable(err)
	}
	if below == 0 || below > r.head {
		below = r.head + 1
	}
	reply, more := schemas.HistoryReply{Entries: []schemas.Entry{}}, false
	reached := below
	for e := range r.newestFirst(below) {
		if e.Kind != "" {
			if room -= e.size; len(reply.Entries) == page.Limit || room < 0 {
				more = true
				break
			}
			if e.Kind == schemas.KindMissed {
				r.markServed(e)
			}
			if r.err != nil {
				break
			}
			reply.Entries = append(reply.Entries, e.Entry)
		}
		reached = e.seq
	}
	if r.err != nil && reached == below {
		return schemas.HistoryReply{}, unavailable(r.err)
	}
	if more || r.err != nil {
		reply.Cursor = strconv.FormatUint(reached, 10)
	}
	return reply, nil
}
