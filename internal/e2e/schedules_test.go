package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/micro"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

func TestSchedules(t *testing.T) {
	t.Parallel()
	s := dev(t)
	s.also("put, get and delete", putGetDelete)
	s.also("an equal put changes nothing", equalPut)
	s.also("an equal put keeps anchors", equalPutKeepsAnchors)
	s.also("conditional put", conditionalPut)
	s.also("a put keeps the pause", putKeepsPause)
	s.also("list", list)
	s.also("a page shrinks to fit", pageShrinks)
	s.also("preview", preview)
	s.also("the bucket is readable", bucketIsReadable)
	s.also("it is a NATS service", isService)
}

func putGetDelete(s site) {
	const name = "report.daily"
	saved := s.put(name, `{"cron":"30 7 * * 1-5","timezone":"America/New_York","description":"Sales","payload":{"kind":"sales"}}`)
	equal(s.T, "name", saved.Name, name)
	equal(s.T, "state", saved.State, schemas.StateActive)
	equal(s.T, "description", saved.Schedule.Description, "Sales")
	equal(s.T, "attended", saved.Attended, true)
	equal(s.T, "occurrences ahead", len(saved.Next), 5)
	mentions(s.T, saved.Summary, "07:30", "Monday", "America/New_York")
	for _, at := range saved.Next {
		mentions(s.T, stamp(at), "T07:30:00-0")
	}
	got := s.get(name)
	equal(s.T, "revision", got.Revision, saved.Revision)
	equal(s.T, "schedule", s.json(got.Schedule), s.json(saved.Schedule))

	s.delete(schemas.VerbDelete, name)
	for _, verb := range []schemas.Verb{schemas.VerbGet, schemas.VerbDelete, schemas.VerbPause, schemas.VerbResume, schemas.VerbRun} {
		mentions(s.T, s.refused(schemas.CodeNotFound, verb, name, "").Message, name)
	}
}

func equalPut(s site) {
	for i, spellings := range [][]string{
		{`{"every":"90m"}`, `{"every":5400}`, `{"every":"1h30m","timezone":"UTC","catch_up":"latest","enabled":true,"end_at":null}`},
		{`{"cron":"0 9 * * mon","catch_up":"all"}`, `{"cron":" 0  9 * * MON ","catch_up":true}`, `{"cron":"0 9 * * mon","catch_up":" ALL "}`},
		{`{"cron":"@daily","catch_up":"none","payload":{"a":1}}`, `{ "payload": { "a": 1 }, "catch_up": false, "cron": "@daily" }`},
		{
			`{"recurring":{"period":"week","days":["mon"],"times":["09:00"]},"timezone":"Europe/Berlin","holidays":{"regions":["DE-BY"]}}`,
			`{"recurring":{"period":"Week","days":["MON"],"times":["9:00"]},"timezone":"europe/berlin","holidays":{"regions":["de-by"]}}`,
		},
		{`{"at":"2099-03-04T09:00:00"}`, `{"at":"2099-03-04 09:00"}`, `{"at":"2099-03-04T09:00:00Z"}`},
	} {
		name := fmt.Sprint("equal.", i)
		saved := s.view(schemas.VerbPut, name, spellings[0])
		for _, body := range append(spellings, s.json(saved.Schedule)) {
			equal(s.T, "revision after "+body, s.view(schemas.VerbPut, name, body).Revision, saved.Revision)
		}
	}
}

func equalPutKeepsAnchors(s site) {
	const waiting = `{"every":"1h","wait_first":true}`
	before := soon(0)
	saved := s.put("anchor.grid", waiting)
	if first := saved.Next[0].Add(-time.Hour); first.Before(before) || first.After(soon(1)) {
		s.Errorf("the first occurrence is %s, not an hour after the save", saved.Next[0])
	}
	once := s.put("anchor.now", `{"at":"now"}`)
	s.live("anchor.now").first()
	time.Sleep(time.Until(soon(2)))

	equal(s.T, "revision", s.put("anchor.grid", waiting).Revision, saved.Revision)
	edited := s.put("anchor.grid", `{"every":"1h","wait_first":true,"description":"same timing"}`)
	equal(s.T, "first occurrence", stamp(edited.Next[0]), stamp(saved.Next[0]))
	equal(s.T, "revision", s.put("anchor.now", `{"at":"now"}`).Revision, once.Revision)
	s.put("anchor.now", `{"at":"now","payload":1}`)
	equal(s.T, "triggers", len(s.settle("anchor.now", 2)), 1)
}

func conditionalPut(s site) {
	const name, other = "guarded", `{"cron":"0 1 29 2 *"}`
	s.refused(schemas.CodeConflict, schemas.VerbPut, name, rarely, ifRevision(1))
	first := s.view(schemas.VerbPut, name, rarely, ifRevision(0))
	s.refused(schemas.CodeConflict, schemas.VerbPut, name, other, ifRevision(0))
	second := s.view(schemas.VerbPut, name, other, ifRevision(first.Revision))
	if second.Revision <= first.Revision {
		s.Errorf("the revision went from %d to %d", first.Revision, second.Revision)
	}
	s.refused(schemas.CodeConflict, schemas.VerbPut, name, rarely, ifRevision(first.Revision))
	s.refused(schemas.CodeConflict, schemas.VerbDelete, name, "", ifRevision(first.Revision))
	refusal := s.refused(schemas.CodeInvalid, schemas.VerbPut, name, rarely, header{schemas.HeaderRevision, "latest"})
	mentions(s.T, refusal.Message, schemas.HeaderRevision, "latest")
	equal(s.T, "revision", s.get(name).Revision, second.Revision)
}

func putKeepsPause(s site) {
	const name = "dormant"
	saved := s.put(name, `{"cron":"@yearly","enabled":false}`)
	equal(s.T, "state", saved.State, schemas.StatePaused)
	equal(s.T, "enabled in the view", saved.Schedule.Enabled, nil)
	equal(s.T, "state after an edit", s.put(name, rarely).State, schemas.StatePaused)
	equal(s.T, "state once enabled", s.put(name, `{"cron":"@yearly","enabled":true}`).State, schemas.StateActive)
}

// names follows a list's cursors to its end.
func (s site) names(prefix string, req schemas.ListRequest) (names []string, pages int) {
	s.Helper()
	for {
		page := call[schemas.ListReply](s, schemas.VerbList, prefix, s.json(req))
		names = append(names, pluck(page.Schedules, func(v schemas.View) string { return v.Name })...)
		pages++
		if req.Cursor = page.Cursor; page.Cursor == "" {
			return names, pages
		}
	}
}

func list(s site) {
	all := []string{"pg.a.x", "pg.a.y", "pg.b.x", "pg.c", "pg.d.x"}
	for _, i := range []int{3, 0, 4, 2, 1} {
		s.put(all[i], rarely)
	}
	s.put("pgx.a", rarely)
	s.view(schemas.VerbPause, "pg.b.x", "")

	names, pages := s.names("", schemas.ListRequest{Match: "pg.>", Page: schemas.Page{Limit: 2}})
	equalList(s.T, "names", names, all...)
	equal(s.T, "pages", pages, 3)
	names, _ = s.names("", schemas.ListRequest{Match: "pg.*.x"})
	equalList(s.T, "matched", names, "pg.a.x", "pg.b.x", "pg.d.x")
	names, _ = s.names("pg", schemas.ListRequest{State: schemas.StatePaused})
	equalList(s.T, "paused", names, "pg.b.x")
	names, _ = s.names("pg", schemas.ListRequest{})
	equalList(s.T, "under pg", names, all...)
	names, _ = s.names("nobody", schemas.ListRequest{})
	equalList(s.T, "under nobody", names)
}

func pageShrinks(s site) {
	count := int(s.nc.MaxPayload()/60_000) + 2
	for i := range count {
		s.put(fmt.Sprint("large.", i), `{"cron":"0 0 29 2 *","payload":%q}`, strings.Repeat("x", 60_000))
	}
	names, pages := s.names("large", schemas.ListRequest{Page: schemas.Page{Limit: schemas.MaxLimit}})
	equal(s.T, "names", len(names), count)
	equal(s.T, "pages", pages, 2)
}

func preview(s site) {
	const payDay = `{"recurring":{"period":"month","days":[15,"last"],"times":["09:00"]},"timezone":"America/New_York","holidays":{"regions":["US"],"shift":"previous"}}`
	reply := call[schemas.PreviewReply](s, schemas.VerbPreview, "", `{"schedule":`+payDay+`,"after":"2027-01-15T09:00:00-05:00","count":4}`)
	equalList(s.T, "pay days", pluck(reply.Next, stamp),
		"2027-01-29T09:00:00-05:00", "2027-02-12T09:00:00-05:00", "2027-02-26T09:00:00-05:00", "2027-03-15T09:00:00-04:00")
	reply = call[schemas.PreviewReply](s, schemas.VerbPreview, "", `{"schedule":{"cron":"0 0 13 * fri"}}`)
	equal(s.T, "occurrences", len(reply.Next), schemas.DefaultPreview)
	mentions(s.T, reply.Summary, " or ")
}

func bucketIsReadable(s site) {
	s.put("kept", rarely)
	saved := s.put("kept", `{"cron":"0 6 29 2 *"}`)
	bucket, err := s.js.KeyValue(background, s.ns.Bucket())
	s.must(err)
	revisions, err := bucket.History(background, "kept")
	s.must(err)
	if len(revisions) != 2 {
		s.Fatalf("want 2 revisions, got %d", len(revisions))
	}
	equal(s.T, "revision", revisions[1].Revision(), saved.Revision)
	equal(s.T, "JSON", json.Valid(revisions[1].Value()), true)
	mentions(s.T, string(revisions[1].Value()), `"0 6 29 2 *"`)
}

func isService(s site) {
	reply, err := s.nc.Request("$SRV.INFO.belfry", nil, rig.Patience)
	s.must(err)
	var info micro.Info
	s.must(json.Unmarshal(reply.Data, &info))
	mentions(s.T, s.json(info.Endpoints), "belfry.api.put.", "belfry.api.status")

	status := s.status()
	equal(s.T, "namespace", status.Namespace, s.ns)
	equal(s.T, "replicas", len(status.Replicas), 1)
}
