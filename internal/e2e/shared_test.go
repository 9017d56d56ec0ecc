package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/belfry/belfry/schemas"
)

func TestTimetablesAndCalendars(t *testing.T) {
	t.Parallel()
	s := dev(t)
	s.also("one edit retimes every user", timetableEdit)
	s.also("a calendar closes and opens", calendarEdit)
	s.also("lists", sharedLists)
}

func timetableEdit(s site) {
	const name = "exports"
	users := []string{"export.acme", "export.globex", "export.initech"}
	saved := call[schemas.TimetableView](s, schemas.VerbTimetablePut, name, rarely, ifRevision(0))
	for _, user := range users {
		equal(s.T, "summary", s.put(user, `{"timetable":%q,"catch_up":"all"}`, name).Summary, saved.Summary)
	}
	equal(s.T, "revision", call[schemas.TimetableView](s, schemas.VerbTimetablePut, name, s.json(saved.Timetable)).Revision, saved.Revision)
	s.refused(schemas.CodeConflict, schemas.VerbTimetablePut, name, everySecond, ifRevision(0))
	mentions(s.T, s.refused(schemas.CodeConflict, schemas.VerbTimetableDelete, name, "").Message, users[0])
	equal(s.T, "users", call[schemas.TimetableView](s, schemas.VerbTimetableGet, name, "").Users, len(users))

	time.Sleep(2 * time.Second)
	edited := time.Now()
	call[schemas.TimetableView](s, schemas.VerbTimetablePut, name, `{"every":"1s","timezone":"Asia/Tokyo"}`)
	for _, user := range users {
		triggers := s.firedPast(user, edited)
		s.firedNoneBetween(triggers, time.Time{}, edited)
		mentions(s.T, scheduledFor(triggers[0]), "+09:00")
		s.missed(user).has(0)
		s.delete(schemas.VerbDelete, user)
	}
	s.delete(schemas.VerbTimetableDelete, name)
	s.refused(schemas.CodeNotFound, schemas.VerbTimetableGet, name, "")
}

func calendarEdit(s site) {
	const name, user = "acme.closures", "shop.till"
	today := time.Now().UTC()
	closed := fmt.Sprintf(`{"closed":["%s/%s"]}`, today.Format(time.DateOnly), today.AddDate(0, 0, 1).Format(time.DateOnly))
	call[schemas.CalendarView](s, schemas.VerbCalendarPut, name, closed)
	s.put(user, `{"every":"1s","holidays":{"calendars":[%q]}}`, name)
	inside := soon(1)
	mentions(s.T, s.refused(schemas.CodeConflict, schemas.VerbCalendarDelete, name, "").Message, user)
	equal(s.T, "users", call[schemas.CalendarView](s, schemas.VerbCalendarGet, name, "").Users, 1)

	time.Sleep(time.Until(soon(3)))
	opened := time.Now()
	call[schemas.CalendarView](s, schemas.VerbCalendarPut, name, `{"closed":["2020-01-01","2020-11-26 12:00-18:00"]}`)
	s.firedNoneBetween(s.firedPast(user, opened), time.Time{}, opened)
	equal(s.T, "outcome under the earlier calendar", s.explain(user, inside).Outcome, schemas.OutcomeHoliday)

	s.delete(schemas.VerbDelete, user)
	s.delete(schemas.VerbCalendarDelete, name)
	s.refused(schemas.CodeNotFound, schemas.VerbCalendarGet, name, "")
}

// sharedLists uses names that sort before the other subtests'.
func sharedLists(s site) {
	for _, name := range []string{"0.c", "0.a", "0.b"} {
		call[schemas.TimetableView](s, schemas.VerbTimetablePut, name, rarely)
		call[schemas.CalendarView](s, schemas.VerbCalendarPut, name, `{"closed":["12-31"]}`)
	}
	timetables := call[schemas.TimetableList](s, schemas.VerbTimetableList, "", `{"limit":2}`)
	rest := call[schemas.TimetableList](s, schemas.VerbTimetableList, "", s.json(schemas.Page{Limit: 1, Cursor: timetables.Cursor}))
	equalList(s.T, "timetables", pluck(append(timetables.Timetables, rest.Timetables...), func(v schemas.TimetableView) string { return v.Name }), "0.a", "0.b", "0.c")
	calendars := call[schemas.CalendarList](s, schemas.VerbCalendarList, "", `{"limit":3}`)
	equalList(s.T, "calendars", pluck(calendars.Calendars, func(v schemas.CalendarView) string { return v.Name }), "0.a", "0.b", "0.c")
	schedules, _ := s.names("0", schemas.ListRequest{})
	equalList(s.T, "schedules of the same names", schedules)
}
