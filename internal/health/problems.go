// Package health watches a replica's footing: its clock against NATS's, whether
// it has been running without a break, and what an operator should be told.
package health

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/stream"
)

// repeatEvery is how often a lasting problem is logged again.
const repeatEvery = 5 * time.Second

// Task is something that a replica keeps doing, and that can go wrong.
type Task struct {
	// System is "nats" or "redis", for the metrics.
	System string
	Name   string
}

// The tasks.
var (
	Connecting    = Task{"nats", "reaching NATS"}
	Timekeeping   = Task{"nats", "checking the clock"}
	Following     = Task{"nats", "reading definitions"}
	TakingOver    = Task{"nats", "taking over shards"}
	Publishing    = Task{"nats", "publishing"}
	Copying       = Task{"nats", "copying checkpoints"}
	Applying      = Task{"nats", "applying queued changes"}
	Tidying       = Task{"nats", "tidying the bucket"}
	Leasing       = Task{"redis", "holding leases"}
	Checkpointing = Task{"redis", "saving progress"}
)

// Problems keeps the last error of each task until the task works again.
type Problems struct {
	Log *slog.Logger
	// Count hears of every error.
	Count func(system string)
	// Stop hears of an error that trying again cannot cure.
	Stop func(error)

	mu   sync.Mutex
	open map[Task]problem
}

type problem struct {
	text   string
	logged time.Time
}

// Report notes how a task last went, and reports whether it worked.
func (p *Problems) Report(task Task, err error) bool {
	if errors.Is(err, context.Canceled) {
		return false
	}
	if errors.Is(err, catalog.ErrNewerFormat) || errors.Is(err, stream.ErrOldNATS) {
		p.Stop(err)
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	open, known := p.open[task]
	if err == nil {
		if known {
			delete(p.open, task)
			p.Log.Info(task.Name + " works again")
		}
		return true
	}
	p.Count(task.System)
	if open.text = task.Name + ": " + err.Error(); time.Since(open.logged) >= repeatEvery {
		open.logged = time.Now()
		p.Log.Error("trouble "+task.Name+"; trying again", "error", err)
	}
	if p.open == nil {
		p.open = map[Task]problem{}
	}
	p.open[task] = open
	return false
}

// List returns what is wrong at present.
func (p *Problems) List() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	texts := []string{}
	for open := range maps.Values(p.open) {
		texts = append(texts, open.text)
	}
	slices.Sort(texts)
	return texts
}
