package spec

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/schemas"
)

// library is saved timetables and calendars, held in memory.
type library struct {
	timetables map[string]*Timetable
	calendars  map[string]*Calendar
}

func (l *library) Timetable(name string) (*Timetable, bool) {
	t, ok := l.timetables[name]
	return t, ok
}

func (l *library) Calendar(name string) (*Calendar, bool) {
	c, ok := l.calendars[name]
	return c, ok
}

func (l *library) putCalendar(t testing.TB, name string, closed ...string) {
	t.Helper()
	c, err := CompileCalendar(schemas.Calendar{Closed: closed})
	if err != nil {
		t.Fatal(err)
	}
	l.calendars[name] = c
}

// testEnv is Monday 4 January 2027 at noon, with the calendar "office" and the
// timetable "nightly".
func testEnv(t testing.TB) Env {
	t.Helper()
	l := &library{map[string]*Timetable{}, map[string]*Calendar{}}
	l.putCalendar(t, "office", "2027-01-06", "12-30/01-01", "2027-08-02/2027-08-13", "2027-01-08 12:00-18:00")
	nightly, err := CompileTimetable(schemas.Timing{Cron: "0 2 * * *", Timezone: "Asia/Tokyo"}, l)
	if err != nil {
		t.Fatal(err)
	}
	l.timetables["nightly"] = nightly
	return Env{Now: time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC), Timezone: "UTC", MinInterval: time.Second, Shared: l}
}

func decode[T any](t testing.TB, body string) T {
	t.Helper()
	var v T
	if err := Decode([]byte(body), &v); err != nil {
		t.Fatalf("%s: %v", body, err)
	}
	return v
}

func encode(t testing.TB, s schemas.Schedule) string {
	t.Helper()
	var body strings.Builder
	e := json.NewEncoder(&body)
	e.SetEscapeHTML(false)
	if err := e.Encode(s); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(body.String())
}

// save stores a new schedule.
func save(t testing.TB, body string, env Env) schemas.Schedule {
	t.Helper()
	saved, err := CheckSchedule(decode[schemas.Schedule](t, body), nil, env)
	if err != nil {
		t.Fatalf("%s: %v", body, err)
	}
	return saved.Value
}

// readRows reads files of testdata whose columns are parted by " | ".
func readRows(t testing.TB, names ...string) (rows [][]string) {
	t.Helper()
	for _, name := range names {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				rows = append(rows, strings.Split(line, " | "))
			}
		}
	}
	return rows
}
