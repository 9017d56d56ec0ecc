package replica

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
)

// How long other replicas have to answer: at the start, and for status.
const (
	joinPatience   = time.Second
	statusPatience = 300 * time.Millisecond
)

// peers is what a replica knows of the others.
type peers struct {
	// boot is when Belfry last started with no replica running; 0 before join.
	boot int64

	mu    sync.Mutex
	known map[string]bool
}

// report is one replica's answer to another.
type report struct {
	schemas.Replica
	Boot     int64              `json:"boot"`
	Backlog  int                `json:"backlog"`
	OpenRuns int                `json:"open_runs"`
	Minute   schemas.Lateness   `json:"minute"`
	History  []schemas.Lateness `json:"history"`
	Misses   []schemas.Missed   `json:"misses"`
}

func (r *replica) peerSubject() string { return r.Namespace.Subject("peer", "status") }

// join asks, once, whether other replicas are running, and starts answering
// them. It reports whether it has just found that none is.
func (r *replica) join(ctx context.Context) (alone bool, err error) {
	if r.peers.boot != 0 {
		return false, nil
	}
	asking, cancel := context.WithTimeout(ctx, joinPatience)
	defer cancel()
	other := report{Boot: r.clock.Now()}
	m, err := r.nc.RequestWithContext(asking, r.peerSubject(), []byte(r.id))
	if alone = errors.Is(err, nats.ErrNoResponders); err == nil {
		_ = json.Unmarshal(m.Data, &other) // a stranger's answer leaves Boot as it is
	}
	r.peers.boot, r.peers.known = max(other.Boot, 1), map[string]bool{}
	_, err = r.nc.Subscribe(r.peerSubject(), func(m *nats.Msg) {
		if asker := string(m.Data); asker != r.id && stream.IsInbox(m.Reply) {
			r.peers.meet(asker, true)
			if body, err := schemas.Marshal(r.report()); err == nil {
				_ = m.Respond(body) // the asker's time-out covers a lost reply
			}
		}
	})
	if err != nil {
		return false, fmt.Errorf("listen to other replicas: %w", err)
	}
	return alone, nil
}

func (p *peers) meet(id string, running bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known[id] = true; !running {
		delete(p.known, id)
	}
}

func (r *replica) report() report {
	own := report{
		Replica: schemas.Replica{ID: r.id, Version: r.Version, StartedAt: r.started.UTC().Truncate(time.Second), Shards: []int{}, Problems: r.problems.List()},
		Boot:    r.peers.boot,
	}
	if s := r.session.Load(); s != nil {
		shards, tally := s.emitter.Status()
		own.Shards, own.Backlog, own.OpenRuns = shards, tally.Backlog, tally.OpenRuns
	}
	own.Minute, own.History, own.Misses = r.metrics.Recent(r.clock.Now())
	return own
}

// gather collects the replicas' reports, until every shard is accounted for and
// every replica that it knows has answered.
func (r *replica) gather(ctx context.Context) []report {
	reports := []report{r.report()}
	r.peers.mu.Lock()
	awaited := maps.Clone(r.peers.known)
	r.peers.mu.Unlock()
	done := func() bool { return len(awaited) == 0 && attended(reports) }
	if done() {
		return reports
	}
	inbox, err := r.nc.SubscribeSync(r.nc.NewInbox())
	if err != nil {
		return reports
	}
	defer func() { _ = inbox.Unsubscribe() }()
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	for err = r.nc.PublishRequest(r.peerSubject(), inbox.Subject, []byte(r.id)); err == nil && !done(); err = ctx.Err() {
		// The wait is short because this replica may take the missing shards itself.
		m, unheard := inbox.NextMsg(10 * time.Millisecond)
		var other report
		if reports[0] = r.report(); unheard == nil && json.Unmarshal(m.Data, &other) == nil {
			reports = append(reports, other)
			r.peers.meet(other.ID, true)
			delete(awaited, other.ID)
		}
	}
	for id := range awaited {
		r.peers.meet(id, false)
	}
	return reports
}

func attended(reports []report) bool {
	var fired [catalog.Shards]bool
	for _, one := range reports {
		for _, shard := range one.Shards {
			fired[uint(shard)%catalog.Shards] = true
		}
	}
	return !slices.Contains(fired[:], false)
}
