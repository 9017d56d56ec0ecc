package control

import (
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
	// Plain changes are saved in lots, a few at a time. Others are applied one by
	// one, to many names at a time.
	lotSize, lotsAtOnce = 500, 4
	namesAtOnce         = 256
	// revisionsAhead is how far one name may get ahead of the catalog, which
	// must read each revision before the bucket drops it.
	revisionsAhead = 32
	// recent is how much earlier than a change a revision can have been
	// stamped and still take account of it, given two clocks.
	recent = 10 * time.Second
)

// queuedChange is a message in the stream of changes.
type queuedChange struct {
	Change
	message *stream.Message
	at      catalog.Position
	// malformed is set if it must be refused whatever is stored.
	malformed error
}

func (c *Control) parse(messages []stream.Message) []queuedChange {
	prefix, changes := c.Streams.Namespace.Subject("change", ""), make([]queuedChange, len(messages))
	for i := range messages {
		m, q := &messages[i], &changes[i]
		q.message, q.at = m, catalog.Position{Seq: m.Seq, Time: m.Time.UnixNano()}
		q.Body, q.IfRevision, q.At = m.Body, m.Header.Get(schemas.HeaderRevision), m.Time
		q.Verb, q.Name = splitVerb(strings.TrimPrefix(m.Subject, prefix))
		switch status := m.Header.Get("Status"); {
		case c.StrictChanges && len(m.Body) == 0:
			q.malformed = schemas.CodeInvalid.Errorf("", "the body is empty, and BELFRY_STRICT_CHANGES is on: send {}")
		case status != "":
			q.malformed = schemas.Invalid("Status", status, "that header marks a notice from NATS, which is no change")
		case q.Verb == "":
			q.malformed = schemas.Invalid("verb", m.Subject, "after \"change\" comes put, delete, pause, resume, run, backfill, timetable.put, timetable.delete, calendar.put or calendar.delete, and then the name")
		default:
			q.malformed = schemas.CheckName("name", q.Name)
		}
	}
	return changes
}

// splitVerb gives no verb if the text begins with none that changes anything.
func splitVerb(text string) (_ schemas.Verb, name string) {
	for _, verb := range Verbs {
		if name, ok := strings.CutPrefix(text, string(verb)); ok && (name == "" || name[0] == '.') {
			return verb, strings.TrimPrefix(name, ".")
		}
	}
	_, name, _ = strings.Cut(text, ".")
	return "", name
}

// asks reports whether it is for the schedule's owner, and not for the bucket.
func (q *queuedChange) asks() bool {
	return q.Verb == schemas.VerbRun || q.Verb == schemas.VerbBackfill
}

// needsExact reports whether the catalog cannot tell if it has been applied before.
func (q *queuedChange) needsExact(h *head) bool {
	return !h.exact && (h.SavedAt.After(q.At.Add(-recent)) || q.asks() && h.Deleted)
}

// chain is what is left to apply to one key, oldest first.
type chain struct {
	head    head
	changes []*queuedChange
}

// applyAll applies the changes to different names side by side.
func (c *Control) applyAll(ctx context.Context, changes []queuedChange) error {
	if err := c.Definitions(ctx); err != nil {
		return err
	}
	chains, places := make([]chain, 0, len(changes)), make(map[catalog.Key]int, len(changes))
	for i := range changes {
		key := changes[i].Key()
		place, ok := places[key]
		if !ok {
			place, places[key], chains = len(chains), len(chains), append(chains, chain{})
		}
		chains[place].changes = append(chains[place].changes, &changes[i])
	}
	var lots errgroup.Group
	lots.SetLimit(lotsAtOnce)
	for lot := range slices.Chunk(chains, lotSize) {
		lots.Go(func() error { return c.applyFirsts(ctx, lot) })
	}
	if err := lots.Wait(); err != nil {
		return err
	}
	rest, applying := errgroup.WithContext(ctx)
	rest.SetLimit(namesAtOnce)
	for i := range chains {
		if ch := &chains[i]; len(ch.changes) > 0 {
			rest.Go(func() error { return c.applyChain(applying, ch) })
		}
	}
	return rest.Wait()
}

// applyFirsts applies each chain's first change, if that takes one write or none.
func (c *Control) applyFirsts(ctx context.Context, chains []chain) error {
	writes, of := make([]stream.Write, 0, len(chains)), make([]*chain, 0, len(chains))
	for i := range chains {
		ch, q := &chains[i], chains[i].changes[0]
		if ch.head = c.catalogHead(q.Key()); q.malformed != nil || q.asks() || q.needsExact(&ch.head) {
			continue
		}
		_ = Contain(func() error { // applyChain comes to the same refusal
			w, changed, err := c.propose(q.Change, q.at, &ch.head)
			if changed {
				writes, of = append(writes, w), append(of, ch)
			} else if err == nil {
				ch.changes = ch.changes[1:]
			}
			return err
		})
	}
	if err := c.Streams.SaveAll(ctx, writes); err != nil {
		return err
	}
	for i, ch := range of {
		if writes[i].Revision != 0 {
			ch.head, ch.changes = written(writes[i]), ch.changes[1:]
		}
	}
	return nil
}

func (c *Control) applyChain(ctx context.Context, ch *chain) error {
	for i, q := range ch.changes {
		err := c.applyOne(ctx, q, &ch.head)
		if err == nil && i%revisionsAhead == revisionsAhead-1 {
			err = c.bucket.Reach(ctx, ch.head.after)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Control) applyOne(ctx context.Context, q *queuedChange, h *head) error {
	err := q.malformed
	if err == nil && q.needsExact(h) {
		*h, err = c.fetchHead(ctx, h.Key)
	}
	if err == nil && !h.Change.Covers(q.at) {
		err = Contain(func() error {
			if !q.asks() {
				return c.write(ctx, q.Change, q.at, true, h)
			}
			_, err := c.ask(ctx, q.Change, q.at, h.Entry)
			return err
		})
	}
	if refused := refusal(err); refused != nil {
		return c.reject(ctx, rejection("change-"+strconv.FormatUint(q.at.Seq, 10), q.Name, *q.message, refused))
	}
	return err
}
