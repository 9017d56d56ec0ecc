package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/belfry/belfry/schemas"
)

func TestDevSurvivesAKill(t *testing.T) {
	t.Parallel()
	s := dev(t, "BELFRY_GRACE=2s")
	mentions(t, s.belfry.Logs(), "belfry.api.put.")
	s.put("tick.all", `{"every":"1s","catch_up":"all"}`)
	s.put("tick.none", `{"every":"1s","catch_up":"none"}`)
	s.put("done", `{"at":"now"}`)
	done := s.live("done").first()
	s.live("tick.none").first()
	s.live("tick.all").first()
	awaitLog(t, s.belfry, "tick.all", 1)
	due := s.putAhead("hourly", func(due time.Time) string { return fmt.Sprintf(`{"every":"1h","start_at":%q}`, stamp(due)) })

	s.belfry.Kill()
	time.Sleep(time.Until(due) + 3*time.Second)
	s.restart()

	span := s.missed("hourly").first()
	equal(t, "span", fmt.Sprintln(span.Status, stamp(span.From), stamp(span.To), span.Count, span.CatchUps, span.Reason),
		fmt.Sprintln("missed", stamp(due), stamp(due), 1, 1, ""))
	catchUp := s.catchUps("hourly").first()
	equal(t, "catch-up", fmt.Sprintln(catchUp.Source, catchUp.CatchUp, scheduledFor(catchUp)), fmt.Sprintln("cron", true, stamp(due)))
	equal(t, "outcome", s.explain("hourly", due).Outcome, schemas.OutcomeCaughtUp)

	span = s.missed("tick.all").first()
	equal(t, "catch-ups planned", int64(span.CatchUps), span.Count)
	equal(t, "first catch-up", scheduledFor(s.catchUps("tick.all").atLeast(span.CatchUps)[0]), stamp(span.From))
	s.keepsPromise("tick.all")
	s.keepsPromise("tick.none")

	view := s.get("done")
	equal(t, "state", view.State, schemas.StateFinished)
	equal(t, "last_fired_at", s.json(view.LastFiredAt), s.json(done.FiredAt))
	s.live("done").has(1)

	runForMissed(s, "tick.none")
}

// runForMissed serves by hand the first span of a schedule that has no catch-ups.
func runForMissed(s site, name string) {
	span := s.missed(name).first()
	equal(s.T, "reason", span.Reason, schemas.ReasonPolicy)
	equal(s.T, "outcome", s.explain(name, span.To).Outcome, schemas.OutcomeMissed)
	served := func() string {
		for _, entry := range s.history(name, schemas.Page{}) {
			if entry.ID == span.ID {
				return s.json(entry.Served)
			}
		}
		return "absent"
	}
	equal(s.T, "served", served(), "false")

	request := s.json(schemas.RunRequest{Missed: span.ID})
	s.refused(schemas.CodeNotFound, schemas.VerbRun, "hourly", request)
	ids := map[string]bool{s.run(name, request): true, s.run(name, request): true}
	equal(s.T, "distinct ids", len(ids), 2)
	for _, trigger := range append(s.settle(name, 0), s.catchUps(name).all()...) {
		if ids[trigger.ID] {
			delete(ids, trigger.ID)
			equal(s.T, "run", fmt.Sprintln(trigger.Source, scheduledFor(trigger)), fmt.Sprintln("manual", stamp(span.To)))
		}
	}
	equal(s.T, "runs not sent", len(ids), 0)
	equal(s.T, "served", served(), "true")
}

func TestBackfillSurvivesAKill(t *testing.T) {
	t.Parallel()
	s := dev(t, "BELFRY_CATCHUP_RATE=10")
	s.put("ledger", `{"cron":"* 0 29 2 *"}`)
	equal(t, "count", call[schemas.BackfillReply](s, schemas.VerbBackfill, "ledger", `{"from":"2024-02-29","to":"2024-02-29"}`).Count, 60)
	s.catchUps("ledger").first()
	s.belfry.Kill()
	s.restart()
	s.awaitView("ledger", "to have no backlog", func(v schemas.View) bool { return v.Backlog == 0 })
	triggers := s.catchUps("ledger").atLeast(60)
	for i, trigger := range triggers {
		equal(t, "occurrence", scheduledFor(trigger), fmt.Sprintf("2024-02-29T00:%02d:00Z", i))
	}
	if took := triggers[59].FiredAt.Sub(triggers[0].FiredAt.Time); took < 3*time.Second {
		t.Errorf("60 triggers at 10 a second took only %s", took)
	}
}
