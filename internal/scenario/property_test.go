package scenario

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/runs"
	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

func pick(r *rand.Rand, options ...string) string { return options[r.IntN(len(options))] }

// randomSchedule leaves the closing brace to its caller.
func randomSchedule(r *rand.Rand) string {
	parts := []string{pick(r,
		fmt.Sprintf(`"cron": "%d */%d * * *"`, r.IntN(60), 1+r.IntN(9)),
		fmt.Sprintf(`"cron": "*/%d 1-3 * * %s"`, 10+r.IntN(20), pick(r, "*", "0,6", "1-5")),
		`"cron": "30 2 1,15,L * *"`,
		fmt.Sprintf(`"every": "%dm"`, 45+r.IntN(2000)),
		fmt.Sprintf(`"every": "%dh", "wait_first": true`, 1+r.IntN(30)),
		`"recurring": {"period": "week", "days": ["sun", "wed"], "times": ["00:30-03:30"]}`,
	)}
	for _, options := range [][]string{
		{`"timezone": "America/New_York"`, `"timezone": "Australia/Lord_Howe"`, `"timezone": "Europe/Berlin"`},
		{`"dst": {"repeated": "both", "missing": "shift"}`},
		{`"windows": {"mon-fri": ["22:00-06:00"]}`, `"windows": {"sat": [], "default": ["00:00-12:00"]}`},
		{`"holidays": {"regions": ["US"]}`, `"holidays": {"regions": ["DE-BY"], "shift": "next"}`},
		{`"jitter": "10m"`},
	} {
		if r.IntN(2) == 0 {
			parts = append(parts, pick(r, options...))
		}
	}
	return "{" + strings.Join(parts, ", ") + `, "catch_up": "all", "catch_up_max_count": 100000}`
}

func (w *world) records() (records []progress.Record) {
	for _, e := range w.events {
		if r, ok := progress.Decode(e.topic, e.name, e.body, e.at); ok {
			records = append(records, r)
		}
	}
	return records
}

// sent lists the occurrences of one source's triggers, in the stream's order.
func (w *world) sent(source schemas.Source, through time.Time) (times []int64) {
	for _, r := range w.records() {
		if t := r.Trigger; t != nil && t.Source == source && !t.ScheduledFor.After(through) {
			if t.FiredAt.Before(t.ScheduledFor) {
				w.t.Fatalf("%s was early", t.ID)
			}
			times = append(times, t.ScheduledFor.Unix())
		}
	}
	return times
}

func TestPreviewIsWhatFiresIsMissedAndIsBackfilled(t *testing.T) {
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 1))
		body := randomSchedule(r)
		// The twenty days cover the spring or the autumn clock changes of these zones.
		began := time.Date(2027, []time.Month{3, 10}[seed%2], 12+r.IntN(18), r.IntN(24), r.IntN(60), 0, 0, time.UTC)
		end := began.AddDate(0, 0, 20)
		live, down := newWorld(t, began), newWorld(t, began)

		req := schemas.PreviewRequest{After: began.Format(time.RFC3339), Count: schemas.MaxPreview}
		if err := json.Unmarshal([]byte(body), &req.Schedule); err != nil {
			t.Fatal(err)
		}
		preview, err := spec.Preview(req, live.rules.Env(began.Add(time.Millisecond)))
		if err != nil {
			continue // it can never fire
		}
		var want []int64
		for _, at := range preview.Next {
			if !at.After(end) {
				want = append(want, at.Unix())
			}
		}
		check := func(what string, got []int64) {
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d, %s:\n%s %v\npreview %v", seed, body, what, got, want)
			}
		}

		live.change(schemas.VerbPut, "a", body)
		live.wait(end.Sub(began) + time.Hour)
		check("fired", live.sent(schemas.SourceCron, end))

		live.change(schemas.VerbBackfill, "a", fmt.Sprintf(`{"from": %q, "to": %q}`, began.Add(time.Second).Format(time.RFC3339), end.Format(time.RFC3339)))
		live.wait(7 * 24 * time.Hour)
		check("backfilled", live.sent(schemas.SourceBackfill, end))

		down.change(schemas.VerbPut, "a", body)
		down.replica = nil
		down.now = end.Add(down.load(nil, 0, 0).rules.Catalog.Schedule("a").Options.Jitter)
		down.start()
		var count int64
		for _, record := range down.records() {
			if record.Missed != nil {
				count += record.Missed.Count
			}
		}
		if count != int64(len(want)) {
			t.Fatalf("seed %d, %s: %d on record as missed, and preview lists %d", seed, body, count, len(want))
		}
		down.wait(7 * 24 * time.Hour)
		check("caught up", slices.Sorted(slices.Values(down.sent(schemas.SourceCron, end))))
	}
}

// Crashes land between any two messages, with Redis at any earlier checkpoint.
func TestEachOccurrenceIsSettledOnceThroughRandomCrashes(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 2))
		began := time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)
		w := newWorld(t, began)
		run := pick(r, "", `, "run": {"timeout": "25s", "max_retries": 1, "retry_backoff": "3s", "overlap": "`+pick(r, "skip", "queue", "kill_and_run", "allow")+`"}`)
		w.change(schemas.VerbPut, "a", `{"every": "10s", "end_at": "2027-01-04T00:20:00Z", "catch_up": "all"`+run+`}`)
		for w.now.Before(began.Add(21 * time.Minute)) {
			switch r.IntN(6) {
			case 0:
				w.crashAfter = r.IntN(5)
			case 1:
				if w.replica != nil {
					w.saveCheckpoint()
				}
			case 2:
				w.checkpoint, w.checkpointed = nil, 0
			default:
				if w.replica == nil {
					w.start()
				}
			}
			w.wait(time.Duration(r.IntN(30_000)) * time.Millisecond)
		}
		w.crashAfter = -1
		w.start()
		w.wait(3 * time.Hour)
		w.checkReplay()

		settled, attempts := map[int64]int{}, map[string]int{}
		for _, record := range w.records() {
			if trigger := record.Trigger; trigger != nil && trigger.Attempt > 0 {
				if attempts[trigger.ID]++; attempts[trigger.ID] != trigger.Attempt {
					t.Fatalf("seed %d: attempt %d of %s is out of turn", seed, trigger.Attempt, trigger.ID)
				}
			}
			if record.Skipped != nil || record.Trigger != nil && record.Trigger.Attempt <= 1 {
				settled[record.ID.At]++
			}
		}
		for at := began.Unix() + 10; at <= began.Unix()+1200; at += 10 {
			if settled[at] != 1 {
				t.Fatalf("seed %d: %s was settled %d times", seed, time.Unix(at, 0).UTC(), settled[at])
			}
		}
	}
}

func TestTheQueueHoldsAThousand(t *testing.T) {
	w := newWorld(t, time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC))
	w.change(schemas.VerbPut, "a", `{"every": "1s", "run": {"overlap": "queue"}}`)
	w.wait((runs.MaxQueue + 2) * time.Second)
	records := w.records()
	if last := records[len(records)-1].Skipped; len(records) != runs.MaxQueue+2 || last == nil || last.Reason != schemas.ReasonQueueFull || records[len(records)-2].Note == nil {
		t.Fatalf("%d records, the last %+v; want a trigger, %d queued and one skipped as queue_full", len(records), last, runs.MaxQueue)
	}
}
