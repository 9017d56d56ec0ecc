package spec

import (
	"errors"
	"testing"
	"time"

	"github.com/belfry/belfry/schemas"
	"github.com/belfry/belfry/windows"
)

// settles demands a proper refusal, or a canonical form that can be put back
// unchanged and whose occurrences all methods agree on.
func settles(t *testing.T, in schemas.Schedule) {
	t.Helper()
	env := testEnv(t)
	saved, err := CheckSchedule(in, nil, env)
	if err != nil {
		wantRefusal(t, err)
		return
	}
	stored := decode[schemas.Schedule](t, encode(t, saved.Value))
	if again, err := CheckSchedule(stored, nil, env); err != nil || encode(t, again.Value) != encode(t, saved.Value) {
		t.Fatalf("%s became %s, %v", encode(t, saved.Value), encode(t, again.Value), err)
	}
	if again, err := CheckSchedule(in, &stored, env); err != nil || !again.Same {
		t.Fatalf("%s is not the same as itself: %v", encode(t, stored), err)
	}
	timing, _, err := Compile("fuzz", stored, env.Shared)
	if err != nil || timing.Summary() == "" || timing.Notes(env.Now.Unix()) == nil {
		t.Fatalf("%s does not compile: %v", encode(t, stored), err)
	}
	for _, next := range Upcoming(timing, env.Now, 2) {
		at := next.Unix()
		if outcome, why := timing.Why(at); outcome != "" || timing.Last(at-1, at, 1)[0].At != at {
			t.Fatalf("%s: %v is listed, but %s", encode(t, stored), next, why)
		}
	}
}

func wantRefusal(t *testing.T, err error) {
	t.Helper()
	if refusal, ok := errors.AsType[*schemas.Error](err); !ok || refusal.Message == "" || len(refusal.Message) > 8000 {
		t.Fatalf("%#v is not a proper refusal", err)
	}
}

func FuzzSchedule(f *testing.F) {
	for _, row := range readRows(f, "occurrences.txt", "refused.txt", "spellings.txt") {
		f.Add([]byte(row[0]))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var s schemas.Schedule
		if err := Decode(body, &s); err != nil {
			wantRefusal(t, err)
			return
		}
		settles(t, s)
	})
}

func FuzzCron(f *testing.F) {
	for _, seed := range []string{"*/5 9-17 * jan-jun mon-fri", "0 0 0 L,LW,15W * ?", "0 0 1 * 5L,1#2", "@daily", "0 22-2/2 * * 7-0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cron string) {
		settles(t, schemas.Schedule{Timing: schemas.Timing{Cron: cron, Timezone: "America/Santiago"}})
	})
}

// FuzzScalars covers the parsers of durations, times and zones.
func FuzzScalars(f *testing.F) {
	for _, seed := range []string{"1h30m", "1.5 days", "3mo", "9e2", "2027-03-14 2:30", "2027-1-4T09:30:00.5+0530", "9999-12-31T23:59:59Z", "america/new york", "CST"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		settles(t, schemas.Schedule{Timing: schemas.Timing{Every: schemas.Duration(text)}})
		settles(t, schemas.Schedule{Timing: schemas.Timing{Timezone: "America/New_York"}, At: text})
		settles(t, schemas.Schedule{Timing: schemas.Timing{Every: "1h", Timezone: "Asia/Tokyo"}, EndAt: text})
		settles(t, schemas.Schedule{Timing: schemas.Timing{Cron: "@daily", Timezone: text}})
	})
}

// FuzzDaysAndHours covers the parsers of recurring and of windows.
func FuzzDaysAndHours(f *testing.F) {
	f.Add("week", "mon-fri,Sunday", "9:00 - 5pm")
	f.Add("quarter", "1-92", "22:00-06:00")
	f.Add("month", "last", "06:00")
	f.Fuzz(func(t *testing.T, period, days, hours string) {
		settles(t, schemas.Schedule{Timing: schemas.Timing{Recurring: &schemas.Recurring{Period: period, Days: []schemas.Day{schemas.Day(days)}, Times: []string{hours}}}})
		settles(t, schemas.Schedule{Timing: schemas.Timing{Every: "1m", Windows: schemas.Windows{days: {hours}}}})
	})
}

func FuzzCalendar(f *testing.F) {
	f.Add("2027-12-24", "12-30/01-02")
	f.Add("2027-08-02/2027-08-13", "11-26 22:00-06:00")
	f.Fuzz(func(t *testing.T, a, b string) {
		saved, err := CheckCalendar(schemas.Calendar{Closed: []string{a, b}}, nil)
		if err != nil {
			wantRefusal(t, err)
			return
		}
		if again, err := CheckCalendar(saved.Value, &saved.Value); err != nil || !again.Same {
			t.Fatalf("%q is not the same as itself: %v", saved.Value.Closed, err)
		}
		calendar, err := CompileCalendar(saved.Value)
		if err != nil {
			t.Fatal(err)
		}
		closures := windows.Closures{Calendars: []windows.NamedCalendar{{Calendar: calendar}}}
		first := windows.DayOf(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
		for d := first; d < first+366; d++ {
			end := int64(-1)
			for _, r := range closures.On(d) {
				if r.From <= end || r.To <= r.From || r.To > windows.Day {
					t.Fatalf("%q closes %v", saved.Value.Closed, closures.On(d))
				}
				end = r.To
			}
		}
	})
}
