package control

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/emitter"
	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/health"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
	"github.com/belfry/belfry/store"
)

// Config wires a Control into its replica.
type Config struct {
	Rules
	Streams *stream.Streams
	Store   *store.Store
	Monitor *health.Monitor
	// StrictChanges refuses a queued change that has no body.
	StrictChanges bool
}

// Control is a replica's way to the definitions.
type Control struct {
	Config
	// Emitter, and what its LearnSettled returned, must be set before Run.
	Emitter *emitter.Emitter
	Settled uint64

	handedOver sync.Once

	bucket    *stream.Tail
	synced    loop.Rounds[uint64]
	queued    loop.Rounds[queueState]
	bucketEnd atomic.Uint64
	syncedAt  atomic.Int64

	// leading is set while this replica has shard 0, and wanted when the queue has stalled.
	leading, wanted atomic.Bool
	drain, tidy     loop.Signal
	finished        loop.Mailbox[*catalog.Def]
	handWritten     loop.Mailbox[schemas.Rejected]
	ignoredEntry    sync.Map // catalog.Key to the revision written by hand over it

	serving [catalog.Shards]atomic.Pointer[nats.Subscription]
}

// New returns a Control whose calls to NATS end with ctx.
func New(ctx context.Context, cfg Config) *Control {
	c := &Control{Config: cfg, drain: loop.NewSignal(), tidy: loop.NewSignal()}
	c.bucket = cfg.Streams.Bucket.Tail(0, func(m stream.Message) error { return c.takeEntry(ctx, m) })
	c.synced.Call = func() (uint64, error) { return c.reachBucketEnd(ctx) }
	c.queued.Call = func() (queueState, error) { return c.askQueue(ctx) }
	return c
}

// Run works until ctx ends.
func (c *Control) Run(ctx context.Context) {
	var all sync.WaitGroup
	defer all.Wait()
	for _, run := range []func(context.Context){c.followBucket, c.watchBucket, c.applyQueue, c.tidyUp} {
		all.Go(func() { run(ctx) })
	}
}

// head is a key's latest revision, as far as is known.
type head struct {
	catalog.Entry
	// after is the sequence of the key's last message, which differs from
	// Revision if that was written by hand.
	after uint64
	// exact means that it came from the bucket and not the catalog, so that Change is known.
	exact bool
}

func (c *Control) catalogHead(key catalog.Key) head {
	e, ok := c.Catalog.Entry(key)
	e.Key, e.Deleted = key, !ok
	return head{Entry: e, after: e.Revision}
}

func (c *Control) fetchHead(ctx context.Context, key catalog.Key) (head, error) {
	m, err := c.Streams.LastEntry(ctx, key)
	if err != nil || m.Seq == 0 {
		return head{Entry: catalog.Entry{Key: key, Deleted: true}, exact: true}, err
	}
	e, err := c.Streams.Decode(m)
	if err != nil {
		if err := c.bucket.Reach(ctx, m.Seq); err != nil {
			return head{}, err
		}
		e = c.catalogHead(key).Entry
	}
	return head{Entry: e, after: m.Seq, exact: true}, nil
}

func written(w stream.Write) head { return head{Entry: w.Entry, after: w.Revision, exact: true} }

// propose decides a change that comes at that place in the queue.
func (c *Control) propose(change Change, at catalog.Position, h *head) (w stream.Write, changed bool, err error) {
	w.Entry, changed, err = c.Decide(change, h.Entry)
	if w.After, w.Change = h.after, at; h.Change.Covers(at) {
		w.Change = h.Change
	}
	return w, changed, err
}

// write decides a change and saves it, deciding again if another writer came
// first. A queued change that the head has taken account of is left alone.
func (c *Control) write(ctx context.Context, change Change, at catalog.Position, queued bool, h *head) error {
	for {
		if queued && h.Change.Covers(at) {
			return nil
		}
		next, changed, err := c.propose(change, at, h)
		if changed {
			if next.Revision, err = c.Streams.Save(ctx, next); err == nil {
				*h = written(next)
			}
		}
		// A queued change may be refused only because it has been applied before.
		if !errors.Is(err, stream.ErrMoved) && (!queued || h.exact || refusal(err) == nil) {
			return err
		}
		if *h, err = c.fetchHead(ctx, h.Key); err != nil {
			return err
		}
	}
}

// refusal returns err if it is a verdict on the change, which trying again cannot alter.
func refusal(err error) *schemas.Error {
	if refused, ok := errors.AsType[*schemas.Error](err); ok && refused.Code != schemas.CodeUnavailable {
		return refused
	}
	return nil
}

// Contain turns a panic over someone's input into a refusal of it. Otherwise
// one queued change could stop every replica in turn, for ever.
func Contain(handle func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = schemas.CodeInvalid.Errorf("", "Belfry failed on this input, which is a fault of its own: %v", fault)
		}
	}()
	return handle()
}

// Save applies a change to a definition, after every change that was queued
// before it, and returns the revision that is stored.
func (c *Control) Save(ctx context.Context, change Change) (catalog.Entry, error) {
	at, seen, err := c.settle(ctx)
	if err != nil {
		return catalog.Entry{}, err
	}
	h := c.catalogHead(change.Key())
	if h.Revision > seen {
		if h, err = c.fetchHead(ctx, h.Key); err != nil {
			return catalog.Entry{}, err
		}
	}
	change.At = c.Now()
	err = c.write(ctx, change, at, false, &h)
	return h.Entry, err
}

// Now is the time that a change gets if it is saved now.
func (c *Control) Now() time.Time { return time.UnixMicro(c.Monitor.NATS()) }
