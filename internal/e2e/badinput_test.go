package e2e

import (
	"strings"
	"testing"

	"github.com/belfry/belfry/schemas"
)

// badRequest is a body, the field to blame, and words that the message needs.
type badRequest struct{ body, field, words string }

var badSchedules = []badRequest{
	{``, "", "cron"},
	{`{"cron":`, "", "JSON"},
	{`{"cron":"@daily"} {}`, "", ""},
	{`[]`, "", "object"},
	{"\xff\xfe", "", ""},
	{`{"cron":"@daily","timezon":"UTC"}`, "timezon", "timezone"},
	{`{"cron":"@daily","cron":"@hourly"}`, "cron", ""},
	{`{"cron":5}`, "cron", ""},
	{`{"cron":"@daily","every":"1h"}`, "", "cron every"},
	{`{"cron":"@daily","timezone":"Mars/Olympus"}`, "timezone", "Mars/Olympus"},
	{`{"cron":"@daily","timezone":"Local"}`, "timezone", "Local"},
	{`{"cron":"@daily","timezone":"../Europe/Paris"}`, "timezone", "../Europe/Paris"},
	{`{"cron":"@daily","timezone":"CST"}`, "timezone", "CST America/Chicago"},
	{`{"cron":"@daily","timezone":"UTC\r\nX-Header: 1"}`, "timezone", ""},
	{`{"every":"0s"}`, "every", "0s"},
	{`{"every":-5}`, "every", "-5"},
	{`{"every":"99999999999999h"}`, "every", "99999999999999h"},
	{`{"every":1e400}`, "every", ""},
	{`{"cron":"0 0 * * 5-1"}`, "cron", "5-1"},
	{`{"cron":"*/90 * * * *"}`, "cron", "90"},
	{`{"cron":"0 0 0 1 1 * 2030"}`, "cron", "year"},
	{`{"cron":"0 0 30 2 *"}`, "cron", ""},
	{`{"cron":"` + strings.Repeat("1,", 50_000) + `1 * * * *"}`, "cron", ""},
	{`{"cron":"@daily","payload":` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000) + `}`, "", "nest"},
	{`{"cron":"@daily","catch_up":"some"}`, "catch_up", "some latest all none"},
	{`{"at":"03/04/2027"}`, "at", "03/04/2027"},
	{`{"at":"2027-02-30T09:00:00Z"}`, "at", "2027-02-30"},
	{`{"recurring":{"period":"month","days":[32]}}`, "recurring.days", "32"},
	{`{"recurring":{"period":"day","times":["25:00"]}}`, "recurring.times", "25:00"},
	{`{"cron":"@daily","windows":{"mon":["9-5"]}}`, "windows", "9-5"},
	{`{"cron":"@daily","holidays":{"regions":["DE-BX"]}}`, "holidays.regions", "DE-BX DE-BY"},
	{`{"cron":"@daily","holidays":{"calendars":["absent"]}}`, "holidays.calendars", "absent"},
	{`{"timetable":"absent"}`, "timetable", "absent"},
	{`{"timetable":"shared","timezone":"Europe/Paris"}`, "timezone", "timetable"},
	{`{"cron":"0 3 * * *","windows":{"default":["09:00-17:00"]}}`, "", "never"},
	{`{"cron":"@daily","start_at":"2099-01-02","end_at":"2099-01-01"}`, "end_at", "start_at"},
	{`{"cron":"@daily","run":{"max_retries":11}}`, "run.max_retries", "11 10"},
}

var badRequests = map[schemas.Verb][]badRequest{
	schemas.VerbPut: badSchedules,
	schemas.VerbBackfill: {
		{`{"from":"2024-02-01","to":"2024-01-01"}`, "", "from to"},
		{`{"from":"2024-02-01"}`, "to", ""},
		{`{"from":"yesterday-ish","to":"2024-01-01"}`, "from", "yesterday-ish"},
	},
	schemas.VerbPause:        {{`{"until":"later"}`, "until", "later"}, {`{"untill":"2099-01-01"}`, "untill", ""}},
	schemas.VerbRun:          {{`{"name":"other"}`, "name", ""}},
	schemas.VerbDelete:       {{`{"name":"other"}`, "name", ""}},
	schemas.VerbResume:       {{`{"name":"other"}`, "name", ""}},
	schemas.VerbExplain:      {{``, "at", ""}, {`{"at":"noonish"}`, "at", "noonish"}},
	schemas.VerbHistory:      {{`{"limit":1001}`, "limit", "1001"}, {`{"cursor":"!"}`, "cursor", ""}},
	schemas.VerbList:         {{`{"limit":-1}`, "limit", "-1"}, {`{"match":"a.>.b"}`, "match", "a.>.b"}, {`{"state":"asleep"}`, "state", "asleep paused"}},
	schemas.VerbTimetablePut: {{`{"at":"now"}`, "at", ""}, {`{"cron":"@daily","payload":1}`, "payload", ""}},
	schemas.VerbCalendarPut:  {{`{"closed":["02-30"]}`, "closed", "02-30"}, {`{"closed":["2027-08-13/2027-08-02"]}`, "closed", "2027-08-13"}},
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	s := dev(t)
	const name = "steady"
	call[schemas.TimetableView](s, schemas.VerbTimetablePut, "shared", rarely)
	saved := s.put(name, everySecond)

	for verb, requests := range badRequests {
		for _, bad := range requests {
			reply, refusal := s.ask(verb, name, bad.body)
			switch {
			case refusal == nil:
				t.Errorf("%s took %.100s: %.300s", verb, bad.body, reply)
			case refusal.Code == schemas.CodeConflict || !strings.HasPrefix(refusal.Field, bad.field) || len(refusal.Message) > 1000:
				t.Errorf("%s %.100s: want a short refusal of the field %q, got %.1200s", verb, bad.body, bad.field, reply)
			default:
				mentions(t, refusal.Message, append(strings.Fields(bad.words), bad.field)...)
			}
		}
	}
	for _, bad := range []string{"sp%ce", "é", "a.*", "a.b.c.d.e.f.g.h.i", strings.Repeat("n", 201)} {
		mentions(t, s.refused(schemas.CodeInvalid, schemas.VerbPut, bad, rarely).Message, "name", "200 bytes")
	}
	huge := `"` + strings.Repeat("x", schemas.MaxPayloadBytes) + `"`
	equal(t, "field", s.refused(schemas.CodeTooLarge, schemas.VerbPut, name, `{"every":"1h","payload":`+huge+`}`).Field, "payload")
	equal(t, "field", s.refused(schemas.CodeTooLarge, schemas.VerbRun, name, `{"payload":`+huge+`}`).Field, "payload")
	s.refused(schemas.CodeTooLarge, schemas.VerbPut, name, everySecond+strings.Repeat(" ", schemas.MaxBodyBytes))
	s.refused(schemas.CodeTooLarge, schemas.VerbBackfill, name, `{"from":"2024-01-01","to":"2024-01-03"}`)
	s.refused(schemas.CodeInvalid, schemas.VerbPreview, "", `{"schedule":{"cron":"@daily"},"count":1001}`)

	// Queued, the same schedules are each rejected, and block nothing.
	for _, bad := range badSchedules {
		s.queue(schemas.VerbPut, name, bad.body)
	}
	equal(t, "rejections", len(s.rejected(name).atLeast(len(badSchedules))), len(badSchedules))

	equal(t, "revision", s.get(name).Revision, saved.Revision)
	equal(t, "schedules", s.status().Schedules, 1)
	s.keepsPromise(name)
}
