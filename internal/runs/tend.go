package runs

import (
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/schemas"
)

// Tend carries out a pause that cancels, declares time-outs, sends retries and
// starts queued triggers. heard is the instant up to which every result has
// been read. No later deadline counts as passed, and no later retry as due,
// since an ok may have come just before.
func Tend(t *progress.Turn, heard int64) {
	if t.Def.CancelledAt > t.Extra().Stopped {
		stop(t)
	}
	if t.More == nil {
		return
	}
	for _, run := range slices.Clone(t.More.Runs) {
		switch {
		case run.Until > min(t.Now, heard):
		case !run.Waiting:
			t.Cancel(run, schemas.ReasonTimeout, retryAt(t, run))
		case mayRetry(t, run):
			t.Fire(t.Def, run.Order, progress.Attempt{Number: run.Attempt + 1, Max: run.MaxAttempts, Timeout: t.Def.Options.Run.Timeout})
		default: // an edit took the retry away
			t.Note(run.ID, progress.Note{Op: progress.OpResult, Attempt: run.Attempt, Status: schemas.RunFailed, Error: t.More.LastError})
		}
	}
	for o, ok := nextQueued(t); ok; o, ok = nextQueued(t) {
		Start(t, t.Def, o)
	}
}

func stop(t *progress.Turn) {
	for len(t.Extra().Queue) > 0 {
		t.Skip(t.Def, t.More.Queue[0], schemas.ReasonPaused)
	}
	for len(t.Extra().Runs) > 0 {
		t.Cancel(t.More.Runs[0], schemas.ReasonPaused, 0)
	}
	t.Note(progress.ID{Created: t.Def.Created, Origin: progress.FromManual, Tag: t.Def.CancelledAt}, progress.Note{Op: progress.OpStopped})
}

// Wake returns when Tend next has something to do: what waits for results to
// be read, which is time-outs and retries, and the rest. Either may be catalog.Never.
func Wake(t *progress.Turn) (other, deadline int64) {
	other, deadline = catalog.Never, catalog.Never
	if _, ready := nextQueued(t); ready || t.Def.CancelledAt > t.Extra().Stopped {
		other = t.Now
	} else if len(t.Extra().Queue) > 0 && t.Def.Paused(t.Now) {
		other = t.Def.PausedUntil
	}
	for _, run := range t.Extra().Runs {
		deadline = min(deadline, run.Until)
	}
	return other, deadline
}

// lenientText lets an error text hold bytes that are not UTF-8, as a program's output may.
var lenientText = jsontext.AllowInvalidUTF8(true)

// Report is a well-formed result.
type Report struct {
	Name   string
	ID     progress.ID
	Result schemas.Result
}

// Decode reads a result that was published for the named schedule. It reports
// false if it is malformed, oversized, or another schedule's.
func Decode(name string, body []byte) (r Report, ok bool) {
	if len(body) > schemas.MaxResultBytes || jsonv2.Unmarshal(body, &r.Result, lenientText) != nil {
		return r, false
	}
	if text := r.Result.Error; len(text) > schemas.MaxErrorBytes {
		r.Result.Error = strings.Clone(strings.ToValidUTF8(text[:schemas.MaxErrorBytes], ""))
	}
	r.Name = name
	r.ID, ok = progress.ParseID(name, r.Result.ID)
	return r, ok && slices.Contains([]schemas.RunStatus{schemas.RunOK, schemas.RunFailed, schemas.RunSkipped}, r.Result.Status)
}

// Accept applies a result. An ok for any attempt so far closes the run; any
// other counts only for the attempt in progress. So reading a result twice
// changes nothing.
func Accept(t *progress.Turn, r Report) {
	run, result := t.Run(r.ID), r.Result
	if run == nil || result.Attempt < 1 || result.Attempt > run.Attempt {
		return
	}
	if result.Status != schemas.RunOK && (result.Attempt != run.Attempt || run.Waiting) {
		return
	}
	note := progress.Note{Op: progress.OpResult, Attempt: result.Attempt, Status: result.Status, Error: result.Error}
	if result.Status == schemas.RunFailed {
		note.RetryAt = t.Stamp(retryAt(t, run))
	}
	t.Note(run.ID, note)
}

func mayRetry(t *progress.Turn, run *progress.Run) bool {
	settings := t.Def.Options.Run
	return settings != nil && run.Attempt < run.MaxAttempts && run.Attempt <= settings.MaxRetries
}

// retryAt returns when a run that fails now is tried again, or 0.
func retryAt(t *progress.Turn, run *progress.Run) int64 {
	if !mayRetry(t, run) {
		return 0
	}
	return t.Now + t.Def.Options.Run.RetryBackoff.Microseconds()<<(run.Attempt-1)
}
