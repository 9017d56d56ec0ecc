package replica

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/mod/semver"

	"github.com/belfry/belfry/catchup"
	"github.com/belfry/belfry/emitter"
	"github.com/belfry/belfry/internal/api"
	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/control"
	"github.com/belfry/belfry/internal/health"
	"github.com/belfry/belfry/internal/stream"
)

// session is everything that rests on one set of streams.
type session struct {
	monitor  *health.Monitor
	control  *control.Control
	emitter  *emitter.Emitter
	recovery *catchup.Recovery
	// awaited is how many names the bucket held when the session began.
	awaited uint64
}

// runSession returns when ctx ends, or with the reason why the streams must be
// opened and read again.
func (r *replica) runSession(ctx context.Context) error {
	if err := r.disconnected(); err != nil {
		return err
	}
	streams, err := r.open(ctx)
	if err != nil {
		return err
	}
	defer streams.Close()
	alone, err := r.join(ctx)
	if err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	// What the API and the emitter rest on outlives them, so that they can finish.
	base, endBase := context.WithCancel(context.WithoutCancel(ctx))
	defer endBase()
	s := r.wire(base, streams, alone, end)
	if _, err := s.monitor.Probe(ctx); err != nil {
		return err
	}
	if bucket, err := streams.Bucket.Info(ctx); err == nil {
		s.awaited = bucket.State.NumSubjects
		s.control.Settled = s.emitter.LearnSettled(ctx, bucket.State.LastSeq)
	}
	r.session.Store(s)
	defer r.session.Store(nil)

	var under, over sync.WaitGroup
	under.Go(func() { s.monitor.Run(base) })
	under.Go(func() { s.control.Run(base) })
	over.Go(func() { s.recovery.Run(ctx) })
	over.Go(func() { s.emitter.Run(ctx) })
	over.Go(func() {
		verbs := api.API{Control: s.control, Status: r.status, Version: serviceVersion(r.Version)}
		for ctx.Err() == nil {
			if err := verbs.Run(ctx, base); err != nil {
				end(err)
			}
		}
	})
	over.Wait()
	endBase()
	under.Wait()
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (r *replica) open(ctx context.Context) (*stream.Streams, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	options := stream.Options{Retention: time.Duration(r.Retention), RetentionBytes: int64(r.RetentionBytes)}
	if r.StreamReplicas != nil {
		options.Replicas = *r.StreamReplicas
	}
	return stream.Open(ctx, r.nc, r.Namespace, options)
}

func (r *replica) wire(ctx context.Context, streams *stream.Streams, alone bool, replaced func(error)) *session {
	s := &session{monitor: &health.Monitor{Clock: r.clock, Problems: r.problems, Events: streams.Events, Replaced: replaced}}
	s.control = control.New(ctx, control.Config{
		Rules:   control.Rules{Catalog: catalog.New(), Timezone: r.Timezone, MinInterval: time.Duration(r.MinInterval)},
		Streams: streams, Store: r.store, Monitor: s.monitor, StrictChanges: r.StrictChanges,
	})
	grace := time.Duration(r.Grace).Microseconds()
	s.emitter = emitter.New(emitter.Config{
		Rules: emitter.Rules{
			Namespace: r.Namespace, Grace: grace, Boot: r.peers.boot,
			Backlog: func(name string) { s.recovery.Backlog(name) }, Finished: s.control.Finished,
		},
		Replica: r.id, Alone: alone, Streams: streams, Store: r.store, Monitor: s.monitor, Log: r.Logger,
		Definitions: s.control.Definitions, Changes: s.control.Changes, Owned: s.control.Owned,
		Gaps: func(gaps ...[]emitter.Gap) { s.recovery.Gaps(gaps) }, Stored: r.metrics.Stored,
	})
	s.control.Emitter = s.emitter
	s.recovery = catchup.New(catchup.Config{
		Shards: s.emitter, Now: r.clock.Now, Rate: r.CatchupRate, Limit: r.CatchupLimit, Grace: grace, ShardsAtOnce: 4,
	})
	return s
}

// serviceVersion is the version as a NATS service must spell it.
func serviceVersion(version string) string {
	for _, v := range []string{version, "v" + version} {
		if semver.IsValid(v) {
			return semver.Canonical(v)[1:]
		}
	}
	return "0.0.0"
}
