package scenario

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/catchup"
	"github.com/belfry/belfry/emitter"
	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/control"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/runs"
	"github.com/belfry/belfry/schemas"
)

const (
	ns    = schemas.DefaultNamespace
	grace = 15 * time.Second
)

var errCrashed = errors.New("crashed")

type event struct {
	topic schemas.Topic
	name  string
	body  []byte
	at    time.Time
}

// world is what lasts: the clock, NATS and Redis.
type world struct {
	t   *testing.T
	now time.Time

	bucket  []catalog.Entry
	queue   []control.Change
	queued  uint64
	events  []event
	refused func(error)

	// checkpoint holds the rows that the first checkpointed events add up to.
	checkpoint   []byte
	checkpointed int
	// settled is the checkpoint's bucket sequence.
	settled uint64

	limit int
	// laneHeld keeps catch-ups from being sent, as a long backlog would.
	laneHeld bool
	// crashAfter is how many more messages are stored before the replica dies; -1 for all.
	crashAfter int

	*replica // nil while Belfry is down
}

// replica is what a crash loses. One shard stands for all of them.
type replica struct {
	rules    control.Rules
	shard    *emitter.Shard
	recovery *catchup.Recovery
	finished []*catalog.Def
}

func newWorld(t *testing.T, now time.Time) *world {
	w := &world{t: t, now: now, limit: 10_000, crashAfter: -1}
	w.refused = func(err error) { t.Fatal(err) }
	w.start()
	return w
}

// load builds a replica's state from the bucket, a checkpoint and the events after it.
func (w *world) load(checkpoint []byte, from int, settled uint64) *replica {
	r := &replica{rules: control.Rules{Catalog: catalog.New(), Timezone: "UTC", MinInterval: time.Second}}
	r.recovery = catchup.New(catchup.Config{Shards: w, Now: func() int64 { return w.now.UnixMicro() }, Limit: w.limit, Grace: grace.Microseconds()})
	r.shard = emitter.NewShard(emitter.Rules{
		Namespace: ns, Grace: grace.Microseconds(), Boot: w.now.UnixMicro(),
		Backlog: r.recovery.Backlog, Finished: func(d *catalog.Def) { r.finished = append(r.finished, d) },
	})
	for _, e := range w.bucket {
		r.define(w.t, e, w.now)
	}
	rows, err := progress.DecodeRows(checkpoint)
	if err != nil {
		w.t.Fatal(err)
	}
	r.shard.Forget(settled)
	r.shard.Load(rows)
	for _, e := range w.events[from:] {
		r.shard.Replay(e.topic, e.name, e.body, e.at)
	}
	return r
}

func (r *replica) define(t *testing.T, e catalog.Entry, now time.Time) {
	defs, err := r.rules.Catalog.Apply(e)
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range defs {
		r.shard.Define(d, e.Revision, now.UnixMicro())
	}
}

// start takes the steps of a takeover. Every result is read again, which must do no harm.
func (w *world) start() {
	w.replica = w.load(w.checkpoint, w.checkpointed, w.settled)
	for _, e := range slices.Clone(w.events) {
		if e.topic == schemas.TopicResult {
			w.hear(e)
		}
	}
	for len(w.queue) > 0 && w.replica != nil {
		w.queued++
		w.apply(w.queue[0], catalog.Position{Seq: w.queued, Time: w.queue[0].At.UnixNano()})
		w.queue = w.queue[1:]
	}
	w.resume()
}

func (w *world) resume() {
	if w.replica != nil {
		w.shard.Resume(w.now.UnixMicro(), emitter.Doubt{})
		w.settle()
	}
}

// Do implements catchup.Shards.
func (w *world) Do(_ context.Context, _ int, fn func(*emitter.Shard, int64)) error {
	if w.replica == nil {
		return errCrashed
	}
	fn(w.shard, w.now.UnixMicro())
	for _, m := range w.shard.Batch.Messages {
		if w.crashAfter == 0 {
			w.replica, w.crashAfter = nil, -1
			return errCrashed
		}
		topic, name, _ := progress.Split(ns, string(m.Subject))
		w.events, w.crashAfter = append(w.events, event{topic, name, slices.Clone(m.Body), w.now}), max(w.crashAfter-1, -1)
	}
	w.shard.Commit()
	return nil
}

// Busy implements catchup.Shards.
func (w *world) Busy() bool { return false }

func (w *world) do(fn func(*emitter.Shard, int64)) { _ = w.Do(context.Background(), 0, fn) }

// settle does everything that there is to do at this instant, live triggers first.
func (w *world) settle() {
	for w.replica != nil {
		r, now, before := w.replica, w.now.UnixMicro(), len(w.events)
		r.shard.Heard = now
		r.shard.Requeue(now, math.MaxInt)
		gaps := r.shard.TakeGaps()
		slices.SortFunc(gaps, func(a, b emitter.Gap) int { return strings.Compare(a.Def.Name, b.Def.Name) })
		switch {
		case len(gaps) > 0:
			r.recovery.Pass(context.Background(), gaps)
		case r.shard.Due(now):
			w.do((*emitter.Shard).Fire)
		case len(r.finished) > 0:
			name := r.finished[0].Name
			r.finished = r.finished[1:]
			w.apply(control.Change{Verb: schemas.VerbDelete, Name: name, At: w.now}, catalog.Position{})
		case w.laneHeld:
			return
		default:
			if r.recovery.Round(context.Background(), 100); len(w.events) == before {
				return
			}
		}
	}
}

// wait lets time pass. The lane is looked at whenever something fires, and on each whole minute.
func (w *world) wait(d time.Duration) {
	end := w.now.Add(d)
	for w.replica != nil && w.now.Before(end) {
		next := min(end.UnixMicro(), w.shard.Wake())
		if w.shard.Tally().Backlog > 0 {
			next = min(next, w.now.Truncate(time.Minute).Add(time.Minute).UnixMicro())
		}
		w.now = time.UnixMicro(next).UTC()
		w.settle()
	}
	w.now = end
}

// change applies a change, or queues it while Belfry is down.
func (w *world) change(verb schemas.Verb, name, body string) {
	w.now = w.now.Add(time.Millisecond)
	c := control.Change{Verb: verb, Name: name, Body: []byte(body), At: w.now}
	if w.replica == nil {
		w.queue = append(w.queue, c)
		return
	}
	w.apply(c, catalog.Position{})
	w.settle()
}

func (w *world) apply(c control.Change, at catalog.Position) {
	head := catalog.Entry{Key: c.Key(), Deleted: true}
	for _, e := range w.bucket {
		if e.Key == head.Key {
			head = e
		}
	}
	var err error
	if c.Verb == schemas.VerbRun || c.Verb == schemas.VerbBackfill {
		var cmd control.Command
		if cmd, err = w.rules.Command(c, at, head); err == nil {
			w.do(func(s *emitter.Shard, now int64) {
				s.Heard = now
				err = cmd.Carry(s, now)
			})
		}
	} else if next, changed, refusal := w.rules.Decide(c, head); changed {
		next.Revision = uint64(len(w.bucket) + 1)
		w.bucket = append(w.bucket, next)
		w.define(w.t, next, w.now)
	} else {
		err = refusal
	}
	if err != nil {
		w.refused(err)
	}
}

func (w *world) hear(e event) {
	if report, ok := runs.Decode(e.name, e.body); ok {
		w.do(func(s *emitter.Shard, now int64) { s.Report(report, now) })
	}
}

func (w *world) saveCheckpoint() {
	w.settled = w.shard.Settled(uint64(len(w.bucket)))
	w.checkpoint, w.checkpointed = progress.EncodeRows(w.shard.Rows()), len(w.events)
}

// checkReplay requires that the stream alone gives the progress that the replica holds.
func (w *world) checkReplay() {
	w.t.Helper()
	if w.replica == nil {
		return
	}
	replayed := w.load(nil, 0, 0)
	for _, d := range w.rules.Catalog.Schedules("", math.MaxInt) {
		// A cursor from before this schedule was created makes no difference.
		text := func(s *emitter.Shard) string {
			row := s.Peek(d.Name)
			row.Cursor = max(row.Cursor, d.Created/1e6)
			row.Once = max(row.Once, d.Created-1)
			return string(row.AppendValue(nil))
		}
		if got, want := text(replayed.shard), text(w.shard); got != want {
			w.t.Fatalf("replay gives %s\n%s\nbut the owner has\n%s", d.Name, got, want)
		}
	}
	if got, want := replayed.shard.Tally(), w.shard.Tally(); !reflect.DeepEqual(got, want) {
		w.t.Fatalf("replay counts %+v, but the owner counts %+v", got, want)
	}
}
