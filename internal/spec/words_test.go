package spec

import (
	"strings"
	"testing"

	"github.com/belfry/belfry/internal/timing"
)

func compiled(t testing.TB, body string) timing.Timing {
	t.Helper()
	env := testEnv(t)
	c, _, err := Compile("a", save(t, body, env), env.Shared)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestSummaries(t *testing.T) {
	for _, row := range readRows(t, "summaries.txt") {
		if got := compiled(t, row[0]).Summary(); got != row[1] {
			t.Errorf("%s\n got %s\nwant %s", row[0], got, row[1])
		}
	}
}

func TestNotes(t *testing.T) {
	for _, row := range readRows(t, "notes.txt") {
		got, want := compiled(t, row[0]).Notes(testEnv(t).Now.Unix()), row[1:]
		if len(got) != len(want) {
			t.Errorf("%s\n got %q\nwant %q", row[0], got, want)
			continue
		}
		for i := range want {
			if !strings.Contains(got[i], want[i]) {
				t.Errorf("%s\n got %s\nwant %s", row[0], got[i], want[i])
			}
		}
	}
}

func TestWhy(t *testing.T) {
	for _, row := range readRows(t, "why.txt") {
		c := compiled(t, row[0])
		at, err := ParseTime("at", row[1], c.Location(), false)
		if outcome, why := c.Why(at.Unix()); err != nil || string(outcome) != row[2] || !strings.Contains(why, row[3]) {
			t.Errorf("%s at %s\n got %s: %s, %v\nwant %s: %s", row[0], row[1], outcome, why, err, row[2], row[3])
		}
	}
}

func TestShiftedFrom(t *testing.T) {
	for _, row := range [][3]string{
		{`{"cron":"0 9 14 3 *","timezone":"America/Denver","holidays":{"shift":"previous"}}`, "2027-03-12 09:00", "2027-03-14 09:00"},
		{`{"cron":"0 9 * * 6,0","holidays":{"shift":"next"}}`, "2027-01-11 09:00", "2027-01-10 09:00"},
		{`{"every":"1w","start_at":"2027-01-09 07:00","holidays":{"shift":"next"}}`, "2027-01-11 07:00", "2027-01-09 07:00"},
	} {
		c := compiled(t, row[0])
		at, _ := ParseTime("at", row[1], c.Location(), false)
		from, _ := ParseTime("at", row[2], c.Location(), false)
		if got, _ := c.Next(at.Unix() - 1); got != (timing.Occurrence{At: at.Unix(), ShiftedFrom: from.Unix()}) {
			t.Errorf("%s: got %+v, want %v from %v", row[0], got, at, from)
		}
	}
}
