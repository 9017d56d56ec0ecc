package progress

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/schemas"
)

func randomID(r *rand.Rand) ID {
	origins := []Origin{FromClock, FromOnce, FromManual, FromChange, FromStart, FromBackfill, FromSpan}
	id := ID{At: r.Int64N(4e9), Created: r.Int64N(4e15), Origin: origins[r.IntN(len(origins))]}
	if id.Origin != FromClock {
		id.Tag = r.Int64()
	}
	if id.Origin == FromChange {
		id.Seq = r.Int64()
	}
	return id
}

func TestTheEncoderAgreesWithMarshal(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	zones := []*time.Location{time.UTC, time.FixedZone("", -5*3600), time.FixedZone("", 5*3600+45*60)}
	// Few enough times that the encoder's memory of the last one is used, in and out of its zone.
	someTime := func(step time.Duration) time.Time {
		return time.Unix(1.8e9, 0).Add(time.Duration(r.IntN(3)) * step).In(zones[r.IntN(len(zones))])
	}
	var e encoder
	for range 5000 {
		id := randomID(r)
		trigger := schemas.Trigger{
			ID: id.Text("a.b-c_D"), Schedule: "a.b-c_D", Source: id.Source(), CatchUp: r.IntN(2) == 0,
			FiredAt: schemas.Stamp{Time: someTime(1500 * time.Microsecond)}, ScheduledFor: someTime(time.Second),
			Payload: []json.RawMessage{nil, []byte(`null`), []byte(`{"a":"<é>&\u2028","n":1.50}`)}[r.IntN(3)],
		}
		if r.IntN(2) == 0 {
			trigger.ShiftedFrom, trigger.Missed = someTime(time.Hour), randomID(r).Text("a")
		}
		if trigger.Attempt = r.IntN(3); trigger.Attempt > 0 {
			trigger.MaxAttempts, trigger.Deadline, trigger.ReportTo = r.IntN(3), schemas.Stamp{Time: someTime(time.Minute)}, "belfry.result.a"
		}
		want, err := schemas.Marshal(trigger)
		if got := e.trigger(nil, id, &trigger); err != nil || string(got) != string(want) {
			t.Fatalf("\n got %s\nwant %s (%v)", got, want, err)
		}
		missed := schemas.Missed{
			ID: trigger.ID, Schedule: trigger.Schedule, Status: "missed", From: someTime(time.Second), To: someTime(time.Second),
			Count: r.Int64(), NoticedAt: trigger.FiredAt, CatchUps: r.IntN(3), Policy: schemas.PolicyAll,
			Reason: []schemas.Reason{"", schemas.ReasonTooOld}[r.IntN(2)], BlocksDeletion: r.IntN(2) == 0,
		}
		want, err = schemas.Marshal(missed)
		if got := e.missed(nil, &missed); err != nil || string(got) != string(want) {
			t.Fatalf("\n got %s\nwant %s (%v)", got, want, err)
		}
	}
}

func TestAnIDReadsBackOnlyUnderItsOwnName(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		id := randomID(r)
		if got, ok := ParseID("a.b", id.Text("a.b")); !ok || got != id {
			t.Fatalf("%s reads as %+v, %v", id.Text("a.b"), got, ok)
		}
		if _, ok := ParseID("a", id.Text("a.b")); ok {
			t.Fatalf("%s is taken for an id of a", id.Text("a.b"))
		}
	}
}

func TestTimesGiveBackWhatWasPacked(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 300 {
		times, at := make([]int64, r.IntN(200)), r.Int64N(2e9)
		for i := range times {
			at += []int64{1, 1, 1, 60, 1 + r.Int64N(1e8)}[r.IntN(5)]
			times[i] = at
		}
		packed := Pack(times)
		for i, want := range times {
			if packed.First != want || packed.Len != len(times)-i {
				t.Fatalf("item %d of %v is %d, with %d left", i, times, packed.First, packed.Len)
			}
			packed.Pop()
		}
		if packed.Len != 0 {
			t.Fatalf("%d left over", packed.Len)
		}
	}
}

// The steps of the longest plan add up to at most the years that a time can span.
func TestTheLongestPlanFitsOneMessage(t *testing.T) {
	times := make([]int64, schemas.MaxBackfill)
	for i := 1; i < len(times); i++ {
		times[i] = times[i-1] + 2_100_000 + int64(i%2)
	}
	if body, err := schemas.Marshal(Note{Times: Pack(times)}); err != nil || len(body) > 1_000_000 {
		t.Fatalf("%d bytes, %v", len(body), err)
	}
}

func sampleRows() []Row {
	id := ID{At: 1799020800, Created: 7, Origin: FromManual, Tag: 9}
	return []Row{
		{Name: "never", Created: 5},
		{Name: "plain", Created: 6, State: State{Cursor: 1799020800, LastFired: 1799020800_002_000}},
		{Name: "busy", Created: 7, State: State{Once: 3, More: &More{
			Plans: []Plan{{ID: id, Times: Pack([]int64{1, 2, 4})}}, LastError: "two\nlines",
			Runs: []*Run{{Order: Order{ID: id, Payload: []byte(`{"a":"<b> c"}`)}, Attempt: 2, Until: 4}},
		}}},
	}
}

func TestRowsReadBack(t *testing.T) {
	if got, err := DecodeRows(EncodeRows(sampleRows())); err != nil || !reflect.DeepEqual(got, sampleRows()) {
		t.Fatalf("got %+v, %v", got, err)
	}
	if got := string(sampleRows()[1].AppendValue(nil)); got != "2027-01-04T00:00:00.002Z 6 1799020800 0" {
		t.Fatalf("the stored value is %q", got)
	}
	for _, damaged := range []string{"", "soon 1 2 3", "- 1 2", "- 1 2 3 {", `- 1 2 3 {"runs":[null]}`} {
		if _, err := DecodeRow("a", damaged); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%q: got %v, want ErrCorrupt", damaged, err)
		}
	}
}

func TestANewerCheckpointIsRefused(t *testing.T) {
	if _, err := DecodeHeader(`{"format":2,"term":"of another type"}`); !errors.Is(err, catalog.ErrNewerFormat) {
		t.Fatalf("got %v", err)
	}
}

// FuzzStored covers what is read back from NATS and Redis: ids, records and rows.
func FuzzStored(f *testing.F) {
	f.Add(string(EncodeRows(sampleRows())))
	f.Add(`{"id":"a@2027-01-04T00:00:00Z~7.b1","op":"backfill","times":{"len":3,"first":1,"rest":"AQI="}}`)
	f.Add(`{"id":"a@2027-01-04T00:00:00Z~7.x0","catch_ups":1,"attempt":2,"catch_up":true}`)
	f.Add("a@2027-01-04T00:00:00Z~7.q1.2")
	f.Fuzz(func(t *testing.T, text string) {
		if id, ok := ParseID("a", text); ok && id.Text("a") != text {
			t.Fatalf("%q reads as %q", text, id.Text("a"))
		}
		rows, _ := DecodeRows([]byte(text))
		for _, row := range append(rows, sampleRows()...) {
			for _, topic := range append(schemas.Topics, TopicNote) {
				if r, ok := Decode(topic, "a", []byte(text), time.Unix(2e9, 0)); ok {
					r.Apply(&row.State, 7)
				}
			}
			if _, err := DecodeRow("a", string(row.AppendValue(nil))); err != nil && row.LastFired >= 0 {
				t.Fatal(err)
			}
		}
	})
}
