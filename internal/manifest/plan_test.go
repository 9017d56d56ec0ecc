package manifest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

var env = spec.Env{Now: time.Date(2027, 6, 1, 12, 0, 0, 0, time.UTC), Timezone: "UTC", MinInterval: time.Second}

func TestPlanForOneSchedule(t *testing.T) {
	hourly := schemas.Schedule{Timing: schemas.Timing{Every: "1h", Timezone: "UTC"}}
	view := func(state schemas.State, s schemas.Schedule) *schemas.View {
		return &schemas.View{Revision: 7, State: state, Schedule: s}
	}
	active, paused := view(schemas.StateActive, hourly), view(schemas.StatePaused, hourly)
	pausedUntil := view(schemas.StatePaused, hourly)
	pausedUntil.PausedUntil = time.Date(2027, 7, 1, 0, 0, 0, 0, time.UTC)
	utc := schemas.Timing{Timezone: "UTC"}
	ranNow := view(schemas.StateFinished, schemas.Schedule{Timing: utc, At: "now"})
	ranNow.Anchor = env.Now.Add(-time.Hour)
	ranOnce := view(schemas.StateFinished, schemas.Schedule{Timing: utc, At: "2027-01-01T00:00:00Z"})
	escaped := view(schemas.StateActive, hourly)
	escaped.Schedule.Payload = json.RawMessage(`"\u003c\u00e9"`)

	for _, c := range []struct {
		file   string
		stored *schemas.View
		want   Action
	}{
		{"every: 1h", nil, Create},
		{"every: 1H, timezone: utc, catch_up: Latest", active, Unchanged},
		{"every: 2h", active, Update},
		{"every: 1h, payload: <é", escaped, Unchanged},
		{"every: 1h, payload: <e", escaped, Update},

		{"every: 1h", paused, Unchanged},
		{"every: 1h", pausedUntil, Unchanged},
		{"every: 1h, enabled: false", paused, Unchanged},
		{"every: 1h, enabled: true", active, Unchanged},
		{"every: 1h, enabled: false", active, Update},
		{"every: 1h, enabled: true", paused, Update},
		{"every: 1h, enabled: false", pausedUntil, Update},
		{"every: 1h, paused_until: 2027-07-01T02:00:00+02:00", pausedUntil, Unchanged},
		{"every: 1h, paused_until: 2027-07-02", pausedUntil, Update},
		{"every: 1h, enabled: false, paused_until: 2027-05-01", active, Unchanged},

		{"at: now", nil, Create},
		{"at: NOW", ranNow, Unchanged},
		{"at: now, anchor: 2027-05-01T00:00:00Z", nil, Skip},
		{"at: 2027-01-01", ranOnce, Unchanged},
		{"at: 2027-01-01, enabled: false", ranOnce, Unchanged},
		{"at: 2027-01-01", nil, Skip},
		{"at: 2027-06-01 13:00, timezone: Europe/Berlin", nil, Skip},
		{"at: 2027-06-01 13:00", nil, Create},
		{"every: 1h, end_at: 2027-05-31", nil, Skip},
		{"every: 1h, end_at: 2027-06-01", nil, Create},
		{"cron: 0 0 1 * *, end_at: 2027-06-15", nil, Skip},
	} {
		m := mustRead(t, "f", "schedules: {a: {"+c.file+"}}")
		steps, err := m.Plan(Stored{Schedules: map[string]*schemas.View{"a": c.stored}}, env, "")
		if changes := slices.Concat(steps...); err != nil || changes[0].Action != c.want {
			t.Errorf("{%s} over %+v: got %+v, %v; want %s", c.file, c.stored, changes, err, c.want)
		}
	}
}

func TestPlanReportsEachMistakeOnceOnItsLine(t *testing.T) {
	_, err := mustRead(t, "f", `calendars:
  shut: {closed: [2027-02-30]}
timetables:
  office: {every: 1h, holidays: {calendars: [shut]}}
schedules:
  follower: {timetable: office}
  zone:
    every: 1h
    timezone: Mars/Olympus
  again:
    delete_when_finished: true
    at: Now
  lost:
    description: x
    timetable: nowhere
  over:
    end_at: 2020-01-01
    cron: 61 * * * *
`).Plan(Stored{}, env, "")
	want := []string{"f:2: calendar shut: closed", "f:9: schedule zone: timezone", "f:12: schedule again: at", "f:15: schedule lost: timetable", "f:18: schedule over: cron"}
	if got := strings.Split(fmt.Sprint(err), "\n"); !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got\n%v\nwant lines that start with %q", err, want)
	}
}

func TestPruneStaysInItsPatternAndKeepsWhatIsInUse(t *testing.T) {
	follower := func(timetable string) *schemas.View {
		return &schemas.View{Revision: 1, Schedule: schemas.Schedule{Timetable: timetable}}
	}
	hourly := func(calendar string) *schemas.TimetableView {
		return &schemas.TimetableView{Revision: 1, Users: 1, Timetable: schemas.Timing{Every: "1h", Timezone: "UTC", Holidays: &schemas.Holidays{Calendars: []string{calendar}}}}
	}
	calendar := &schemas.CalendarView{Revision: 1, Users: 1, Calendar: schemas.Calendar{Closed: []string{"12-31"}}}
	stored := Stored{
		Schedules:  map[string]*schemas.View{"team.old": follower("team.freed"), "other": follower("team.held")},
		Timetables: map[string]*schemas.TimetableView{"team.freed": hourly("team.freed"), "team.held": hourly("team.held")},
		Calendars:  map[string]*schemas.CalendarView{"team.freed": calendar, "team.held": calendar},
	}
	steps, err := mustRead(t, "f", "schedules: {team.new: {every: 1h}}").Plan(stored, env, "team.>")
	var got []string
	for _, change := range slices.Concat(steps...) {
		got = append(got, string(change.Action)+" "+label(change.Kind, change.Name))
	}
	want := []string{
		"create schedule team.new", "delete schedule team.old", "delete timetable team.freed", "skip timetable team.held",
		"delete calendar team.freed", "skip calendar team.held",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}
