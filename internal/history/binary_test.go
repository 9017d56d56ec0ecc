package history_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/internal/history"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

// user calls a running Belfry.
type user struct {
	*testing.T
	b  *rig.Belfry
	nc *nats.Conn
}

func (u user) try(verb schemas.Verb, name, body string, reply any) error {
	m, err := u.nc.Request(u.b.Namespace.API(verb, name), []byte(body), 10*time.Second)
	if err != nil {
		return err
	}
	var refusal schemas.ErrorReply
	if json.Unmarshal(m.Data, &refusal) == nil && refusal.Error != nil {
		return refusal.Error
	}
	return json.Unmarshal(m.Data, reply)
}

func (u user) do(verb schemas.Verb, name, body string) {
	u.Helper()
	rig.Must(u, u.try(verb, name, body, &struct{}{}))
}

// history reads every page.
func (u user) history(name string, limit int) (entries []schemas.Entry) {
	u.Helper()
	for page := (schemas.HistoryReply{}); ; {
		body := fmt.Sprintf(`{"limit":%d,"cursor":%q}`, limit, page.Cursor)
		page = schemas.HistoryReply{}
		rig.Must(u, u.try(schemas.VerbHistory, name, body, &page))
		if entries = append(entries, page.Entries...); page.Cursor == "" {
			return entries
		}
	}
}

// await returns the oldest entry that is wanted, once there is one.
func (u user) await(name string, wanted func(schemas.Entry) bool) (found schemas.Entry) {
	u.Helper()
	rig.Eventually(u, func() error {
		for _, found = range slices.Backward(u.history(name, 3)) {
			if wanted(found) {
				return nil
			}
		}
		return errors.New("no such entry in the history of " + name)
	})
	return found
}

func kind(k schemas.Kind) func(schemas.Entry) bool {
	return func(e schemas.Entry) bool { return e.Kind == k }
}

// expect waits for an explanation. at is a time or its text.
func (u user) expect(name string, at any, outcome schemas.Outcome, words string) (reply schemas.ExplainReply) {
	u.Helper()
	if t, ok := at.(time.Time); ok {
		at = t.Format(time.RFC3339Nano)
	}
	rig.Eventually(u, func() error {
		reply = schemas.ExplainReply{}
		if err := u.try(schemas.VerbExplain, name, fmt.Sprintf(`{"at":%q}`, at), &reply); err != nil {
			return err
		}
		if reply.Outcome != outcome || !strings.Contains(reply.Why, words) {
			return fmt.Errorf("%s at %s: got %s: %s; want %s: %s", name, at, reply.Outcome, reply.Why, outcome, words)
		}
		return nil
	})
	u.Log(reply.Why)
	return reply
}

// obey runs the command that an explanation gives.
func (u user) obey(reply schemas.ExplainReply) {
	u.Helper()
	command := exec.CommandContext(u.Context(), rig.Binary(u), strings.Fields(strings.Split(reply.Why, "`")[1])[1:]...)
	command.Env = append(rig.Environ(), "BELFRY_NATS_URL="+u.b.NATSURL, "BELFRY_NAMESPACE="+string(u.b.Namespace))
	if out, err := command.CombinedOutput(); err != nil {
		u.Fatalf("%v: %v: %s", command.Args, err, out)
	}
}

func (u user) report(name string, trigger schemas.Entry, status schemas.RunStatus) {
	body, _ := json.Marshal(schemas.Result{ID: trigger.ID, Attempt: trigger.Attempt, Status: status})
	rig.Must(u, u.nc.Publish(u.b.Namespace.Subject(schemas.TopicResult, name), body))
}

func TestRunning(t *testing.T) {
	t.Parallel()
	b, nc := rig.Dev(t)
	for name, test := range map[string]func(user, string){
		"refusals": refusals, "retries": retries, "queue": queue, "pause": pause, "passed": passed, "rules": rules, "timetable": timetable,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(user{t, b, nc}, name)
		})
	}
}

func refusals(u user, name string) {
	refused := func(verb schemas.Verb, body string, code schemas.Code, field string) {
		u.Helper()
		if err, _ := errors.AsType[*schemas.Error](u.try(verb, name, body, &struct{}{})); err == nil || err.Code != code || err.Field != field {
			u.Errorf("%s %s: got %+v, want %s of %s", verb, body, err, code, field)
		}
	}
	refused(schemas.VerbHistory, "", schemas.CodeNotFound, "name")
	refused(schemas.VerbExplain, `{"at":"2027-01-01"}`, schemas.CodeNotFound, "name")
	u.do(schemas.VerbPut, name, `{"cron":"@yearly"}`)
	refused(schemas.VerbHistory, `{"cursor":"next"}`, schemas.CodeInvalid, "cursor")
	refused(schemas.VerbHistory, `{"limit":1001}`, schemas.CodeInvalid, "limit")
	refused(schemas.VerbExplain, ``, schemas.CodeInvalid, "at")
	refused(schemas.VerbExplain, `{"at":"03/04/2027"}`, schemas.CodeInvalid, "at")

	rig.Must(u, u.nc.Publish(u.b.Namespace.Subject(schemas.TopicLive, name), []byte("junk")))
	rig.Must(u, u.nc.Publish(u.b.Namespace.Change(schemas.VerbPut, name), []byte(`{"cron":"61 * * * *"}`)))
	if e := u.await(name, kind(schemas.KindRejected)); !strings.Contains(e.Error, "61") || len(u.history(name, 1)) != 1 {
		u.Errorf("got %+v, want only the refusal", u.history(name, 1))
	}
}

func retries(u user, name string) {
	u.do(schemas.VerbPut, name, `{"at":"now","run":{"timeout":"1s","max_retries":1,"retry_backoff":"1s"}}`)
	first := u.await(name, kind(schemas.KindTrigger))
	u.await(name, func(e schemas.Entry) bool { return e.Attempt == 2 })
	reply := u.expect(name, first.ScheduledFor, schemas.OutcomeFired, "Attempt 2 timed out.")
	if got := history.Kinds(reply.Entries); got != "trigger cancel trigger cancel" {
		u.Errorf("got %s", got)
	}
}

func queue(u user, name string) {
	u.do(schemas.VerbPut, name, `{"every":"1s","run":{"overlap":"queue"}}`)
	first := u.await(name, kind(schemas.KindTrigger))
	second, third := first.ScheduledFor.Add(time.Second), first.ScheduledFor.Add(2*time.Second)
	u.expect(name, first.ScheduledFor, schemas.OutcomeFired, "no result yet")
	u.expect(name, third, schemas.OutcomeStillAhead, "overlap queue")
	u.report(name, first, schemas.RunOK)
	u.expect(name, first.ScheduledFor, schemas.OutcomeFired, "Attempt 1 succeeded")
	u.expect(name, second, schemas.OutcomeFired, "after waiting in the overlap queue")
	u.do(schemas.VerbPause, name, `{"cancel":true}`)
	u.expect(name, second, schemas.OutcomeFired, "was cancelled")
	u.expect(name, third, schemas.OutcomeSkipped, "(paused)")
	if got := history.Kinds(u.history(name, 2)); !strings.HasSuffix(got, "skipped trigger result trigger") {
		u.Errorf("got %s", got)
	}
}

func pause(u user, name string) {
	u.do(schemas.VerbPut, name, `{"every":"1s","enabled":false}`)
	during := time.Now().Add(time.Second)
	u.expect(name, during.Add(time.Hour), schemas.OutcomePaused, "belfry resume pause")
	reply := u.expect(name, during, schemas.OutcomePaused, "was paused")
	u.obey(reply)
	u.expect(name, during, schemas.OutcomePaused, "A backfill asked for")
	u.do(schemas.VerbResume, name, "")
	u.expect(name, during, schemas.OutcomeCaughtUp, "by a backfill")
	u.expect(name, during.Add(-time.Hour), schemas.OutcomeNotOccurrence, "before the schedule was created")
	u.expect(name, during.Add(time.Hour), schemas.OutcomeStillAhead, "is due at")
}

func passed(u user, name string) {
	u.do(schemas.VerbPut, name, `{"at":"2020-05-01 09:00","timezone":"Asia/Tokyo"}`)
	u.expect(name, "2020-05-01 09:00", schemas.OutcomeFired, "had passed when it was saved")
	u.do(schemas.VerbDelete, name, "")
	u.expect(name, "2020-05-01 10:00", schemas.OutcomeUnknown, "deleted")
	u.expect(name, "2020-05-01 09:00", schemas.OutcomeFired, "2020-05-01T09:00:00+09:00")
	if got := history.Kinds(u.history(name, 5)); got != "trigger" {
		u.Errorf("got %s after the deletion", got)
	}
}

func rules(u user, name string) {
	u.do(schemas.VerbPut, name, `{"cron":"30 2 * * *","timezone":"America/New_York","jitter":"10m"}`)
	u.expect(name, "2090-03-12 02:30", schemas.OutcomeClockChange, "")
	u.expect(name, "2090-03-13 02:30", schemas.OutcomeStillAhead, "by jitter")
	u.do(schemas.VerbPut, name, `{"cron":"0 9 25 * *","holidays":{"regions":["US"],"shift":"next"}}`)
	u.expect(name, "2090-12-25 09:00", schemas.OutcomeHoliday, "moved to")
	u.expect(name, "2090-12-26 09:00", schemas.OutcomeStillAhead, "from 2090-12-25T09:00:00Z")
}

func timetable(u user, name string) {
	u.do(schemas.VerbTimetablePut, name, `{"cron":"0 0 29 2 *"}`)
	u.do(schemas.VerbPut, name, `{"timetable":"timetable"}`)
	before := time.Now().Add(time.Second)
	time.Sleep(time.Until(before))
	u.do(schemas.VerbTimetablePut, name, `{"every":"1s"}`)
	u.expect(name, u.await(name, kind(schemas.KindTrigger)).ScheduledFor, schemas.OutcomeFired, "fired at")
	u.expect(name, before, schemas.OutcomeNotOccurrence, "since been changed")
	for i := range 64 {
		u.do(schemas.VerbTimetablePut, name, fmt.Sprintf(`{"every":"%dh"}`, i+1))
	}
	u.expect(name, before, schemas.OutcomeUnknown, "timetable or calendar")
}

func TestOutage(t *testing.T) {
	t.Parallel()
	b, nc := rig.Dev(t, "BELFRY_GRACE=1s")
	u := user{t, b, nc}
	for _, policy := range []string{"none", "all"} {
		u.do(schemas.VerbPut, policy, `{"every":"1s","catch_up":"`+policy+`"}`)
		u.await(policy, kind(schemas.KindTrigger))
	}
	b.Kill()
	time.Sleep(3 * time.Second) // the outage
	rig.Must(t, b.Start())
	rig.Must(t, b.WaitAttended())
	u.nc = rig.Connect(t, b.NATSURL)
	served := func(e schemas.Entry) bool { return e.Served != nil && *e.Served }

	span := u.await("all", served)
	if got := history.Kinds(u.expect("all", span.From, schemas.OutcomeCaughtUp, "as a catch-up").Entries); got != "missed trigger" {
		t.Errorf("got %s", got)
	}
	span = u.await("none", kind(schemas.KindMissed))
	u.obey(u.expect("none", span.From, schemas.OutcomeMissed, "belfry backfill none"))
	u.expect("none", span.From, schemas.OutcomeCaughtUp, "by a backfill")
	if served(u.await("none", kind(schemas.KindMissed))) {
		t.Error("served, though only the span's first occurrence was sent")
	}
	u.obey(u.expect("none", span.To, schemas.OutcomeMissed, "belfry run none --missed "+span.ID))
	u.expect("none", span.To, schemas.OutcomeCaughtUp, "by a manual run")
	u.await("none", served)
}
