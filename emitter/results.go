package emitter

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/runs"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
)

// markEvery is how often a replica with open runs moves its place among the results.
const markEvery = 5 * time.Second

// result is a report, or a mark: word that every result published before an
// instant has been passed on.
type result struct {
	seq    uint64
	report runs.Report
	mark   int64
}

// hear applies waiting results, and returns the sequence that it got to.
func (w *worker) hear(now int64) uint64 {
	heard := w.at.Heard
	for _, r := range w.results.Take(chunk) {
		if heard = max(heard, r.seq); r.mark == 0 {
			w.shard.Report(r.report, now)
		} else {
			w.shard.Heard = max(w.shard.Heard, r.mark)
		}
	}
	return heard
}

// readResults passes results to the shards. When a shard is deaf, it publishes
// a mark and reads up to it, so that no result in time is overlooked.
// It starts only once a run is open: untracked schedules pay nothing.
func (e *Emitter) readResults(ctx context.Context) {
	streams, from := e.cfg.Streams, e.cfg.Monitor.LastSeq()
	for e.openRuns() == 0 {
		if !e.listen.Wait(ctx, loop.Beat(time.Second)) {
			return
		}
	}
	e.listening.Store(true)
	marks := streams.Namespace.Subject("internal.mark", e.cfg.Replica)
	tail := streams.Events.Tail(from, func(m stream.Message) error {
		if m.Subject == marks {
			at, _ := strconv.ParseInt(string(m.Body), 10, 64)
			for _, w := range e.workers {
				w.deliver(result{seq: m.Seq, mark: min(max(at, 1), e.cfg.Monitor.Now())})
			}
		} else if _, name, ok := streams.Namespace.Split(m.Subject); ok {
			if report, ok := runs.Decode(name, m.Body); ok {
				e.workers[catalog.ShardOf(name)].deliver(result{seq: m.Seq, report: report})
			}
		}
		return nil
	}, marks, streams.Namespace.Subject(schemas.TopicResult, ">"))

	var reading sync.WaitGroup
	defer reading.Wait()
	reading.Go(func() { _ = tail.Run(ctx) }) // the handler never fails
	for e.listen.Wait(ctx, markEvery) {
		if e.openRuns() == 0 {
			continue
		}
		// A failure here is tried again, and the monitor reports its cause.
		mark := &nats.Msg{Subject: marks, Data: strconv.AppendInt(nil, e.cfg.Monitor.Now(), 10)}
		if seq, err := streams.Events.Publish(ctx, mark); err == nil {
			_ = tail.Reach(ctx, seq)
		}
		loop.Sleep(ctx, 10*time.Millisecond)
	}
}

// deliver drops a result for a shard that is idle: its takeover will replay it.
func (w *worker) deliver(r result) {
	if phase(w.phase.Load()) != idle {
		w.results.Put(r)
		w.wake.Send()
	}
}

func (e *Emitter) openRuns() (n int64) {
	for _, w := range e.workers {
		n += w.openRuns.Load()
	}
	return n
}
