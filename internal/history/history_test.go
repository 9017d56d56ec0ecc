package history

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/schemas"
)

// diary is what a random past should look like, noted as it was made.
type diary struct {
	ids      []string
	outcomes map[int64]schemas.Outcome
	// sent holds the occurrences that went out late.
	sent map[int64]bool
}

// live makes a random past of a per-second schedule, among other names' events.
func live(w *world, random *rand.Rand) diary {
	d := diary{outcomes: map[int64]schemas.Outcome{}, sent: map[int64]bool{}}
	var spans []progress.ID
	write := func(id progress.ID) { d.ids = append(d.ids, id.Text("job")) }
	for range 60 {
		switch n := 1 + random.IntN(1<<random.IntN(8)); random.IntN(8) {
		case 0, 1:
			for range n {
				o := w.next()
				if write(o.ID); random.IntN(5) == 0 {
					w.Skip(w.Def, o, schemas.ReasonOverlap)
					d.outcomes[o.ID.At] = schemas.OutcomeSkipped
				} else {
					w.fire(o)
					d.outcomes[o.ID.At] = schemas.OutcomeFired
				}
				w.state.LastSeq += random.Uint64N(uint64(n))
			}
		case 2:
			first := w.next().ID.At
			span := w.at(w.elapsed()+time.Duration(n)*time.Second).miss(random.IntN(n+2), schemas.ReasonMaxCount)
			write(span)
			for spans = append(spans, span); first <= span.At; first++ {
				d.outcomes[first] = schemas.OutcomeMissed
			}
		case 3:
			var times []int64
			for at := monday + random.Int64N(w.Now/1e6-monday+1); at <= w.Cursor && len(times) < n; at++ {
				times = append(times, at)
			}
			w.backfill(times...)
		case 4, 5:
			for ; n > 0 && w.Backlog() > 0; n-- {
				o := w.planned()
				if write(o.ID); o.ID.Origin == progress.FromClock && random.IntN(9) == 0 {
					w.Skip(w.Def, o, schemas.ReasonTooOld)
					d.outcomes[o.ID.At] = schemas.OutcomeSkipped
				} else {
					w.fire(o)
					d.sent[o.ID.At] = true
				}
			}
		case 6:
			if spans != nil && n%2 == 0 {
				span := spans[random.IntN(len(spans))]
				write(w.manual(span.At, progress.FromManual))
				w.serve(span)
				d.sent[span.At] = true
			}
		default:
			w.at(w.elapsed()).publish(w.Batch.Namespace.Subject(schemas.Topics[random.IntN(len(schemas.Topics))], "job"), []byte(`{"id":"junk"}`))
			w.state.LastSeq += random.Uint64N(1 << random.IntN(24))
		}
	}
	return d
}

func TestRandomPasts(t *testing.T) {
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 1))
		w := newWorld(t, `{"every":"1s"}`)
		d := live(w, random)

		var ids []string
		for page := (schemas.Page{}); ; {
			page.Limit = 1 + random.IntN(150)
			reply := w.page(page, 1<<20)
			for _, e := range reply.Entries {
				if ids = append(ids, e.ID); e.Kind == schemas.KindMissed && *e.Served != d.sent[e.To.Unix()] {
					t.Errorf("seed %d: %s has served %t", seed, e.ID, *e.Served)
				}
			}
			if page.Cursor = reply.Cursor; page.Cursor == "" {
				break
			}
		}
		if slices.Reverse(ids); !slices.Equal(ids, d.ids) {
			t.Fatalf("seed %d: history gave %d entries, not the %d that were written, in order", seed, len(ids), len(d.ids))
		}
		for at := int64(monday); at <= w.Cursor; at += 1 + random.Int64N(9) {
			want := d.outcomes[at]
			if d.sent[at] && want != schemas.OutcomeFired {
				want = schemas.OutcomeCaughtUp
			}
			if got := w.explain(at); got.Outcome != want {
				t.Fatalf("seed %d: got %s, want %s: %s", seed, got.Outcome, want, got.Why)
			}
		}
	}
}

func TestPagesShrinkToFit(t *testing.T) {
	const room = 10_000
	w := newWorld(t, `{"every":"1s","payload":"secret"}`)
	for range 20 {
		o := w.next()
		w.fire(o)
		w.Note(o.ID, progress.Note{Op: progress.OpResult, Attempt: 1, Status: schemas.RunFailed, Error: strings.Repeat("e", schemas.MaxErrorBytes)})
	}
	w.publish("belfry.rejected.job", []byte(`{"error":{"message":"`+strings.Repeat("x", 1<<19)+`"}}`))
	seen := 0
	for page := (schemas.Page{Limit: 1000}); ; {
		reply := w.page(page, room)
		body, _ := schemas.Marshal(reply.Entries)
		if seen += len(reply.Entries); len(body) > room+1 || len(reply.Entries) == 0 || strings.Contains(string(body), "secret") {
			t.Fatalf("got a page of %d bytes: %.200s", len(body), body)
		}
		if page.Cursor = reply.Cursor; page.Cursor == "" {
			break
		}
	}
	if seen != 40 {
		t.Errorf("got %d entries, want 40", seen)
	}
}

func TestReadsDoNotFollowTheHistory(t *testing.T) {
	const n = 20_000
	w := newWorld(t, `{"every":"1s"}`)
	unserved := w.at(time.Minute).miss(0, schemas.ReasonPolicy)
	long := w.at(n*time.Second).miss(n, "")
	for w.Backlog() > 0 {
		w.fire(w.planned())
	}
	for i := range n {
		o := w.next()
		w.Fire(w.Def, o, progress.Attempt{Number: 1, Timeout: time.Hour})
		w.Note(o.ID, progress.Note{Op: progress.OpResult, Attempt: 1, Status: schemas.RunOK})
		if w.state.LastSeq += 500; i == n-50 {
			w.state.LastSeq += 1e9 // a long pause
		}
	}
	within := func(what string, most int64, ok func() bool) {
		t.Helper()
		if w.reads.Store(0); !ok() || w.reads.Load() > most {
			t.Errorf("%s is wrong, or took more than %d reads: %d", what, most, w.reads.Load())
		}
	}
	within("the newest page", 250, func() bool { return len(w.page(schemas.Page{Limit: 100}, 1<<20).Entries) == 100 })
	within("a page across a pause", 800, func() bool { return len(w.page(schemas.Page{Limit: 300}, 1<<20).Entries) == 300 })
	within("the oldest page", 70, func() bool {
		entries := w.page(schemas.Page{Limit: 100, Cursor: "4"}, 1<<20).Entries
		return Kinds(entries) == "missed missed" && *entries[0].Served && !*entries[1].Served
	})
	within("a live trigger", 30, func() bool { return Kinds(w.explain(long.At+n/2).Entries) == "trigger result" })
	within("a catch-up", 110, func() bool { return w.explain(long.At-n/3).Outcome == schemas.OutcomeCaughtUp })
	within("a span that nobody served", 20, func() bool { return w.explain(unserved.At).Outcome == schemas.OutcomeMissed })
}

func TestSparseSubjectsAreNotWalked(t *testing.T) {
	for _, fires := range []int{2, 30} {
		w := newWorld(t, `{"cron":"@daily","jitter":"1h"}`)
		for i := range fires {
			o := w.next()
			w.state.LastSeq += 1e6
			switch w.fire(o); i {
			case 10:
				w.at(w.elapsed()+time.Minute).put(`{"cron":"0 7 * * *"}`, false)
			case 20:
				w.at(w.elapsed()+time.Minute).put(`{"cron":"0 7 * * *"}`, true)
				w.at(w.elapsed()+100*time.Hour).put(`{"cron":"0 7 * * *"}`, false)
			}
		}
		if got := w.page(schemas.Page{Limit: 100}, 1<<20); len(got.Entries) != fires || w.walked.Load() > 0 {
			t.Errorf("got %d of %d entries, by walking %d sequences", len(got.Entries), fires, w.walked.Load())
		}
		// An event at another time is not lost to the short cut.
		w.at(w.elapsed() + time.Hour).fire(progress.Order{ID: w.manual(w.Now/1e6, progress.FromManual)})
		w.fire(w.next())
		if got := w.page(schemas.Page{Limit: 100}, 1<<20); len(got.Entries) != fires+2 {
			t.Errorf("got %d of %d entries", len(got.Entries), fires+2)
		}
		// NATS stores nothing during a read.
		if w.mostOpened > max(widestWindow, int(w.state.LastSeq/30_000)/mostWindows)+2 {
			t.Errorf("one read opens %d files", w.mostOpened)
		}
	}
}

func TestSlowReadsShortenPages(t *testing.T) {
	w := newWorld(t, `{"every":"1s"}`)
	d := live(w, rand.New(rand.NewPCG(1, 1)))
	var ids []string
	w.failAfter = 150
	for page := (schemas.Page{Limit: 1000}); len(ids) == 0 || page.Cursor != ""; {
		w.reads.Store(0)
		reply := w.page(page, 1<<20)
		for _, e := range reply.Entries {
			if ids = append(ids, e.ID); e.Kind == schemas.KindMissed && *e.Served != d.sent[e.To.Unix()] {
				t.Errorf("%s has served %t", e.ID, *e.Served)
			}
		}
		page.Cursor = reply.Cursor
	}
	if slices.Reverse(ids); int64(len(ids)) <= w.failAfter || !slices.Equal(ids, d.ids) {
		t.Errorf("got %d entries, want %d", len(ids), len(d.ids))
	}
	w.reads.Store(w.failAfter)
	if _, err := w.past().Explain(t.Context(), "2027-01-04", time.Now()); !errors.Is(err, schemas.CodeUnavailable) {
		t.Errorf("got %v from a stream that does not answer", err)
	}
}
