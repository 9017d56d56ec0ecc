package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

const team = `calendars:
  shut: {closed: [12-31]}
timetables:
  office: {every: 7h, wait_first: true, anchor: 2020-01-01T00:00:17Z, holidays: {calendars: [shut]}}
schedules:
  team.doors: {timetable: office}
  team.monthly: {every: 1mo, anchor: 2020-01-15T10:00:00Z}
  team.drift: {every: 100d, wait_first: true}
  team.pay:
    cron: "0 9 L * *"
    holidays: {regions: [NO], shift: Previous}
    payload: {cents: 12345678901234567890, rate: 1.10, tag: <b>}
  team.once: {at: now}
  team.gone: {at: 2020-01-01 09:30, delete_when_finished: true}
`

func views(s shell) []schemas.View { return reply[schemas.ListReply](s, "list").Schedules }

func TestApplyingAgainChangesNothing(t *testing.T) {
	t.Parallel()
	s, _, _ := withServer(t, "BELFRY_TIMEZONE=Europe/Oslo", "BELFRY_MIN_INTERVAL=1m")
	rig.Must(t, os.WriteFile(filepath.Join(s.dir, "team.yaml"), []byte(team), 0o600))
	s.ok("apply", "-f", ".", "--dry-run").has("create schedule team.pay", `+cron: "0 9 L * *"`, "+timezone: Europe/Oslo", "7 to create")
	s.ok("list", "--json").has(`"schedules": []`)
	s.ok("apply", "-f", ".").has("skip schedule team.gone: its time has passed", "7 created, 0 updated, 0 deleted, 1 skipped")
	s.ok("get", "team.pay").has(`{"cents":12345678901234567890,"rate":1.10,"tag":"<b>"}`)

	s.ok("pause", "team.pay")
	rig.Eventually(t, func() error { return contains(s.ok("get", "team.once").text, "finished") })
	before := views(s)
	s.ok("apply", "-f", "team.yaml").has("0 created, 0 updated, 0 deleted, 1 skipped, 7 unchanged")
	if after := views(s); !reflect.DeepEqual(before, after) {
		t.Errorf("before: %+v\nafter: %+v", before, after)
	}

	edited := s.given(strings.Replace(team, "0 9 L", "0 8 L", 1))
	edited.ok("apply", "-f", "-", "--dry-run").has(`-cron: "0 9 L * *" +cron: "0 8 L * *"`, "1 to update")
	edited.ok("apply", "-f", "-", "--json").has(`"updated": 1`, `"name": "team.pay"`)
	s.ok("get", "team.pay").has("State paused", "0 8 L")

	fast := s.given("schedules: {fast: {every: 5s, start_at: 2099-01-01}}")
	fast.ok("apply", "-f", "-").has("create schedule fast: ", "1m")
	fast.ok("apply", "-f", "-").has("1 unchanged")
}

func TestApplyChecksEverythingFirst(t *testing.T) {
	t.Parallel()
	s, _, _ := withServer(t)
	s.given(team+"  bad.one: {every: soon}\n  bad.two: {at: now, delete_when_finished: true}\n").fails("apply", "-f", "-").
		has("nothing was changed", "stdin:15: schedule bad.one: every", "stdin:16: schedule bad.two: at")
	s.ok("export").has("schedules: {}").lacks("calendars")
}

func TestPrune(t *testing.T) {
	t.Parallel()
	s, _, _ := withServer(t)
	s.given(hourlySchedules("a", 5)+"---\n"+hourlySchedules("b", 20)).ok("apply", "-f", "-")
	fewer := s.given(hourlySchedules("a", 2) + "---\n" + hourlySchedules("b", 1))
	fewer.ok("apply", "-f", "-").has("0 deleted, 0 skipped, 3 unchanged")
	fewer.ok("apply", "-f", "-", "--prune", "a.>", "--dry-run").has("delete schedule a.4", "3 to delete")
	fewer.fails("apply", "-f", "-", "--prune", "a.>").has("--yes", "3 definitions")
	fewer.fails("apply", "-f", "-", "--prune", "", "--yes").has("a pattern is")
	s.fails("apply", "-f", "-", "--prune", "a.>", "--yes").has("there is nothing here")
	fewer.ok("apply", "-f", "-", "--prune", "a.>", "--yes").has("3 deleted, 0 skipped, 3 unchanged")
	if left := len(views(s)); left != 22 {
		t.Errorf("%d are left, want 22", left)
	}
}

func TestApplyKeepsAChangeMadeMeanwhile(t *testing.T) {
	t.Parallel()
	s, _, _ := withServer(t)
	s.given(hourlySchedules("a", 2)).ok("apply", "-f", "-")
	rig.Must(t, os.WriteFile(filepath.Join(s.dir, "f.yaml"), []byte("schedules: {a.0: {every: 2h}}"), 0o600))
	asking := s.onTerminal("apply", "-f", "f.yaml", "--prune", "a.>").await("[y/N]")
	s.ok("put", "a.0", "every 3 hours")
	asking.end("yes\n", 1).has("schedule a.0: ", "apply again", "0 deleted")
	s.ok("get", "a.0").has(`"every":"3h"`)
	s.ok("get", "a.1")
}

func TestExportGivesTheSameFutureElsewhere(t *testing.T) {
	t.Parallel()
	source, _, _ := withServer(t, "BELFRY_TIMEZONE=Asia/Tokyo")
	source.given(team).ok("apply", "-f", "-")
	source.ok("pause", "team.pay")
	source.ok("pause", "team.monthly", "--until", "2099-02-01 08:00")
	source.ok("calendar", "put", "unused", "01-02")
	rig.Eventually(t, func() error { return contains(source.ok("get", "team.once").text, "finished") })
	future := func(s shell) (text string) {
		for _, v := range views(s) {
			if v.State != schemas.StateFinished {
				text += fmt.Sprintln(v.Name, v.State, v.Next, v.PausedUntil, v.Anchor, string(v.Schedule.Payload))
			}
		}
		return text
	}
	source.ok("export", "team.doors").has("office:", "shut:").lacks("unused", "team.pay")
	for _, args := range [][]string{{"export"}, {"export", "--json"}} {
		export := source.ok(args...).has("unused").lacks("team.once").text
		source.given(export).ok("apply", "-f", "-").has("0 created, 0 updated")
		target, _, _ := withServer(t)
		target.given(export).ok("apply", "-f", "-").has("7 created")
		if got, want := future(target), future(source); got != want {
			t.Errorf("after %q:\n%s\nwant\n%s", args, got, want)
		}
	}
}
