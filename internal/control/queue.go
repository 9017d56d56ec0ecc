package control

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/health"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
)

const (
	changesAtOnce = 4000
	namesAtOnce   = 256
	// revisionsAhead is how far one name may get ahead of the catalog, which
	// must read each revision before the bucket drops it.
	revisionsAhead = 32
	// stalled is how long the queue may stand still before other replicas help.
	stalled = time.Second
	// recent is how much earlier than a change a revision can have been
	// stamped and still take account of it, given two clocks.
	recent = 10 * time.Second
)

// queueState is the stream of changes, which holds only those not yet applied.
type queueState struct {
	first uint64
	end   catalog.Position
}

func (q queueState) past(end catalog.Position) bool { return q.first > end.Seq || q.end.Seq < end.Seq }

func (c *Control) askQueue(ctx context.Context) (queueState, error) {
	info, err := c.Streams.Changes.Info(ctx)
	if err != nil {
		return queueState{}, err
	}
	q := queueState{first: info.State.FirstSeq}
	if info.State.Msgs == 0 {
		q.first = info.State.LastSeq + 1
	}
	if info.State.LastSeq > 0 {
		q.end = catalog.Position{Seq: info.State.LastSeq, Time: info.TimeStamp.UnixNano()}
	}
	return q, nil
}

// Changes returns once every change that was queued when it was called is in the catalog.
func (c *Control) Changes(ctx context.Context) error {
	_, _, err := c.settle(ctx)
	return err
}

// settle is Changes, and also returns how far the queue and the bucket went.
func (c *Control) settle(ctx context.Context) (end catalog.Position, seen uint64, err error) {
	q, err := c.queued.Join(ctx)
	end = q.end
	for moved := time.Now(); err == nil && !q.past(end); {
		c.drain.Send()
		if time.Since(moved) > stalled {
			c.wanted.Store(true)
		}
		loop.Sleep(ctx, 2*time.Millisecond)
		first := q.first
		if q, err = c.queued.Join(ctx); q.first != first {
			moved = time.Now()
		}
	}
	if err == nil {
		seen, err = c.synced.Join(ctx)
	}
	return end, seen, err
}

// applyQueue applies queued changes while this replica has shard 0, or when
// the one that has it seems to be gone. Two at once are safe, only slower:
// each revision names the last change that it took account of.
func (c *Control) applyQueue(ctx context.Context) {
	// Without the subscription, a change waits for the next look.
	if news, err := c.Streams.Conn.Subscribe(c.Streams.Namespace.Subject("change", ">"), func(*nats.Msg) { c.drain.Send() }); err == nil {
		defer func() { _ = news.Unsubscribe() }()
	}
	var last queueState
	var moved time.Time
	// News can outrun the stream, so each is followed by a few more looks.
	for pause := time.Millisecond; ; pause = min(4*pause, time.Second) {
		began, wait := time.Now(), min(pause, loop.Beat(500*time.Millisecond))
		if !c.drain.Wait(ctx, wait) {
			return
		}
		if time.Since(began) < wait {
			pause = time.Millisecond
		}
		var err error
		if c.wanted.Swap(false) || c.leading.Load() {
			err = c.drainQueue(ctx)
		} else {
			var q queueState
			if q, err = c.queued.Join(ctx); q.first != last.first || last.past(last.end) {
				moved = time.Now()
			} else if err == nil && time.Since(moved) > stalled {
				c.wanted.Store(true)
				c.drain.Send()
			}
			last = q
		}
		if !c.Monitor.Check(health.Applying, err) {
			loop.Sleep(ctx, 100*time.Millisecond)
		}
	}
}

func (c *Control) drainQueue(ctx context.Context) error {
	for {
		q, err := c.queued.Join(ctx)
		if err != nil || q.past(q.end) {
			return err
		}
		messages, err := c.Streams.Changes.Range(ctx, ">", q.first, changesAtOnce)
		if len(messages) == 0 {
			return err
		}
		for len(messages) > 0 {
			// A timetable or calendar is changed by itself, since changes to other names depend on it.
			n := slices.IndexFunc(messages, func(m stream.Message) bool { return KindOf(c.parse(m).Verb) != catalog.KindSchedule })
			if n < 0 {
				n = len(messages)
			}
			n = max(n, 1)
			if err := c.applyAll(ctx, messages[:n]); err != nil {
				return err
			}
			messages = messages[n:]
		}
	}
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
	if err := all.Wait(); err != nil {
		return err
	}
	return c.Streams.Changes.DropThrough(ctx, messages[len(messages)-1].Seq)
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
