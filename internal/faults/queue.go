package faults

import (
	"context"
	"errors"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/belfry/belfry/internal/faults/check"
	"github.com/belfry/belfry/internal/rig"
)

type period struct{ from, to time.Time }

// glance is one look at the stream of changes, which holds those not yet applied.
type glance struct {
	period
	// Every change up to the sequence last had been queued, and up to done applied.
	last, done uint64
}

// queueWatch follows the stream of changes.
type queueWatch struct {
	began   time.Time
	stop    func()
	mu      sync.Mutex
	glances []glance
}

func (s *site) watchQueue(ctx context.Context) *queueWatch {
	ctx, stop := context.WithCancel(ctx)
	w := &queueWatch{began: time.Now(), stop: stop}
	go func() {
		for sleep(ctx, 100*time.Millisecond) {
			asking, cancel := context.WithTimeout(ctx, time.Second)
			began := time.Now()
			stream, err := s.js.Stream(asking, ns.ChangesStream())
			cancel()
			if err != nil {
				continue
			}
			info := stream.CachedInfo()
			if info.Cluster != nil && info.Cluster.Leader == "" {
				continue // a node that has lost its leader may be behind
			}
			w.mu.Lock()
			w.glances = append(w.glances, glance{period{began, time.Now()}, info.State.LastSeq, info.State.LastSeq - info.State.Msgs})
			w.mu.Unlock()
		}
	}()
	return w
}

// applied returns a time by which all that was queued before another had been applied.
func (w *queueWatch) applied(queued time.Time) (time.Time, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	later := w.glances[sort.Search(len(w.glances), func(i int) bool { return w.glances[i].from.After(queued) }):]
	for _, g := range later {
		if g.done >= later[0].last {
			return g.to, nil
		}
	}
	return time.Time{}, errors.New("the changes queued by " + check.Clock(queued) + " have not been applied")
}

// noteWaits writes in the ledger how long each queued change waited. One that
// was queued while no replica was at work gets no such allowance: it must be
// applied before anything fires.
func (s *site) noteWaits(w *queueWatch) error {
	now := time.Now()
	if err := rig.Until(func() error { return errorOf(w.applied(now)) }); err != nil {
		return err
	}
	var histories []check.History
	for _, entry := range s.ledger.Schedules {
		histories = append(histories, entry.Changes)
	}
	for _, revisions := range s.ledger.Timetables {
		histories = append(histories, revisions)
	}
	for _, h := range histories {
		for i, c := range h {
			applied, err := w.applied(c.Acked)
			if err != nil {
				return err
			}
			if !c.Queued || c.Acked.Before(w.began) {
				continue
			}
			if j := slices.IndexFunc(s.outages, func(o period) bool { return o.to.After(c.Acked) && o.from.Before(applied) }); j >= 0 {
				applied = s.outages[j].from
			}
			h[i].Waited = max(applied.Sub(c.Acked), 0)
			s.longestWait = max(s.longestWait, h[i].Waited)
		}
	}
	return nil
}
