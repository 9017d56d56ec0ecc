package control

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/stream"
)

const (
	changesAtOnce = stream.LongestRange
	// firstDrop is how long a long queue is worked on before any of it is dropped.
	firstDrop = 3 * time.Second
)

// backlog is how far one drain has got. NATS writes the whole index of a stream
// at each drop, so a long queue is dropped from seldom. Until then, a successor
// would read the changes again and find that they have been applied.
type backlog struct {
	changes          stream.Stream
	applied, dropped uint64
	// dropAt is when the last drop has been paid for ten times over.
	dropAt time.Time
}

func (b *backlog) drop(ctx context.Context) error {
	if b.dropped == b.applied {
		return nil
	}
	began := time.Now()
	err := b.changes.DropThrough(ctx, b.applied)
	b.dropped, b.dropAt = b.applied, time.Now().Add(10*time.Since(began))
	return err
}

func (c *Control) drainQueue(ctx context.Context) error {
	b := backlog{changes: c.Streams.Changes, dropAt: time.Now().Add(firstDrop)}
	for {
		q, err := c.queued.Join(ctx)
		if err != nil || q.past(q.end) || q.end.Seq < b.applied {
			return err
		}
		messages, err := b.changes.Range(ctx, ">", max(q.first, b.applied+1), changesAtOnce)
		if len(messages) == 0 {
			return cmp.Or(err, b.drop(ctx))
		}
		if err = c.applyInOrder(ctx, messages, &b); err == nil && (len(messages) < changesAtOnce || time.Now().After(b.dropAt)) {
			err = b.drop(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// applyInOrder changes a timetable or calendar by itself, and with nothing else
// left to be read again: the verdicts on other names depend on it, and it on them.
func (c *Control) applyInOrder(ctx context.Context, messages []stream.Message, b *backlog) error {
	changes := c.parse(messages)
	for len(changes) > 0 {
		n := slices.IndexFunc(changes, func(q queuedChange) bool { return KindOf(q.Verb) != catalog.KindSchedule })
		shared := n == 0
		if shared {
			if err := b.drop(ctx); err != nil {
				return err
			}
			n = 1
		} else if n < 0 {
			n = len(changes)
		}
		if err := c.applyAll(ctx, changes[:n]); err != nil {
			return err
		}
		if b.applied, changes = changes[n-1].at.Seq, changes[n:]; shared {
			if err := b.drop(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
