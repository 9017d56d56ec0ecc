package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

// job is a tracked schedule of a real Belfry, whose attempts the test ends.
type job struct {
	t       *testing.T
	c       *client.Client
	name    string
	started chan schemas.Trigger
	outcome chan error
	stopped chan error
}

func newJob(t *testing.T, c *client.Client, run schemas.Run) *job {
	group := t.Name()[strings.LastIndex(t.Name(), "/")+1:]
	j := &job{t, c, "job." + group, make(chan schemas.Trigger, 10), make(chan error), make(chan error, 10)}
	s := yearly()
	s.Run = &run
	must(c.Put(t.Context(), j.name, s))(t)
	memberOf(t, c, group, j.name, func(ctx context.Context, trigger schemas.Trigger) error {
		j.started <- trigger
		select {
		case err := <-j.outcome:
			return err
		case <-ctx.Done():
			j.stopped <- context.Cause(ctx)
			return ctx.Err()
		}
	}, client.WithConcurrency(2))
	return j
}

func (j *job) run() string { return must(j.c.Run(j.t.Context(), j.name, schemas.RunRequest{}))(j.t).ID }

func (j *job) starts(id string, attempt int) {
	j.t.Helper()
	if got := receive(j.t, j.started); got.ID != id || got.Attempt != attempt {
		j.t.Fatalf("attempt %d of %s started, want %d of %s", got.Attempt, got.ID, attempt, id)
	}
}

func (j *job) cancelled(want schemas.Reason) {
	j.t.Helper()
	cause := receive(j.t, j.stopped)
	if cancel, ok := errors.AsType[*client.CancelError](cause); !ok || cancel.Reason != want {
		j.t.Errorf("stopped by %v, want %s", cause, want)
	}
}

// ends waits until no run is open, and checks what the view then says.
func (j *job) ends(status schemas.RunStatus, failures int, lastError string) {
	j.t.Helper()
	var view schemas.View
	rig.Eventually(j.t, func() error {
		if view = must(j.c.Get(j.t.Context(), j.name))(j.t); view.OpenRuns+view.QueuedRuns > 0 || view.LastResult == nil {
			return errors.New("a run is open")
		}
		return nil
	})
	if *view.LastResult != status || view.Failures != failures || lastError != "" && (view.LastError == nil || *view.LastError != lastError) {
		j.t.Errorf("view: %s", must(json.Marshal(view))(j.t))
	}
}

func TestTrackedRunsAgainstBelfry(t *testing.T) {
	t.Parallel()
	_, nc := rig.Dev(t)
	c := must(client.New(nc))(t)
	for name, tc := range map[string]struct {
		run  schemas.Run
		test func(*job)
	}{
		"skip": {schemas.Run{}, func(j *job) {
			j.starts(j.run(), 1)
			_, err := c.Run(j.t.Context(), j.name, schemas.RunRequest{})
			refused(j.t, err, schemas.CodeConflict)
			j.outcome <- client.ErrSkip
			j.ends(schemas.RunSkipped, 0, "")
		}},
		"queue": {schemas.Run{Overlap: schemas.OverlapQueue}, func(j *job) {
			for _, id := range []string{j.run(), j.run(), j.run()} {
				j.starts(id, 1)
				j.outcome <- nil
			}
			j.ends(schemas.RunOK, 0, "")
		}},
		"kill_and_run": {schemas.Run{Overlap: schemas.OverlapKillAndRun}, func(j *job) {
			j.starts(j.run(), 1)
			j.starts(j.run(), 1)
			j.cancelled(schemas.ReasonReplaced)
			j.outcome <- nil
			j.ends(schemas.RunOK, 0, "")
		}},
		"allow": {schemas.Run{Overlap: schemas.OverlapAllow}, func(j *job) {
			j.starts(j.run(), 1)
			j.starts(j.run(), 1)
			j.outcome <- errors.New("no")
			j.outcome <- errors.New("no")
			j.ends(schemas.RunFailed, 2, "no")
		}},
		"retries": {schemas.Run{MaxRetries: 1, RetryBackoff: "1s"}, func(j *job) {
			id := j.run()
			for attempt := 1; attempt <= 2; attempt++ {
				j.starts(id, attempt)
				j.outcome <- fmt.Errorf("try %d", attempt)
			}
			j.ends(schemas.RunFailed, 1, "try 2")
		}},
		"timeout": {schemas.Run{Timeout: "2s"}, func(j *job) {
			cancels := must(c.Watch(j.t.Context(), j.name, schemas.TopicCancel))(j.t)
			j.run()
			if cancel := receive(j.t, cancels); !strings.Contains(string(cancel.Data), `"reason":"timeout"`) {
				j.t.Errorf("cancel: %s", cancel.Data)
			}
			j.ends(schemas.RunFailed, 1, "")
		}},
		"pause": {schemas.Run{MaxRetries: 3}, func(j *job) {
			j.starts(j.run(), 1)
			must(c.Pause(j.t.Context(), j.name, schemas.PauseRequest{Cancel: true}))(j.t)
			j.cancelled(schemas.ReasonPaused)
			j.ends(schemas.RunCancelled, 0, "")
		}},
		"bad_results": {schemas.Run{}, func(j *job) { testBadResults(j, nc) }},
	} {
		t.Run(name, func(t *testing.T) { tc.test(newJob(t, c, tc.run)) })
	}
}

func testBadResults(j *job, nc *nats.Conn) {
	id := j.run()
	j.starts(id, 1)
	report := func(name, body string) {
		must(nc.Request(ns.Subject(schemas.TopicResult, name), []byte(body), rig.Patience))(j.t)
	}
	report("job.another", fmt.Sprintf(`{"id":%q,"attempt":1,"status":"ok"}`, id))
	report(j.name, "")
	report(j.name, `{"id":`)
	report(j.name, `{"id":"unknown","attempt":1,"status":"ok"}`)
	report(j.name, fmt.Sprintf(`{"id":%q,"attempt":1,"status":"fine"}`, id))
	report(j.name, fmt.Sprintf(`{"id":%q,"attempt":7,"status":"failed"}`, id))
	report(j.name, fmt.Sprintf(`{"id":%q,"attempt":1,"status":"ok","error":%q}`, id, strings.Repeat("x", schemas.MaxResultBytes)))
	j.outcome <- errors.New("the real result")
	j.ends(schemas.RunFailed, 1, "the real result")
}
