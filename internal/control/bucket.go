package control

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/health"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
)

// longestAbsence is how long the catalog may go without being compared with the
// bucket. Deletions leave the bucket after a day, and none may be overlooked.
const longestAbsence = 12 * time.Hour

// followBucket feeds every revision to the catalog and on to the emitter.
func (c *Control) followBucket(ctx context.Context) {
	c.Monitor.Report(health.Following, c.bucket.Run(ctx))
}

func (c *Control) takeEntry(ctx context.Context, m stream.Message) error {
	if m.Seq > c.Settled {
		c.handOver()
	}
	heard := c.Monitor.Now()
	e, err := c.Streams.Decode(m)
	var defs []*catalog.Def
	if err == nil && !c.outdated(ctx, e) {
		defs, err = c.Catalog.Apply(e)
	}
	switch {
	case errors.Is(err, catalog.ErrNewerFormat):
		return err
	case err != nil:
		_, name := e.Key.Split()
		c.ignoredEntry.Store(e.Key, m.Seq)
		c.handWritten.Put(rejection("entry-"+strconv.FormatUint(m.Seq, 10), name, m,
			schemas.CodeInvalid.Errorf("", "revision %d of the bucket entry is ignored: %v", m.Seq, err)))
		c.tidy.Send()
	default:
		c.ignoredEntry.Delete(e.Key)
	}
	if m.Seq > c.Settled {
		c.Emitter.Define(defs, m.Seq, heard)
	}
	return nil
}

// handOver gives the emitter, once, what the bucket's settled part comes to.
// That is much less work than each revision in turn.
func (c *Control) handOver() {
	c.handedOver.Do(func() { c.Emitter.Begin(c.Catalog.Schedules("", math.MaxInt), c.Settled) })
}

// outdated reports whether e is a revision of a timetable or calendar that has
// been replaced and has nothing left to fire. Loading skips those, or each
// would retime all of its users.
func (c *Control) outdated(ctx context.Context, e catalog.Entry) bool {
	if kind, _ := e.Key.Split(); kind == catalog.KindSchedule || e.Revision >= c.Settled {
		return false
	}
	if users, _ := c.Catalog.Users(e.Key, 0); users == 0 {
		return false
	}
	m, err := c.Streams.EntryAfter(ctx, e)
	if err != nil || m.Seq == 0 || m.Seq > c.Settled {
		return false
	}
	next, err := c.Streams.Decode(m)
	return err == nil && !next.Deleted
}

// Ignored returns the revision, written by hand, that hides a key's real one.
func (c *Control) Ignored(key catalog.Key) (revision uint64, ok bool) {
	value, _ := c.ignoredEntry.Load(key)
	revision, ok = value.(uint64)
	return revision, ok
}

// watchBucket keeps comparing the catalog with the bucket, which also replaces
// a reader that has stalled.
func (c *Control) watchBucket(ctx context.Context) {
	for c.Monitor.Check(health.Following, c.Definitions(ctx)); loop.Sleep(ctx, loop.Beat(500*time.Millisecond)); {
		c.Monitor.Check(health.Following, c.Definitions(ctx))
	}
}

// Definitions returns once the catalog has everything that the bucket held when it was called.
func (c *Control) Definitions(ctx context.Context) error {
	_, err := c.synced.Join(ctx)
	return err
}

// Loaded reports whether the catalog has been read to its end once.
func (c *Control) Loaded() bool { return c.syncedAt.Load() != 0 }

func (c *Control) reachBucketEnd(ctx context.Context) (uint64, error) {
	last := c.syncedAt.Load()
	info, err := c.Streams.Bucket.Info(ctx)
	if err != nil {
		return 0, err
	}
	replaced := fmt.Errorf("the bucket %s %w", c.Streams.Namespace.Bucket(), stream.ErrReplaced)
	now, end := c.Monitor.Now(), info.State.LastSeq
	// The reader may be ahead of the leader, if it reads from another node, so the leader is compared with itself.
	if end < max(c.bucketEnd.Swap(end), c.Settled) || last != 0 && now-last > longestAbsence.Microseconds() {
		return 0, replaced
	}
	if err := c.bucket.Reach(ctx, end); err != nil {
		return 0, err
	}
	c.handOver()
	// A purge of the bucket's stream leaves no marker to read.
	if count := c.Catalog.Count(); info.State.NumSubjects < uint64(count) && c.Catalog.Revision() <= end {
		return 0, replaced
	}
	c.syncedAt.Store(now)
	return end, nil
}
