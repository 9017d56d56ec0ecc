package history

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"sort"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
)

// monday is 2027-01-04T00:00:00Z.
const monday = 1799020800

// world is a stream and a bucket in memory, with one schedule, "job". Its
// records are written by the same Turn as the server's.
type world struct {
	progress.Turn
	t testing.TB

	catalog *catalog.Catalog
	bucket  []catalog.Entry

	messages map[string][]stream.Message
	state    jetstream.StreamState
	// reads counts calls of Next, and walked the sequences that NATS would have searched for them.
	reads, walked atomic.Int64
	// opened holds the files of 30,000 sequences that NATS would have opened,
	// and mostOpened is the most for one read.
	opened     map[uint64]bool
	mostOpened int
	// failAfter, if set, is the number of reads after which they fail.
	failAfter int64
}

func newWorld(t testing.TB, schedule string) *world {
	w := &world{t: t, catalog: catalog.New(), opened: map[uint64]bool{}, messages: map[string][]stream.Message{}}
	w.Turn = progress.Turn{State: &progress.State{}, Now: monday * 1e6, Batch: &progress.Batch{Namespace: schemas.DefaultNamespace}, Changing: func() {}}
	w.put(schedule, false)
	return w
}

// at stores what has been written, and moves the clock to that long after Monday began.
func (w *world) at(d time.Duration) *world {
	for _, m := range w.Batch.Messages {
		w.publish(string(m.Subject), m.Body)
	}
	w.Batch.Reset()
	w.Now = monday*1e6 + d.Microseconds()
	return w
}

func (w *world) elapsed() time.Duration { return time.Duration(w.Now-monday*1e6) * time.Microsecond }

func (w *world) publish(subject string, body []byte) {
	w.state.LastSeq++
	w.state.Msgs++
	w.state.Bytes += 280
	w.messages[subject] = append(w.messages[subject], stream.Message{Body: bytes.Clone(body), Seq: w.state.LastSeq, Time: time.UnixMicro(w.Now)})
}

func (w *world) save(e catalog.Entry) {
	e.Revision, e.SavedAt = w.catalog.Revision()+1, time.UnixMicro(w.Now)
	defs, err := w.catalog.Apply(e)
	if err != nil {
		w.t.Fatal(err)
	}
	if w.bucket, w.Line = append(w.bucket, e), append(w.Line, defs...); len(defs) > 0 {
		w.Def = w.Line.Current()
	}
}

func (w *world) put(schedule string, paused bool) {
	var s schemas.Schedule
	if err := json.Unmarshal([]byte(schedule), &s); err != nil {
		w.t.Fatal(err)
	}
	saved, err := spec.CheckSchedule(s, nil, spec.Env{Now: time.UnixMicro(w.Now), Timezone: "UTC", MinInterval: time.Second, Shared: w.catalog})
	if err != nil {
		w.t.Fatal(err)
	}
	e := catalog.Entry{Key: "job", Stored: catalog.Stored{Paused: paused}}
	if e.Schedule, _ = schemas.Marshal(saved.Value); w.Def != nil && !w.Def.Deleted() {
		e.CreatedAt = time.UnixMicro(w.Def.Created)
	}
	w.save(e)
}

// remove deletes the schedule and its earlier revisions.
func (w *world) remove() {
	w.bucket = nil
	w.save(catalog.Entry{Key: "job", Deleted: true, Purged: true})
}

// ageOut drops every event so far.
func (w *world) ageOut() {
	clear(w.at(w.elapsed()).messages)
	w.state.FirstSeq, w.state.FirstTime = w.state.LastSeq+2, time.UnixMicro(w.Now)
	w.state.LastSeq += 2
}

// next moves the clock to the next occurrence.
func (w *world) next() progress.Order {
	due, _ := w.Turn.Next()
	w.at(time.Duration(max(due.Time(), w.Now)-monday*1e6) * time.Microsecond)
	return due.Order()
}

func (w *world) fire(o progress.Order) { w.Fire(w.Def, o, progress.Attempt{}) }

// miss records all that is due as a span with n catch-ups, and returns its id.
func (w *world) miss(n int, reason schemas.Reason) progress.ID {
	span, _ := w.Span(w.Now)
	w.Miss(span, w.Now, span.Newest(0, n), reason)
	return span.ID()
}

// planned returns the next trigger of the catch-up lane.
func (w *world) planned() progress.Order {
	return progress.Order{ID: w.More.Plans[0].Next(), CatchUp: true}
}

func (w *world) manual(at int64, origin progress.Origin) progress.ID {
	return progress.ID{At: at, Created: w.Def.Created, Origin: origin, Tag: w.Now + int64(w.state.LastSeq) + int64(len(w.Batch.Messages))}
}

func (w *world) backfill(times ...int64) {
	w.Note(w.manual(w.Now/1e6, progress.FromBackfill), progress.Note{Op: progress.OpBackfill, Times: progress.Pack(times)})
}

func (w *world) serve(span progress.ID) {
	w.fire(progress.Order{ID: w.manual(span.At, progress.FromManual), Missed: span.Text("job")})
}

func (w *world) past() Of {
	w.at(w.elapsed())
	return Of{Name: "job", Def: w.catalog.Schedule("job"), Namespace: schemas.DefaultNamespace, Events: w, Revisions: w.revisions}
}

func (w *world) explain(at int64) schemas.ExplainReply {
	reply, err := w.past().Explain(w.t.Context(), time.Unix(at, 0).UTC().Format(time.RFC3339), time.UnixMicro(w.Now))
	if err != nil {
		w.t.Fatal(err)
	}
	return reply
}

func (w *world) page(page schemas.Page, room int) schemas.HistoryReply {
	reply, err := w.past().Page(w.t.Context(), page, room)
	if err != nil {
		w.t.Fatal(err)
	}
	return reply
}

func (w *world) revisions(_ context.Context, key catalog.Key) ([]catalog.Entry, error) {
	return slices.DeleteFunc(slices.Clone(w.bucket), func(e catalog.Entry) bool { return e.Key != key }), nil
}

func (w *world) Info(context.Context) (*jetstream.StreamInfo, error) {
	return &jetstream.StreamInfo{Created: time.Unix(monday-60, 0), State: w.state}, nil
}

func (w *world) Last(_ context.Context, subject string) (stream.Message, error) {
	if all := w.messages[subject]; all != nil {
		return all[len(all)-1], nil
	}
	return stream.Message{}, nil
}

func (w *world) Next(_ context.Context, subject string, from stream.Place) (stream.Message, error) {
	if n := w.reads.Add(1); w.failAfter > 0 && n > w.failAfter {
		return stream.Message{}, context.DeadlineExceeded
	}
	all := w.messages[subject]
	if i := sort.Search(len(all), func(i int) bool { return all[i].Seq >= from.Seq && !all[i].Time.Before(from.Time) }); i < len(all) {
		if from.Seq > 1 {
			w.walked.Add(int64(all[i].Seq - from.Seq))
			before := len(w.opened)
			for file := from.Seq / 30_000; file <= all[i].Seq/30_000; file++ {
				w.opened[file] = true
			}
			w.mostOpened = max(w.mostOpened, len(w.opened)-before)
		}
		return all[i], nil
	}
	return stream.Message{}, nil
}

func (w *world) Count(_ context.Context, subject string) (uint64, error) {
	return uint64(len(w.messages[subject])), nil
}

// Kinds lists the kinds of some entries.
func Kinds(entries []schemas.Entry) string {
	var all []string
	for _, e := range entries {
		all = append(all, string(e.Kind))
	}
	return strings.Join(all, " ")
}
