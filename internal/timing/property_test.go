package timing_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/internal/timing"
	"github.com/belfry/belfry/schemas"
)

var seeds = flag.Uint64("seeds", 600, "how many random schedules to compare with the naive search")

var clockChanges = []struct{ zone, at string }{
	{"UTC", "2028-02-29T00:00:00Z"},
	{"America/New_York", "2025-03-09T07:00:00Z"},
	{"America/New_York", "2025-11-02T06:00:00Z"},
	{"America/New_York", "2041-01-01T05:00:00Z"},    // the end of a leap year, by rule
	{"Europe/Berlin", "2900-03-28T01:00:00Z"},       // past the table of spans
	{"Europe/Dublin", "2025-10-26T01:00:00Z"},       // winter is the exception
	{"America/Sao_Paulo", "2018-11-04T03:00:00Z"},   // midnight is missing
	{"America/Sao_Paulo", "2018-02-18T02:00:00Z"},   // the day's last hour is repeated
	{"America/Havana", "2024-11-03T05:00:00Z"},      // midnight is repeated
	{"America/St_Johns", "2006-10-29T02:31:00Z"},    // back across midnight
	{"America/Nuuk", "2025-03-30T01:00:00Z"},        // the gap ends on the next day
	{"Australia/Lord_Howe", "2024-10-05T15:30:00Z"}, // half an hour
	{"Australia/Lord_Howe", "2025-04-05T15:00:00Z"},
	{"Antarctica/Troll", "2025-10-26T01:00:00Z"}, // two hours
	{"Africa/Cairo", "2025-04-24T22:00:00Z"},     // on business days
	{"Africa/Cairo", "2025-10-30T21:00:00Z"},
	{"Africa/Cairo", "2010-09-09T22:00:00Z"}, // both ways within a month
	{"Pacific/Apia", "2011-12-30T10:00:00Z"}, // a whole day is missing
}

func newModel(t *testing.T, seed uint64) *model {
	t.Helper()
	m := &model{Rand: rand.New(rand.NewPCG(seed, 0)), open: func(time.Time) bool { return true }}
	change := pick(m, clockChanges...)
	var err error
	if m.loc, err = spec.ParseZone("timezone", change.zone); err != nil {
		t.Fatal(err)
	}
	if m.around, err = time.Parse(time.RFC3339, change.at); err != nil {
		t.Fatal(err)
	}
	m.schedule.Timezone = change.zone
	m.schedule.DST = &schemas.DST{Repeated: pick(m, "first", "both"), Missing: pick(m, "skip", "shift")}
	pick(m, m.addCron, m.addCron, m.addCron, m.addRecurring, m.addRecurring, m.addEvery, m.addEvery, m.addMonths, m.addOnce)()
	if m.IntN(3) == 0 {
		m.addWindows()
	}
	if m.IntN(2) == 0 {
		m.addHolidays()
	}
	return m
}

func TestAgainstNaiveSearch(t *testing.T) {
	var total int
	for seed := range *seeds {
		m := newModel(t, seed)
		compiled, _, err := spec.Compile("random", m.schedule, m)
		body, _ := json.Marshal(m.schedule)
		if err != nil {
			if err.Error() != schemas.Invalid("cron", m.schedule.Cron, "that date never comes: none of its months has such a day").Message {
				t.Fatalf("seed %d: %s: %v", seed, body, err)
			}
			continue
		}
		from, to := m.around.AddDate(0, 0, -9), m.around.AddDate(0, 0, pick(m, 9, 24))
		start, end := pick(m, timing.NoStart, timing.NoStart, m.near(2).Unix()-86400), pick(m, timing.NoEnd, timing.NoEnd, m.near(2).Unix()+2*86400)
		found := m.search(from, to)
		maps.DeleteFunc(found, func(at int64, _ bool) bool { return at <= from.Unix() || at > to.Unix() || at < start || at > end })
		total += len(found)
		if err := m.compare(compiled.Between(start, end), found, from.Unix(), to.Unix()); err != nil {
			t.Fatalf("seed %d: %s, closed %q, bounds %d to %d: %v", seed, body, m.closed, start, end, err)
		}
	}
	if total < int(*seeds)*100 {
		t.Fatalf("only %d occurrences were compared", total)
	}
}

// memo is shared by all seeds, so that timings meet in its places.
var memo timing.Memo

// compare checks every method against the occurrences in (from, to].
func (m *model) compare(got timing.Timing, found map[int64]bool, from, to int64) error {
	want := slices.Sorted(maps.Keys(found))
	var listed []timing.Occurrence
	for o, ok := got.Next(from); ok && o.At <= to; o, ok = got.Next(o.At) {
		if i := len(listed); i == len(want) || want[i] != o.At || found[o.At] != (o.ShiftedFrom != 0) {
			return fmt.Errorf("Next gave %+v (%v), want the first of %v", o, m.wall(o.At), want[i:min(i+1, len(want))])
		}
		listed = append(listed, o)
	}
	if len(listed) < len(want) {
		return fmt.Errorf("Next missed %d (%v)", want[len(listed)], m.wall(want[len(listed)]))
	}
	instant := func() int64 {
		if len(want) > 0 && m.IntN(2) == 0 {
			return min(max(pick(m, want...)+pick[int64](m, -1, 0, 0, 1), from+1), to)
		}
		return pick(m, m.near(8).Unix(), m.around.Unix()+900*(m.Int64N(17)-8), from+1, to)
	}
	for range 25 {
		a, b, n := instant(), instant(), pick(m, 1, 3, 500)
		i, _ := slices.BinarySearch(want, a+1)
		j, _ := slices.BinarySearch(want, b+1)
		between := listed[i:max(i, j)]
		if count := got.Count(a, b); count != int64(len(between)) {
			return fmt.Errorf("Count(%d, %d) = %d, want %d", a, b, count, len(between))
		}
		if last := got.Last(a, b, n); !slices.Equal(last, between[max(len(between)-n, 0):]) {
			return fmt.Errorf("Last(%d, %d, %d) = %v", a, b, n, last)
		}
		if next, _ := got.Next(a); i < len(listed) && next != listed[i] {
			return fmt.Errorf("Next(%d) = %v, want %v", a, next, listed[i])
		}
		if next, _ := memo.Next(got, a); i < len(listed) && next != listed[i] {
			return fmt.Errorf("Memo.Next(%d) = %v, want %v", a, next, listed[i])
		}
		if err := m.compareAt(got, found, a); err != nil {
			return err
		}
	}
	return nil
}

func (m *model) compareAt(got timing.Timing, found map[int64]bool, at int64) error {
	_, fires := found[at]
	open := m.open(m.wall(at))
	switch outcome, why := got.Why(at); {
	case fires != (outcome == ""), fires != (why == ""),
		outcome == schemas.OutcomeOutsideWindow && open,
		outcome == schemas.OutcomeHoliday && !anyOf(m.closures, m.wall(at)):
		return fmt.Errorf("Why(%d) = %q, %q", at, outcome, why)
	case got.Open(at) != open:
		return fmt.Errorf("Open(%d) = %t", at, !open)
	}
	next, ok := got.NextOpen(at)
	if ok && !m.open(m.wall(next)) {
		return fmt.Errorf("NextOpen(%d) = %d, which is closed", at, next)
	}
	for probe := at; probe < at+7200 && (!ok || probe < next); probe += 60 {
		if m.open(m.wall(probe)) {
			return fmt.Errorf("NextOpen(%d) passed over %d", at, probe)
		}
	}
	return nil
}
