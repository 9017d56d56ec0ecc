package cli_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

func TestLifeOfASchedule(t *testing.T) {
	t.Parallel()
	s, _, _ := withServer(t)
	s.ok("put", "report.daily", "every weekday at 07:30", "-z", "America/New_York", "--payload", `{"n": 1.50}`, "--catch-up", "all", "--description", "Sales").
		has("State active", `"payload":{"n":1.50}`, `"catch_up":"all"`, "Description Sales", "T07:30:00-0")
	v := reply[schemas.View](s, "get", "report.daily")
	s.fails("put", "report.daily", "@daily", "--revision", "0").has("revision")
	s.fails("put", "report.daily", "61 * * * *").has("61")
	s.fails("put", "report.daily", "@daily", "--payload", "{kind: sales}").has("--payload", "JSON")
	s.ok("get", "report.daily").has(fmt.Sprint("Revision ", v.Revision), v.Summary)
	s.ok("list").has("NAME STATE NEXT", "report.daily active in ")

	s.ok("pause", "report.daily", "--for", "10d12h").has("paused until", "(in 10 days)")
	s.ok("pause", "report.daily").has("report.daily is paused.")
	s.given("every: 1h\n").ok("put", "report.daily", "-f", "-", "--track").has("State paused", `"run":{}`)
	s.ok("resume", "report.daily").has("is active. Next:")

	id := reply[schemas.RunReply](s, "run", "report.daily").ID
	s.fails("run", "report.daily").has("overlap")
	s.ok("history", "report.daily").has("manual " + id)
	s.ok("explain", "report.daily", "2099-01-01 07:00").has("still ahead: ")
	s.ok("explain", "report.daily", "2099-01-01 07:30").has("not an occurrence: ")
	s.ok("status").has("Attended yes", "Schedules 1", "16 of 16 shards")

	s.ok("put", "past", "@daily")
	s.ok("backfill", "past", "--from", "2020-03-02", "--to", "2020-03-06").has("Sending 5 triggers")
	rig.Eventually(t, func() error { return contains(s.ok("history", "past").text, "for 2020-03-06T00:00:00Z") })
	if entries := reply[schemas.HistoryReply](s, "history", "past", "-n", "2").Entries; len(entries) != 2 {
		t.Errorf("--limit 2 gave %+v", entries)
	}

	s.ok("delete", "report.daily").has("Deleted report.daily")
	s.fails("get", "report.daily").has("report.daily")
	s.ok("__complete", "get", "pa").has("past")
}

func TestTimetablesAndCalendars(t *testing.T) {
	t.Parallel()
	s, _, _ := withServer(t)
	s.ok("calendar", "put", "shut", "01-01", "2098-01-02 08:00-10:00").has("Closed 01-01")
	s.ok("timetable", "put", "office", "every day at 09:00", "--calendar", "shut").has("Name office", "Next")
	s.ok("preview", "--timetable", "office", "--after", "2097-12-31 12:00").has("Next Fri 2098-01-03T09:00:00Z")
	s.ok("put", "doors", "--timetable", "office", "--paused").has("State paused")
	s.ok("timetable", "get", "office").has("Used by 1 schedule")
	s.ok("timetable", "list").has("office 1 in ")
	s.ok("calendar", "get", "shut").has("Used by 1")
	s.ok("calendar", "list", "--json").has(`{"calendars": [ {"name":"shut"`)
	s.ok("__complete", "timetable", "get", "o").has("office")
	s.ok("__complete", "calendar", "get", "").has("shut")
	s.fails("calendar", "delete", "shut").has("shut")
	s.fails("timetable", "delete", "office").has("office")
	s.ok("delete", "doors")
	s.ok("timetable", "delete", "office")
	s.ok("calendar", "delete", "shut")
	s.ok("timetable", "list", "--json").has(`{"timetables": []}`)
}

func TestWildcards(t *testing.T) {
	t.Parallel()
	s, _, _ := withServer(t)
	s.given(hourlySchedules("a", 1100)+"---\n"+hourlySchedules("b", 2)).ok("apply", "-f", "-")
	names := func(args ...string) (names []string) {
		for _, v := range reply[schemas.ListReply](s, append([]string{"list"}, args...)...).Schedules {
			names = append(names, v.Name)
		}
		return names
	}
	if all := names(); len(all) != 1102 || !slices.IsSorted(all) {
		t.Errorf("listed %d names, sorted: %t", len(all), slices.IsSorted(all))
	}
	s.ok("pause", "*.1").has("Paused 2 schedules")
	for want, got := range map[string][]string{
		"a.1 b.1": names("--state", "paused"), "b.0": names("b.>", "-n", "1"), "b.1": names("b.1"), "a.1099": names("--search", "1099"),
	} {
		if strings.Join(got, " ") != want {
			t.Errorf("listed %q, want %s", got, want)
		}
	}
	s.ok("resume", ">", "--json").has(`"count": 2`)
	s.fails("pause", "c.>").has("no schedule matches")
	s.fails("delete", "a*").has("a pattern is")

	s.given("y\n").fails("delete", "a.>").has("--yes", "1,100 schedules")
	s.onTerminal("delete", "a.>").await("Delete 1,100 schedules").end("\n", 1).has("nothing was changed")
	s.onTerminal("delete", "a.>").await("[y/N]").end("\x03", 1)
	s.onTerminal("delete", "a.>").await("[y/N]").end("y\n", 0).has("Deleting", "Deleted 1,100 schedules")
	s.ok("delete", "*.0", "--yes").has("Deleted 1 schedule.")
	if left := names(); !slices.Equal(left, []string{"b.1"}) {
		t.Errorf("left %q", left)
	}
}

func TestWatchAndUsersText(t *testing.T) {
	t.Parallel()
	s, b, nc := withServer(t)
	const unsafe = "\x1b[2J\u009b\u202e\nforged"
	steering := []string{"\x1b", "\u009b", "\u202e", "\nforged"}
	s.ok("put", "other", "--at", "2099-01-01")
	s.ok("put", "job.a", "--at", "2099-01-01", "--track", "--payload", "\"\u009b\u202e\"")
	people := s.onTerminal("watch", "job.>").await("Watching")
	scripts := s.onTerminal("watch", "job.>", "--json", "--count", "2").await("Watching")

	s.ok("run", "other")
	id := reply[schemas.RunReply](s, "run", "job.a", "--payload", "[1.0]").ID
	people.await("manual")
	result, _ := json.Marshal(schemas.Result{ID: id, Attempt: 1, Status: schemas.RunFailed, Error: unsafe})
	rig.Must(t, nc.Publish(b.Namespace.Subject(schemas.TopicResult, "job.a"), result))
	rig.Must(t, nc.Publish(b.Namespace.Subject(schemas.TopicResult, "job.a"), []byte(unsafe)))
	rig.Must(t, nc.Publish(b.Namespace.Change(schemas.VerbPut, "job.b"), []byte(`{"cron": "nonsense"}`)))

	people.await("rejected").end("\x03", 0).has("manual job.a", `result failed job.a attempt 1, \u001b[2J`, "unreadable", "nonsense").lacks(steering...).lacks("other")
	scripts.end("", 0).has(`{"topic":"trigger.live","name":"job.a","event":{`, `"payload":[1.0]`, `"topic":"result"`).lacks(steering...)
	rig.Eventually(t, func() error { return contains(s.ok("get", "job.a").text, "forged") })
	for _, args := range [][]string{{"get", "job.a"}, {"get", "job.a", "--json"}, {"history", "job.a"}, {"export"}} {
		s.ok(args...).lacks(steering...).has(`\u202e`)
	}
	if got := reply[schemas.View](s, "get", "job.a").LastError; got == nil || !strings.Contains(*got, "\u202e") {
		t.Errorf("JSON lost the text: %v", got)
	}
	s.fails("apply", "-f", "no\x1b[2Jfile").lacks("\x1b")
}

func TestRunAMissedSpan(t *testing.T) {
	t.Parallel()
	s, b, _ := withServer(t, "BELFRY_GRACE=1s")
	s.ok("put", "tick", "every 1 second", "--catch-up", "none")
	b.Kill()
	time.Sleep(3 * time.Second) // the outage
	rig.Must(t, b.Start())
	rig.Must(t, b.WaitAttended())
	missed := func() schemas.Entry {
		entries := reply[schemas.HistoryReply](s, "history", "tick", "-n", "0").Entries
		slices.Reverse(entries)
		return entries[slices.IndexFunc(entries, func(e schemas.Entry) bool { return e.Kind == schemas.KindMissed })]
	}
	rig.Eventually(t, func() error { return contains(s.ok("history", "tick", "-n", "0").text, "not served") })
	span := missed()
	s.ok("explain", "tick", span.To.Format(time.RFC3339)).has("missed: ", span.ID)
	s.ok("run", "tick", "--missed", span.ID).has("Run ")
	if after := missed(); !*after.Served {
		t.Errorf("not served after the run: %+v", after)
	}
}
