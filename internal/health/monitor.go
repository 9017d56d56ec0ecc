package health

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/stream"
)

const probeEvery = 500 * time.Millisecond

// Monitor keeps looking at the event stream and at the clock.
type Monitor struct {
	*Clock
	*Problems
	Events stream.Stream
	// Replaced hears that a stream is no longer the one that was opened.
	Replaced func(error)

	replicated atomic.Bool
	lastSeq    atomic.Uint64
	seenAt     atomic.Pointer[time.Time]
}

// Run probes, and keeps the pulse, until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	var probing sync.WaitGroup
	defer probing.Wait()
	probing.Go(func() {
		for loop.Sleep(ctx, loop.Beat(probeEvery)) {
			if _, err := m.Probe(ctx); m.Check(Connecting, err) {
				m.Report(Timekeeping, m.Skew())
			}
		}
	})
	for m.Epoch(); loop.Sleep(ctx, loop.Beat(hole/4)); {
		m.Epoch()
	}
}

// Check is Report for a task that may find a stream replaced or made unsuitable.
func (m *Monitor) Check(task Task, err error) bool {
	if errors.Is(err, stream.ErrReplaced) || errors.Is(err, stream.ErrUnsuitable) {
		m.Replaced(err)
	}
	return m.Report(task, err)
}

// Probe asks for the event stream's state, and compares the clocks.
func (m *Monitor) Probe(ctx context.Context) (*jetstream.StreamInfo, error) {
	known, sent := m.lastSeq.Load(), m.Wall()
	info, err := m.Events.Info(ctx)
	if err != nil {
		return nil, err
	}
	m.Compare(sent, info.TimeStamp, m.Wall())
	m.lastSeq.Store(info.State.LastSeq)
	if info.State.LastSeq < known {
		return nil, fmt.Errorf("the stream %s %w", m.Events.Name, stream.ErrReplaced)
	}
	m.replicated.Store(info.Config.Replicas > 1)
	m.seenAt.Store(new(time.Now()))
	return info, nil
}

// Replicated reports whether the event stream has more than one replica.
func (m *Monitor) Replicated() bool { return m.replicated.Load() }

// LastSeq is the event stream's last sequence at the last probe.
func (m *Monitor) LastSeq() uint64 { return m.lastSeq.Load() }

// Reachable reports whether NATS has answered lately.
func (m *Monitor) Reachable() bool {
	at := m.seenAt.Load()
	return at != nil && time.Since(*at) < 3*probeEvery
}
