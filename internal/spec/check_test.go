package spec

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/schemas"
)

func TestSecondPut(t *testing.T) {
	const first, second = "2027-01-04T12:00:00Z", "2027-01-14T12:00:00Z"
	for _, c := range []struct {
		stored, put      string
		same, sameTiming bool
		anchor           string
	}{
		{`{"every":"1m"}`, `{"every":60,"timezone":"utc","catch_up":"latest","enabled":false}`, true, true, ""},
		{`{"every":"1m","run":{"timeout":"2h"}}`, `{"every":"1m","run":{"timeout":"120m"}}`, true, true, ""},
		{`{"every":"1m"}`, `{"every":"1m","run":{}}`, false, true, ""},
		{`{"every":"1m","payload":1.0}`, `{"every":"1m","payload":1.00}`, false, true, ""},
		{`{"every":"1m"}`, `{"every":"1m","end_at":"2028-01-01"}`, false, false, ""},
		{`{"every":"1m","end_at":"2027-01-05"}`, `{"every":"1m","end_at":"2027-01-06T00:59:59+01:00"}`, true, true, ""},
		{`{"every":"1m","end_at":"2027-01-05"}`, `{"every":"1m","end_at":"2027-01-05","description":"over"}`, false, true, ""},
		{`{"at":"now"}`, `{"at":"now"}`, true, true, first},
		{`{"at":"now"}`, `{"at":"now","timezone":"Etc/UTC"}`, false, false, first},
		{`{"at":"2027-01-05"}`, `{"at":"now"}`, false, false, second},
		{`{"every":"1mo"}`, `{"every":"1mo","wait_first":true}`, true, true, first},
		{`{"every":"7h","wait_first":true}`, `{"every":"7h","wait_first":true,"windows":{"sun":[]}}`, false, false, first},
		{`{"every":"7h","wait_first":true}`, `{"every":"8h","wait_first":true}`, false, false, second},
		{`{"every":"7h","wait_first":true,"start_at":"2027-01-06"}`, `{"every":"7h","wait_first":true,"start_at":"2027-01-06"}`, true, true, "2027-01-06T00:00:00Z"},
	} {
		env := testEnv(t)
		stored := save(t, c.stored, env)
		env.Now = env.Now.AddDate(0, 0, 10)
		got, err := CheckSchedule(decode[schemas.Schedule](t, c.put), &stored, env)
		if err != nil || got.Same != c.same || got.SameTiming != c.sameTiming || got.Value.Anchor != c.anchor {
			t.Errorf("%s, then %s: %+v, %v", c.stored, c.put, got, err)
		}
	}
}

func TestMinimumInterval(t *testing.T) {
	env := testEnv(t)
	dense := []schemas.Schedule{save(t, `{"cron":"* * * * * *"}`, env), save(t, `{"every":"5s"}`, env)}
	env.MinInterval = 2 * time.Hour
	for _, s := range dense {
		if got, err := CheckSchedule(s, &s, env); err != nil || !got.Same {
			t.Errorf("an equal put gave %+v, %v", got, err)
		}
	}
	raised := save(t, `{"every":"5s"}`, env)
	if again, err := CheckSchedule(dense[1], &raised, env); raised.Every != "2h" || err != nil || !again.Same {
		t.Errorf("raised to %s; the same put again gave %+v, %v", raised.Every, again, err)
	}
	if note := RaisedNote(dense[1].Timing, env); !strings.Contains(note, "5s was raised to 2h") {
		t.Errorf("note %q", note)
	}
	for body, refused := range map[string]bool{
		`{"cron":"0 */2 * * *"}`:                                 false,
		`{"cron":"0 0,23 * * 1"}`:                                false,
		`{"cron":"0 0,23 * * *"}`:                                true,
		`{"cron":"0 0,23 1,L * *"}`:                              true,
		`{"recurring":{"period":"day","times":["09:00-10:00"]}}`: true,
	} {
		_, err := CheckSchedule(decode[schemas.Schedule](t, body), nil, env)
		if refused != (err != nil) || refused && !strings.Contains(err.Error(), "1h apart") {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestLimits(t *testing.T) {
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	for limit, body := range map[int]func(n int) string{
		schemas.MaxPayloadBytes: func(n int) string { return `{"every":1,"payload":"` + strings.Repeat("x", n-2) + `"}` },
		schemas.MaxBodyBytes:    func(n int) string { return `{"every":1}` + strings.Repeat(" ", n-11) },
		MaxDepth: func(n int) string {
			return `{"every":1,"payload":` + strings.Repeat("[", n) + strings.Repeat("]", n) + `}`
		},
		MaxDescriptionBytes: func(n int) string { return `{"every":1,"description":"` + strings.Repeat("x", n) + `"}` },
		MaxRegions:          func(n int) string { return `{"every":1,"holidays":{"regions":` + list(`"US"`, n) + `}}` },
		MaxCalendars:        func(n int) string { return `{"every":1,"holidays":{"calendars":` + list(`"office"`, n) + `}}` },
		400:                 func(n int) string { return `{"recurring":{"period":"year","days":` + list("1", n) + `}}` },
		1440:                func(n int) string { return `{"recurring":{"period":"day","times":` + list(`"1:00"`, n) + `}}` },
		1000:                func(n int) string { return `{"cron":"* * * * *` + strings.Repeat(" ", n-9) + `"}` },
	} {
		save(t, body(limit), testEnv(t))
		var s schemas.Schedule
		err := Decode([]byte(body(limit+1)), &s)
		if err == nil {
			_, err = CheckSchedule(s, nil, testEnv(t))
		}
		if err == nil || !strings.Contains(err.Error(), fmt.Sprint("at most ", limit)) {
			t.Errorf("one past %d: %v", limit, err)
		}
	}
}

func TestDecodeTakesWhatEditorsSave(t *testing.T) {
	s := schemas.Schedule{At: "kept"}
	if err := Decode([]byte(" \r\n"), &s); err != nil || s.At != "kept" {
		t.Errorf("an empty body gave %+v, %v", s, err)
	}
	if s := decode[schemas.Schedule](t, "\ufeff{\r\n\t\"every\": 5\r\n}\r\n"); s.Every != "5" {
		t.Errorf("got %+v", s)
	}
}

func TestOptions(t *testing.T) {
	compile := func(name, body string) *Options {
		_, options, err := Compile(name, save(t, body, testEnv(t)), nil)
		if err != nil {
			t.Fatal(err)
		}
		return options
	}
	for body, want := range map[string]Options{
		`{"every":1}`:                       {Policy: "latest", MaxAge: 24 * time.Hour, MaxCount: 1000},
		`{"at":"now"}`:                      {Policy: "latest", MaxCount: 1000},
		`{"at":"now","catch_up_max_age":9}`: {Policy: "latest", MaxAge: 9 * time.Second, MaxCount: 1000},
		`{"every":1,"catch_up":"all","catch_up_max_count":7,"run_on_start":true}`: {Policy: "all", MaxCount: 7, RunOnStart: true},
	} {
		if got := compile("a", body); *got != want {
			t.Errorf("%s: got %+v, want %+v", body, got, want)
		}
	}
	if got, want := *compile("a", `{"every":1,"run":{"max_retries":2}}`).Run, (Run{"skip", 1, time.Hour, 2, time.Minute}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	delays := map[time.Duration]bool{}
	for n := range 200 {
		name, body := fmt.Sprint("tenant.", n), `{"every":"1h","jitter":"1m"}`
		delay := compile(name, body).Jitter
		if delay < 0 || delay >= time.Minute || delay%time.Millisecond != 0 || delay != compile(name, body).Jitter {
			t.Fatalf("%s is delayed by %v", name, delay)
		}
		delays[delay.Truncate(6*time.Second)] = true
	}
	if len(delays) != 10 {
		t.Errorf("the delays fall in %d tenths of the range", len(delays))
	}
}

func TestCompileSeesAnEditedCalendar(t *testing.T) {
	env := testEnv(t)
	s := save(t, `{"cron":"@daily","holidays":{"calendars":["office"]}}`, env)
	for closed, want := range map[string]int{"2027-01-05": 6, "2027-01-05/2027-01-09": 10} {
		env.Shared.(*library).putCalendar(t, "office", closed)
		compiled, _, err := Compile("a", s, env.Shared)
		if err != nil || Upcoming(compiled, env.Now, 1)[0].Day() != want {
			t.Errorf("closed %s: next is %v, %v", closed, Upcoming(compiled, env.Now, 1), err)
		}
	}
	if _, options, err := Compile("a", s, nil); !errors.Is(err, schemas.CodeInvalid) || options == nil {
		t.Errorf("without the calendar: %v, %v", options, err)
	}
}

func TestTimetableKeepsItsGridForEveryUser(t *testing.T) {
	env := testEnv(t)
	saved, err := CheckTimetable(schemas.Timing{Every: "5h", WaitFirst: true}, nil, env)
	if err != nil {
		t.Fatal(err)
	}
	if env.Shared.(*library).timetables["grid"], err = CompileTimetable(saved.Value, nil); err != nil {
		t.Fatal(err)
	}
	reply, err := Preview(decode[schemas.PreviewRequest](t, `{"schedule":{"timetable":"grid","start_at":"2027-01-04 20:30"}}`), env)
	if err != nil || !reply.Next[0].Equal(env.Now.Add(10*time.Hour)) {
		t.Errorf("got %v, %v", reply.Next, err)
	}
}
