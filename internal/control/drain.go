package control

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
)

const (
	changesAtOnce = stream.LongestRange
	namesAtOnce   = 256
	// firstDrop is how long a long queue is worked on before any of it is dropped.
	firstDrop = 3 * time.Second
	// revisionsAhead is how far one name may get ahead of the catalog, which
	// must read each revision before the bucket drops it.
	revisionsAhead = 32
	// recent is how much earlier than a change a revision can have been
	// stamped and still take account of it, given two clocks.
	recent = 10 * time.Second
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
	for len(messages) > 0 {
		n := slices.IndexFunc(messages, func(m stream.Message) bool { return KindOf(c.parse(m).Verb) != catalog.KindSchedule })
		shared := n == 0
		if shared {
			if err := b.drop(ctx); err != nil {
				return err
			}
			n = 1
		} else if n < 0 {
			n = len(messages)
		}
		if err := c.applyAll(ctx, messages[:n]); err != nil {
			return err
		}
		if b.applied, messages = messages[n-1].Seq, messages[n:]; shared {
			if err := b.drop(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// applyAll applies the changes to different names side by side.
func (c *Control) applyAll(ctx context.Context, messages []stream.Message) error {
	if err := c.Definitions(ctx); err != nil {
		return err
	}
	byKey := map[catalog.Key][]stream.Message{}
	for _, m := range messages {
		key := c.parse(m).Key()
		byKey[key] = append(byKey[key], m)
	}
	keys := make(chan catalog.Key, len(byKey))
	for key := range byKey {
		keys <- key
	}
	close(keys)
	all, applying := errgroup.WithContext(ctx)
	for range min(namesAtOnce, len(byKey)) {
		all.Go(func() error {
			for key := range keys {
				h := c.catalogHead(key)
				for i, m := range byKey[key] {
					err := c.applyOne(applying, m, &h)
					if err == nil && i%revisionsAhead == revisionsAhead-1 {
						err = c.bucket.Reach(applying, h.after)
					}
					if err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	return all.Wait()
}

func (c *Control) applyOne(ctx context.Context, m stream.Message, h *head) error {
	change, at := c.parse(m), catalog.Position{Seq: m.Seq, Time: m.Time.UnixNano()}
	err := schemas.CheckName("name", change.Name)
	if change.Verb == "" {
		err = schemas.Invalid("verb", m.Subject, "after \"change\" comes put, delete, pause, resume, run, backfill, timetable.put, timetable.delete, calendar.put or calendar.delete, and then the name")
	}
	if status := m.Header.Get("Status"); status != "" {
		err = schemas.Invalid("Status", status, "that header marks a notice from NATS, which is no change")
	}
	if c.StrictChanges && len(m.Body) == 0 {
		err = schemas.CodeInvalid.Errorf("", "the body is empty, and BELFRY_STRICT_CHANGES is on: send {}")
	}
	asks := change.Verb == schemas.VerbRun || change.Verb == schemas.VerbBackfill
	if err == nil && !h.exact && (h.SavedAt.After(m.Time.Add(-recent)) || asks && h.Deleted) {
		*h, err = c.fetchHead(ctx, h.Key)
	}
	if err == nil && !h.Change.Covers(at) {
		err = Contain(func() error {
			if !asks {
				return c.write(ctx, change, at, true, h)
			}
			_, err := c.ask(ctx, change, at, h.Entry)
			return err
		})
	}
	if refused := refusal(err); refused != nil {
		return c.reject(ctx, rejection("change-"+strconv.FormatUint(m.Seq, 10), change.Name, m, refused))
	}
	return err
}

// parse leaves Verb empty if the subject has none that changes anything.
func (c *Control) parse(m stream.Message) Change {
	rest := strings.TrimPrefix(m.Subject, c.Streams.Namespace.Subject("change", ""))
	change := Change{Body: m.Body, IfRevision: m.Header.Get(schemas.HeaderRevision), At: m.Time}
	for _, verb := range Verbs {
		if name, ok := strings.CutPrefix(rest, string(verb)); ok && (name == "" || name[0] == '.') {
			change.Verb, change.Name = verb, strings.TrimPrefix(name, ".")
			return change
		}
	}
	_, change.Name, _ = strings.Cut(rest, ".")
	return change
}
