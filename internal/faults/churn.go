package faults

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belfry/belfry/internal/faults/check"
)

const (
	editors        = 8
	namesPerEditor = 25
)

// editor changes its own schedules and timetable, one change at a time.
//
// A try that went unanswered may still arrive, at any time. So once a change
// has had to be repeated, the editor leaves that name as it is and takes a new
// one: the stray copy then changes nothing, and the ledger stays exact.
type editor struct {
	*site
	dice
	id, made  int
	names     [namesPerEditor]string
	entries   [namesPerEditor]*check.Schedule
	timetable string
	revisions check.History
}

// whileChurning runs work while schedules are created, edited, paused and
// deleted. At the end it resumes those that are paused, so that nothing they hold back is excused.
func (s *site) whileChurning(ctx context.Context, work func(context.Context) error) error {
	queue := s.watchQueue(ctx)
	defer queue.stop()
	group, groupCtx := errgroup.WithContext(ctx)
	working, done := context.WithCancel(groupCtx)
	group.Go(func() error {
		defer done()
		return work(groupCtx)
	})
	for id := range editors {
		e := &editor{site: s, dice: s.dice(fmt.Sprint("editor", id)), id: id}
		group.Go(func() error {
			for slot := 0; ; slot = e.IntN(namesPerEditor) {
				// Some changes follow one another at once.
				for again := true; again; again = e.percent(25) {
					if err := e.step(groupCtx, slot); err != nil {
						return err
					}
				}
				if !sleep(working, e.between(0, 800*time.Millisecond)) {
					return nil
				}
			}
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// By the time that every replica is back at work, stray copies of a pause have arrived.
	if err := s.awaitEven(); err != nil {
		return err
	}
	d := s.dice("resume")
	for name, entry := range s.ledger.Schedules {
		if entry.Changes.Last().Paused {
			if err := s.setPaused(ctx, d, name, entry, false); err != nil {
				return err
			}
		}
	}
	return s.noteWaits(queue)
}

func repeated(h check.History) bool { return len(h) > 0 && h[len(h)-1].Repeated }

func (e *editor) newName() string {
	e.made++
	return fmt.Sprintf("churn.%d.%d", e.id, e.made)
}

func (e *editor) step(ctx context.Context, slot int) error {
	if e.timetable == "" || e.percent(5) {
		return e.putTimetable(ctx)
	}
	name, entry := e.names[slot], e.entries[slot]
	if entry == nil || repeated(entry.Changes) || !entry.Changes.Last().Exists {
		var run *check.Run
		if e.percent(25) {
			run = e.run()
		}
		e.names[slot], e.entries[slot] = e.enter(e.newName(), e.policy(), run)
		return e.edit(ctx, e.names[slot], e.entries[slot])
	}
	paused := entry.Changes.Last().Paused
	switch {
	case e.percent(20):
		if err := e.delete(ctx, e.dice, name, entry); err != nil || repeated(entry.Changes) || e.percent(60) {
			return err
		}
		// A missed record does not say which life it belongs to, so two lives must not meet.
		sleep(ctx, check.Slack+10*time.Millisecond)
		return e.edit(ctx, name, entry)
	case paused && e.percent(70), !paused && e.percent(30):
		return e.setPaused(ctx, e.dice, name, entry, !paused)
	}
	return e.edit(ctx, name, entry)
}

func (e *editor) edit(ctx context.Context, name string, entry *check.Schedule) error {
	switch last := entry.Changes.Last(); {
	case last.Exists && e.percent(30):
		return e.put(ctx, e.dice, name, entry, last.Rule, last.Timetable)
	case e.percent(25):
		return e.put(ctx, e.dice, name, entry, check.Rule{}, e.timetable)
	}
	return e.put(ctx, e.dice, name, entry, e.rule(), "")
}

func (e *editor) putTimetable(ctx context.Context) error {
	if e.timetable == "" || repeated(e.revisions) {
		e.timetable, e.revisions = e.newName(), nil
	}
	state := check.State{Exists: true, Rule: e.rule()}
	timing := e.timing(state.Rule)
	err := change(ctx, e.timetable, &e.revisions, state, e.percent(50), func(ctx context.Context, queued bool) error {
		// Order holds only within a name: a schedule may name a timetable once that is known to be saved.
		if queued && len(e.revisions) > 0 {
			return e.client.Queue().PutTimetable(ctx, e.timetable, timing)
		}
		return errorOf(e.client.PutTimetable(ctx, e.timetable, timing))
	})
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ledger.Timetables[e.timetable] = e.revisions
	return err
}
