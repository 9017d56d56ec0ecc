package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/belfry/belfry/schemas"
)

func TestVerbs(t *testing.T) {
	t.Parallel()
	s := dev(t)
	s.also("run", manualRun)
	s.also("backfill", backfill)
	s.also("history", history)
	s.also("explain", explain)
	s.also("a tracked run", trackedRun)
	s.also("a run straight after a result", runAfterResult)
	s.also("pause with cancel", pauseCancels)
}

func (s site) explain(name string, at time.Time) schemas.ExplainReply {
	s.Helper()
	reply := call[schemas.ExplainReply](s, schemas.VerbExplain, name, s.json(schemas.ExplainRequest{At: stamp(at)}))
	if reply.Why == "" {
		s.Errorf("%s at %s is %s, without a why", name, at, reply.Outcome)
	}
	return reply
}

func (s site) history(name string, page schemas.Page) (entries []schemas.Entry) {
	s.Helper()
	for {
		reply := call[schemas.HistoryReply](s, schemas.VerbHistory, name, s.json(page))
		if page.Limit > 0 && len(reply.Entries) > page.Limit {
			s.Errorf("asked for %d entries, got %d", page.Limit, len(reply.Entries))
		}
		entries = append(entries, reply.Entries...)
		if page.Cursor = reply.Cursor; reply.Cursor == "" {
			return entries
		}
	}
}

func (s site) report(trigger schemas.Trigger, status schemas.RunStatus) {
	s.Helper()
	body := s.json(schemas.Result{ID: trigger.ID, Attempt: trigger.Attempt, Status: status})
	validate(s.T, "result", []byte(body))
	s.publish(trigger.ReportTo, body)
}

func manualRun(s site) {
	const name = "manual"
	saved := s.put(name, `{"cron":"0 0 29 2 *","payload":"own"}`)
	s.view(schemas.VerbPause, name, "")
	before := soon(0)
	ids := []string{s.run(name, ""), s.run(name, `{"payload":{"n":1.50}}`)}
	triggers := s.live(name).atLeast(2)
	equalList(s.T, "ids", pluck(triggers, func(t schemas.Trigger) string { return t.ID }), ids...)
	equalList(s.T, "payloads", pluck(triggers, func(t schemas.Trigger) string { return string(t.Payload) }), `"own"`, `{"n":1.50}`)
	equal(s.T, "source", triggers[0].Source, schemas.SourceManual)
	if asked := triggers[0].ScheduledFor; ids[0] == ids[1] || asked.Before(before) || asked.After(time.Now()) {
		s.Errorf("asked at %s, got %s", before, s.json(triggers))
	}
	equal(s.T, "state", s.get(name).State, schemas.StatePaused)
	equalList(s.T, "next", pluck(s.view(schemas.VerbResume, name, "").Next, stamp), pluck(saved.Next, stamp)...)
	s.refused(schemas.CodeNotFound, schemas.VerbRun, name, `{"missed":"no-such-record"}`)
}

func backfill(s site) {
	const name, span = "ledger", `{"from":"2024-03-08T02:30:00","to":"2024-03-12T02:30:00"}`
	s.put(name, `{"cron":"30 2 * 3 *","timezone":"America/New_York","payload":7}`)
	for range 2 {
		equal(s.T, "count", call[schemas.BackfillReply](s, schemas.VerbBackfill, name, span).Count, 4)
	}
	triggers := s.catchUps(name).atLeast(8)
	// The clock change removes 02:30 on the 10th.
	days := []string{"2024-03-08T02:30:00-05:00", "2024-03-09T02:30:00-05:00", "2024-03-11T02:30:00-04:00", "2024-03-12T02:30:00-04:00"}
	equalList(s.T, "occurrences", pluck(triggers, scheduledFor), slices.Concat(days, days)...)
	ids := map[string]bool{}
	for _, trigger := range triggers {
		ids[trigger.ID] = true
		equal(s.T, "trigger", fmt.Sprint(trigger.Source, " ", trigger.CatchUp, " ", string(trigger.Payload)), "backfill true 7")
	}
	equal(s.T, "distinct ids", len(ids), 8)
}

func history(s site) {
	const name = "storied"
	s.put(name, rarely)
	s.put(name+".child", `{"at":"now"}`)
	var ids []string
	for range 5 {
		ids = append(ids, s.run(name, ""))
	}
	s.queue(schemas.VerbPut, name, `{"cron":"never"}`)
	ids = append(ids, s.rejected(name).first().ID)
	slices.Reverse(ids)
	entries := s.history(name, schemas.Page{Limit: 2})
	equalList(s.T, "ids", pluck(entries, func(e schemas.Entry) string { return e.ID }), ids...)
	equalList(s.T, "kinds", slices.Compact(pluck(entries, func(e schemas.Entry) schemas.Kind { return e.Kind })), schemas.KindRejected, schemas.KindTrigger)
}

func explain(s site) {
	s.put("why.tick", everySecond)
	equal(s.T, "outcome", s.explain("why.tick", s.live("why.tick").first().ScheduledFor).Outcome, schemas.OutcomeFired)

	s.put("why.daily", `{"cron":"30 2 * * *","timezone":"America/New_York","holidays":{"regions":["US"]},"windows":{"sat":[]}}`)
	for at, want := range map[string]schemas.Outcome{
		"2040-03-12 02:30": schemas.OutcomeStillAhead,
		"2040-03-12 02:31": schemas.OutcomeNotOccurrence,
		"2040-03-11 02:30": schemas.OutcomeClockChange,
		"2040-03-10 02:30": schemas.OutcomeOutsideWindow,
		"2040-07-04 02:30": schemas.OutcomeHoliday,
	} {
		reply := call[schemas.ExplainReply](s, schemas.VerbExplain, "why.daily", s.json(schemas.ExplainRequest{At: at}))
		equal(s.T, at+" ("+reply.Why+")", reply.Outcome, want)
	}
}

func trackedRun(s site) {
	const name = "tracked.overlap"
	s.put(name, `{"every":"1s","run":{}}`)
	open := s.live(name).first()
	equal(s.T, "attempt", open.Attempt, 1)
	equal(s.T, "report_to", open.ReportTo, s.ns.Subject(schemas.TopicResult, name))
	skipped := s.skipped(name).first()
	equal(s.T, "reason", skipped.Reason, schemas.ReasonOverlap)
	equal(s.T, "outcome", s.explain(name, skipped.ScheduledFor).Outcome, schemas.OutcomeSkipped)
	s.refused(schemas.CodeConflict, schemas.VerbRun, name, "")
	s.report(open, schemas.RunFailed)
	s.live(name).atLeast(2)
	view := s.awaitView(name, "to count the failure", func(v schemas.View) bool { return v.Failures == 1 })
	equal(s.T, "last_result", s.json(view.LastResult), `"failed"`)
	s.history(name, schemas.Page{})
}

func runAfterResult(s site) {
	const name = "tracked.again"
	s.put(name, `{"cron":"0 0 29 2 *","run":{}}`)
	results := s.ns.Subject(schemas.TopicResult, name)
	for range 3 {
		id := s.run(name, "")
		for range 3000 { // so that the owner is behind with its reading
			s.must(s.js.Conn().Publish(results, []byte(s.json(schemas.Result{ID: id, Attempt: 2, Status: schemas.RunFailed}))))
		}
		s.report(schemas.Trigger{ID: id, Attempt: 1, ReportTo: results}, schemas.RunOK)
	}
}

func pauseCancels(s site) {
	const name = "tracked.cancelled"
	s.put(name, `{"cron":"0 0 29 2 *","run":{}}`)
	id := s.run(name, "")
	s.view(schemas.VerbPause, name, `{"cancel":true}`)
	cancel := s.cancels(name).first()
	equal(s.T, "id", cancel.ID, id)
	equal(s.T, "reason", cancel.Reason, schemas.ReasonPaused)
}
