package client_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

func yearly() schemas.Schedule { return schemas.Schedule{Timing: schemas.Timing{Cron: "@yearly"}} }

func collect[T any](t *testing.T, items iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for item, err := range items {
		rig.Must(t, err)
		all = append(all, item)
	}
	return all
}

func refused(t *testing.T, err error, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestCallsAgainstBelfry(t *testing.T) {
	t.Parallel()
	_, nc := rig.Dev(t)
	c := must(client.New(nc))(t)
	for name, test := range map[string]func(*testing.T, *client.Client){
		"schedule": testSchedule, "runs": testRunsAndHistory, "list": testList, "shared": testShared, "queue": testQueue, "errors": testErrors,
	} {
		t.Run(name, func(t *testing.T) { test(t, c) })
	}
}

func testSchedule(t *testing.T, c *client.Client) {
	ctx, s := t.Context(), yearly()
	s.Payload = json.RawMessage(`{"q":"a<b&c","n":12345678901234567890.10}`)
	put := must(c.Put(ctx, "one", s, client.IfAbsent()))(t)
	if got := must(c.Get(ctx, "one"))(t); got.Revision != put.Revision || string(got.Schedule.Payload) != string(s.Payload) {
		t.Errorf("put %+v, got %+v", put, got)
	}
	preview := must(c.Preview(ctx, schemas.PreviewRequest{Schedule: s, Count: 2}))(t)
	if !slices.EqualFunc(preview.Next, put.Next[:2], time.Time.Equal) {
		t.Errorf("preview %v, view %v", preview.Next, put.Next)
	}
	if why := must(c.Explain(ctx, "one", schemas.ExplainRequest{At: put.Next[1].Format(time.RFC3339)}))(t); why.Outcome != schemas.OutcomeStillAhead {
		t.Errorf("explain: %+v", why)
	}
	if status := must(c.Status(ctx))(t); status.Schedules == 0 {
		t.Errorf("status: %+v", status)
	}
	paused := must(c.Pause(ctx, "one", schemas.PauseRequest{}))(t)
	resumed := must(c.Resume(ctx, "one"))(t)
	if paused.State != schemas.StatePaused || resumed.State != schemas.StateActive {
		t.Errorf("paused to %s, resumed to %s", paused.State, resumed.State)
	}
	_, err := c.Put(ctx, "one", yearly(), client.IfAbsent())
	refused(t, err, schemas.CodeConflict)
	refused(t, c.Delete(ctx, "one", client.IfRevision(put.Revision)), schemas.CodeConflict)
	rig.Must(t, c.Delete(ctx, "one", client.IfRevision(resumed.Revision)))
	_, err = c.Get(ctx, "one")
	refused(t, err, schemas.CodeNotFound)
}

func testRunsAndHistory(t *testing.T, c *client.Client) {
	ctx := t.Context()
	must(c.Put(ctx, "runs", yearly()))(t)
	events := must(c.Watch(ctx, "runs"))(t)
	run := must(c.Run(ctx, "runs", schemas.RunRequest{Payload: json.RawMessage(`"<>"`)}))(t)
	if event := receive(t, events); event.Topic != schemas.TopicLive || event.Name != "runs" || !strings.Contains(string(event.Data), `"<>"`) {
		t.Errorf("event %s of %s: %s", event.Topic, event.Name, event.Data)
	}
	if backfill := must(c.Backfill(ctx, "runs", schemas.BackfillRequest{From: "2020-01-01", To: "2022-01-01"}))(t); backfill.Count != 3 {
		t.Errorf("backfill: %+v", backfill)
	}
	rig.Eventually(t, func() error {
		entries := collect(t, c.History(ctx, "runs", schemas.Page{Limit: 3}))
		if len(entries) != 4 || entries[3].ID != run.ID {
			return fmt.Errorf("history: %+v", entries)
		}
		return nil
	})
}

func testList(t *testing.T, c *client.Client) {
	want := []string{"team.a", "team.b", "team.c", "team.d", "team.e"}
	for _, name := range append([]string{"teammate.a"}, want...) {
		must(c.Put(t.Context(), name, yearly()))(t)
	}
	var got []string
	for _, view := range collect(t, c.List(t.Context(), "team", schemas.ListRequest{Page: schemas.Page{Limit: 2}})) {
		got = append(got, view.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("listed %v", got)
	}
}

func testShared(t *testing.T, c *client.Client) {
	ctx := t.Context()
	must(c.PutCalendar(ctx, "closed", schemas.Calendar{Closed: []string{"12-31"}}))(t)
	must(c.PutTimetable(ctx, "daily", schemas.Timing{Cron: "@daily", Holidays: &schemas.Holidays{Calendars: []string{"closed"}}}))(t)
	calendar, timetable := must(c.GetCalendar(ctx, "closed"))(t), must(c.GetTimetable(ctx, "daily"))(t)
	calendars, timetables := collect(t, c.Calendars(ctx, schemas.Page{})), collect(t, c.Timetables(ctx, schemas.Page{}))
	if calendar.Users != 1 || len(timetable.Next) == 0 || len(calendars) != 1 || len(timetables) != 1 {
		t.Errorf("%+v, %+v, %+v, %+v", calendar, timetable, calendars, timetables)
	}
	refused(t, c.DeleteCalendar(ctx, "closed"), schemas.CodeConflict)
	rig.Must(t, c.DeleteTimetable(ctx, "daily"))
	rig.Must(t, c.DeleteCalendar(ctx, "closed"))
}

func testQueue(t *testing.T, c *client.Client) {
	ctx, q := t.Context(), c.Queue()
	events := must(c.Watch(ctx, "queued"))(t)
	next := func(want schemas.Topic) {
		t.Helper()
		if event := receive(t, events); event.Topic != want {
			t.Fatalf("got %s, want %s: %s", event.Topic, want, event.Data)
		}
	}
	until := func(get func() error, want error) {
		t.Helper()
		rig.Eventually(t, func() error {
			if err := get(); !errors.Is(err, want) {
				return errors.Join(errors.New("not yet applied"), err)
			}
			return nil
		})
	}
	rig.Must(t, errors.Join(q.Put(ctx, "queued", yearly()), q.Pause(ctx, "queued", schemas.PauseRequest{}), q.Run(ctx, "queued", schemas.RunRequest{})))
	next(schemas.TopicLive)
	rig.Must(t, errors.Join(q.Resume(ctx, "queued"), q.Backfill(ctx, "queued", schemas.BackfillRequest{From: "2020-01-01", To: "2020-01-01"})))
	next(schemas.TopicCatchUp)
	rig.Must(t, q.Delete(ctx, "queued", client.IfAbsent()))
	next(schemas.TopicRejected)

	getCalendar := func() error { _, err := c.GetCalendar(ctx, "queued"); return err }
	getTimetable := func() error { _, err := c.GetTimetable(ctx, "queued"); return err }
	rig.Must(t, errors.Join(q.PutCalendar(ctx, "queued", schemas.Calendar{Closed: []string{"12-31"}}), q.PutTimetable(ctx, "queued", yearly().Timing)))
	until(getCalendar, nil)
	until(getTimetable, nil)
	rig.Must(t, errors.Join(q.DeleteCalendar(ctx, "queued"), q.DeleteTimetable(ctx, "queued")))
	until(getCalendar, schemas.CodeNotFound)
	until(getTimetable, schemas.CodeNotFound)
}

func testErrors(t *testing.T, c *client.Client) {
	for _, tc := range []struct {
		name     string
		schedule schemas.Schedule
		code     schemas.Code
		field    string
	}{
		{"a b", yearly(), schemas.CodeInvalid, "name"},
		{"bad", schemas.Schedule{Timing: schemas.Timing{Cron: "61 * * * *"}}, schemas.CodeInvalid, "cron"},
		{"bad", schemas.Schedule{At: "now", Run: &schemas.Run{Timeout: "25h"}}, schemas.CodeInvalid, "run.timeout"},
		{"bad", schemas.Schedule{At: "now", Run: &schemas.Run{MaxRetries: 11}}, schemas.CodeInvalid, "run.max_retries"},
		{"bad", schemas.Schedule{At: "now", Payload: json.RawMessage("{")}, schemas.CodeInvalid, "payload"},
		{"bad", schemas.Schedule{At: "now", Description: strings.Repeat("x", 9<<20)}, schemas.CodeTooLarge, ""},
	} {
		_, err := c.Put(t.Context(), tc.name, tc.schedule)
		if refusal, ok := errors.AsType[*schemas.Error](err); !ok || refusal.Code != tc.code || refusal.Field != tc.field {
			t.Errorf("got %v, want %s of %q", err, tc.code, tc.field)
		}
	}
}

func TestNoServer(t *testing.T) {
	t.Parallel()
	c := must(client.New(rig.Connect(t, rig.NewNATS(t, rig.NATSConfig{}).URL())))(t)
	_, err := c.Status(t.Context())
	refused(t, err, client.ErrNoServer)
	refused(t, c.Queue().Resume(t.Context(), "a"), client.ErrNoServer)
	handler, _ := recorder()
	_, err = c.Subscribe(t.Context(), "g", ">", handler)
	refused(t, err, client.ErrNoServer)
}
