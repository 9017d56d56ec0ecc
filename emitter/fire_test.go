package emitter

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/runs"
	"github.com/belfry/belfry/schemas"
)

// perSecond returns a shard of n schedules that fire every second after now.
func perSecond(t testing.TB, n int, now time.Time) *Shard {
	s := NewShard(Rules{Namespace: "belfry", Grace: 15e6})
	s.Load(nil)
	for i := range n {
		d, err := catalog.Compile(catalog.Entry{Key: catalog.Key(fmt.Sprint("job.", i)), Stored: catalog.Stored{
			Schedule: []byte(`{"cron":"* * * * * *","timezone":"Europe/Berlin","payload":{"kind":"sales"}}`), SavedAt: now,
		}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		s.Define(d, 1, now.UnixMicro())
	}
	s.Requeue(now.UnixMicro(), math.MaxInt)
	return s
}

func burst(s *Shard) (fired int) {
	now := s.Wake()
	for s.Due(now) {
		s.Fire(now)
		fired += len(s.Batch.Messages)
		s.Commit()
	}
	s.Requeue(now, math.MaxInt)
	return fired
}

func TestABurstAllocatesNothingForEachTrigger(t *testing.T) {
	const n = 5000
	s := perSecond(t, n, time.Unix(1.8e9, 1000))
	if allocations := testing.AllocsPerRun(3, func() {
		if fired := burst(s); fired != n {
			t.Fatalf("fired %d", fired)
		}
	}); allocations > n/100 {
		t.Fatalf("%v allocations for %d triggers", allocations, n)
	}
}

func TestRollbackLeavesTheSameTriggersDue(t *testing.T) {
	s := perSecond(t, 1, time.Unix(1.8e9, 1000))
	now := s.Wake()
	s.Fire(now)
	first := string(s.Batch.Messages[0].Body)
	s.Rollback()
	s.Resume(now, Doubt{})
	if s.Fire(now); len(s.Batch.Messages) != 1 || string(s.Batch.Messages[0].Body) != first {
		t.Fatalf("after a rollback it fires %q, want %s", s.Batch.Messages, first)
	}
}

func TestAnEditIsMissedOnlyIfItWasHeardOfAfterTheGrace(t *testing.T) {
	saved := time.Unix(1.8e9, 1000)
	for _, c := range []struct {
		name   string
		heard  time.Duration
		missed bool
	}{{"job.0", time.Second, false}, {"job.0", 20 * time.Second, true}, {"new", time.Second, false}, {"new", 20 * time.Second, true}} {
		s := perSecond(t, 0, saved)
		define := func(name, cron string, saved, heard time.Time) {
			d, err := catalog.Compile(catalog.Entry{Key: catalog.Key(name), Stored: catalog.Stored{
				Schedule: fmt.Appendf(nil, `{"cron":%q}`, cron), SavedAt: saved, CreatedAt: time.Unix(1e9, 0),
			}}, nil)
			if err != nil {
				t.Fatal(err)
			}
			s.Define(d, 1, heard.UnixMicro())
		}
		define("job.0", "@yearly", saved.Add(-time.Hour), saved.Add(-time.Hour))
		s.Requeue(saved.UnixMicro(), math.MaxInt)
		define(c.name, "* * * * * *", saved, saved.Add(c.heard))

		// The shard is a minute getting to it, as with one of a million users of a timetable.
		now := saved.Add(time.Minute).UnixMicro()
		s.Requeue(now, math.MaxInt)
		if missed := len(s.TakeGaps()) == 1; missed != c.missed || s.Due(now) == c.missed {
			t.Errorf("%s, heard of after %s: missed is %t and due is %t", c.name, c.heard, missed, s.Due(now))
		}
	}
}

// withOpenRun returns a shard whose one schedule, job, has fired its first run.
func withOpenRun(t *testing.T, stored catalog.Stored) (*Shard, progress.ID) {
	s := perSecond(t, 0, stored.SavedAt)
	d, err := catalog.Compile(catalog.Entry{Key: "job", Stored: stored}, nil)
	if err != nil {
		t.Fatal(err)
	}
	s.Define(d, 1, d.From)
	s.Requeue(d.From, math.MaxInt)
	burst(s)
	return s, s.Peek("job").More.Runs[0].ID
}

func reportOK(s *Shard, id progress.ID, now int64) {
	s.Report(runs.Report{Name: "job", ID: id, Result: schemas.Result{Attempt: 1, Status: schemas.RunOK}}, now)
	s.Commit()
	s.Requeue(now, math.MaxInt)
}

func TestARetryWaitsForTheResultsBeforeIt(t *testing.T) {
	for _, lateOK := range []bool{false, true} {
		s, id := withOpenRun(t, catalog.Stored{
			Schedule: []byte(`{"every":"1d","run":{"timeout":"2s","max_retries":1,"retry_backoff":"1s"}}`), SavedAt: time.Unix(1.8e9, 1000),
		})
		s.Heard = s.Wake()
		burst(s) // the time-out

		retryAt := s.Wake()
		if sent := burst(s); sent != 0 || !s.Deaf {
			t.Fatalf("%d records before the results were read", sent)
		}
		if lateOK {
			reportOK(s, id, retryAt)
		}
		s.Heard = retryAt
		if s.Fire(retryAt + askAgain); (len(s.Batch.Messages) == 0) != lateOK {
			t.Errorf("with a late ok %t, it sends %q", lateOK, s.Batch.Messages)
		}
	}
}

func TestAnOverlapWaitsForTheResultsBeforeIt(t *testing.T) {
	for _, c := range []struct {
		overlap  string
		start    bool
		finished bool
		want     []string
	}{
		{"skip", false, true, []string{"trigger"}},
		{"skip", false, false, []string{"skipped"}},
		{"skip", true, true, []string{"trigger"}},
		{"skip", true, false, []string{"skipped"}},
		{"kill_and_run", false, true, []string{"trigger"}},
		{"kill_and_run", false, false, []string{"cancel", "trigger"}},
	} {
		saved := time.Unix(1.8e9, 1000)
		stored := catalog.Stored{
			Schedule: fmt.Appendf(nil, `{"every":"1m","run_on_start":%t,"run":{"overlap":%q}}`, c.start, c.overlap), SavedAt: saved, CreatedAt: saved,
		}
		if c.start {
			stored.StartSince = saved
		}
		s, id := withOpenRun(t, stored)
		if c.start { // a restart, ahead of the first occurrence
			s.rules.Boot = saved.Add(time.Second).UnixMicro()
			s.markStale(s.entries["job"])
			s.Requeue(s.rules.Boot, math.MaxInt)
		}

		due := s.Wake()
		if sent := burst(s); sent != 0 || !s.Deaf {
			t.Fatalf("%+v: %d records before the results were read", c, sent)
		}
		if c.finished {
			reportOK(s, id, due)
		}
		s.Heard = due
		s.Fire(due + askAgain)
		var got []string
		for _, m := range s.Batch.Messages {
			got = append(got, strings.Split(string(m.Subject), ".")[1])
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v: it sends %q", c, got)
		}
	}
}

func BenchmarkBurst(b *testing.B) {
	s, fired := perSecond(b, 100_000, time.Unix(1.8e9, 1000)), 0
	for b.Loop() {
		fired += burst(s)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(fired), "ns/trigger")
}

func TestADeletedScheduleKeepsItsCursorUntilItsDeletionIsSettled(t *testing.T) {
	s := perSecond(t, 1, time.Unix(1.8e9, 1000))
	burst(s)
	deleted := time.Unix(1.8e9+1, 1000)
	d, err := catalog.Compile(catalog.Entry{Key: "job.0", Deleted: true, Stored: catalog.Stored{SavedAt: deleted}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	s.Define(d, 3, deleted.UnixMicro())
	s.Requeue(deleted.UnixMicro(), math.MaxInt)
	if s.Settled(2); len(s.Rows()) != 1 {
		t.Error("the row is gone, though a successor would still have the revision")
	}
	s.Changes()
	if s.Settled(3); len(s.Rows()) != 0 || len(s.Changes()) != 1 {
		t.Error("the row outlasts the deletion")
	}
}

func TestOldRevisionsAreKeptExactlyUntilTheyAreSettled(t *testing.T) {
	saved := time.Unix(1.8e9, 1000)
	s := NewShard(Rules{Namespace: "belfry", Grace: 15e6})
	for i, name := range []string{"a", "b", "a", "b", "a"} {
		d, err := catalog.Compile(catalog.Entry{Key: catalog.Key(name), Stored: catalog.Stored{
			Schedule: []byte(`{"every":"1s"}`), SavedAt: saved.Add(time.Duration(i) * time.Second), CreatedAt: saved,
		}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		s.Define(d, uint64(i+1), d.From)
	}
	s.Forget(3)
	if a, b := len(s.timeline(s.entries["a"])), len(s.timeline(s.entries["b"])); a != 2 || b != 2 || len(s.replaced) != 2 {
		t.Fatalf("a has %d revisions and b %d, of which %d are listed as replaced", a, b, len(s.replaced))
	}
	s.Load(nil)
	s.Requeue(saved.UnixMicro(), math.MaxInt)
	// The old b is due at 2 s and 3 s, and the old a at 3 s and 4 s.
	for _, want := range []uint64{3, 3, 4, 5} {
		if got := s.Settled(5); got != want {
			t.Fatalf("settled up to %d, want %d", got, want)
		}
		burst(s)
	}
	if s.pasts != 0 || s.replaced != nil {
		t.Errorf("%d pasts and %d replaced revisions are left", s.pasts, len(s.replaced))
	}
}
