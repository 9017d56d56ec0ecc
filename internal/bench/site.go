package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

const (
	// Every side uses the same stream name and subjects.
	ns = schemas.DefaultNamespace
	// callers is how many requests, and pipeline how many publishes, are in flight.
	callers  = 256
	pipeline = 4000
	// patience bounds a wait for work that may involve a million schedules.
	patience = 10 * time.Minute
)

// A site is the servers of one side. No side shares a heap or a store with another.
type site struct {
	label string
	dir   string
	nats  *rig.NATS
	nc    *nats.Conn
	js    jetstream.JetStream
	// redis and replicas are Belfry's alone.
	redis    *rig.Redis
	replicas []*rig.Belfry
	// pprof holds the profilers' addresses by program, if profiles were asked for.
	pprof map[string]string
	// due says which occurrence a message stands for, or zero if it names none.
	due func(msg jetstream.Msg, stored time.Time) time.Time
}

// newSite starts NATS, until the end of the group at the latest.
func (s *session) newSite(label string, nodes int) (*site, error) {
	dir, err := os.MkdirTemp(s.dir, "site")
	if err != nil {
		return nil, err
	}
	at := &site{label: label, dir: dir, due: dueInBody, pprof: map[string]string{}}
	s.sites = append(s.sites, at)
	cfg := rig.NATSConfig{Nodes: nodes}
	if s.Profiles != "" && nodes == 1 {
		port, err := at.profilerPort("nats")
		if err != nil {
			return nil, err
		}
		cfg.Config = fmt.Sprint("prof_port: ", port)
	}
	if at.nats, err = rig.StartNATS(dir, cfg); err != nil {
		return nil, err
	}
	if at.nc, err = rig.Dial(at.nats.URL()); err != nil {
		return nil, err
	}
	at.js, err = jetstream.New(at.nc, jetstream.WithDefaultTimeout(rig.Patience), jetstream.WithPublishAsyncMaxPending(2*pipeline))
	return at, err
}

func (s *session) closeSites() {
	for _, at := range s.sites {
		at.close()
	}
	s.sites = nil
}

func (at *site) place() *site { return at }

func (at *site) close() {
	for _, r := range at.replicas {
		r.Kill()
	}
	if at.redis != nil {
		at.redis.Kill()
	}
	at.nc.Close()
	if at.nats != nil {
		at.nats.Kill()
	}
	_ = os.RemoveAll(at.dir) // what is left goes with the session's folder
}

// createStream makes the event stream of a side other than Belfry, on files and on every node.
func (at *site) createStream(ctx context.Context, cfg jetstream.StreamConfig) error {
	cfg.Name, cfg.Subjects = ns.Stream(), []string{string(ns) + ".>"}
	cfg.Storage, cfg.Replicas = jetstream.FileStorage, len(at.nats.Nodes)
	return rig.Until(func() error { // a new cluster may not yet know all its nodes
		_, err := at.js.CreateStream(ctx, cfg)
		return err
	})
}

// end is the last sequence of a stream.
func (at *site) end(ctx context.Context, stream string) (uint64, error) {
	handle, err := at.js.Stream(ctx, stream)
	if err != nil {
		return 0, err
	}
	return handle.CachedInfo().State.LastSeq, nil
}

// settle waits until a stream has reached a sequence and no burst is under way,
// so that reading it disturbs nothing. It gives up quietly if no burst comes:
// the reader then says what is lacking.
func (at *site) settle(ctx context.Context, stream string, least uint64) error {
	const pause, trickle = 300 * time.Millisecond, 1000
	var before uint64
	for busy := time.Now(); time.Since(busy) < rig.Patience; {
		now, err := at.end(ctx, stream)
		switch {
		case err != nil:
			return err
		case now-before > trickle:
			busy = time.Now()
		case now >= least:
			return nil
		}
		before = now
		if err := sleepUntil(ctx, time.Now().Add(pause)); err != nil {
			return err
		}
	}
	return nil
}

// publishAll publishes n messages without waiting for each, and then checks every acknowledgement.
func (at *site) publishAll(ctx context.Context, n int, message func(i int) *nats.Msg) error {
	acks := make(chan jetstream.PubAckFuture, pipeline)
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error {
		defer close(acks)
		for i := 0; i < n && ctx.Err() == nil; i++ {
			ack, err := at.js.PublishMsgAsync(message(i))
			if err != nil {
				return err
			}
			select {
			case acks <- ack:
			case <-ctx.Done():
			}
		}
		return ctx.Err()
	})
	g.Go(func() error {
		limit := time.After(patience)
		for ack := range acks {
			select {
			case <-ack.Ok():
			case err := <-ack.Err():
				return fmt.Errorf("publish on %s: %w", ack.Msg().Subject, err)
			case <-limit:
				return errors.New("a publish was never acknowledged")
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	return g.Wait()
}

// callAll makes the calls numbered from first up to end, from many callers.
func callAll(ctx context.Context, first, end int, call func(ctx context.Context, i int) error) error {
	g, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range callers {
		g.Go(func() error {
			for {
				i := first + int(taken.Add(1)) - 1
				if i >= end {
					return nil
				}
				if err := call(ctx, i); err != nil {
					return err
				}
			}
		})
	}
	return g.Wait()
}
