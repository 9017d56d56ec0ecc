// Package replica is one running Belfry: it connects, wires the components
// together, and starts them again if NATS's streams are replaced under them.
package replica

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/internal/health"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/metrics"
	"github.com/belfry/belfry/internal/settings"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/store"
)

const retryEvery = 500 * time.Millisecond

// Config is what a replica is started with.
type Config struct {
	settings.Settings
	Version string
	Logger  *slog.Logger
	// Wall reads the host's clock.
	Wall func() time.Time
}

type replica struct {
	Config
	id      string
	started time.Time

	nc       *nats.Conn
	store    *store.Store
	clock    *health.Clock
	problems *health.Problems
	metrics  *metrics.Metrics
	peers    peers
	// lastRefusal is why the connection was last lost or not made.
	lastRefusal atomic.Pointer[error]
	// session is nil while the streams cannot be opened.
	session atomic.Pointer[session]
}

// Run works until ctx ends, and then hands its shards over. It waits for NATS
// and Redis, and fails only where waiting cannot help.
func Run(ctx context.Context, cfg Config) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	host, _ := os.Hostname() // only for people to read
	r := &replica{Config: cfg, started: cfg.Wall(), clock: &health.Clock{Wall: cfg.Wall}}
	r.id = strings.Map(idRune, host) + "-" + strings.ToLower(rand.Text()[:8])
	r.metrics = metrics.New(r.gauges)
	r.problems = &health.Problems{Log: cfg.Logger, Count: r.metrics.Error, Stop: func(err error) { stop(fatal{err}) }}

	redis, err := cfg.OpenRedis()
	if err != nil {
		return err
	}
	defer func() { _ = redis.Close() }()
	r.store = store.New(redis, cfg.Namespace)
	if r.nc, err = cfg.ConnectNATS(r.connectionOptions()...); err != nil {
		return err
	}
	defer r.nc.Close()
	stopHTTP, err := r.serveHTTP(ctx)
	if err != nil {
		return err
	}
	defer stopHTTP()

	go r.paceCollector(ctx)
	cfg.Logger.Info("starting", "version", cfg.Version, "replica", r.id, "namespace", cfg.Namespace)
	for ctx.Err() == nil {
		if !r.problems.Report(health.Connecting, r.runSession(ctx)) {
			loop.Sleep(ctx, retryEvery)
		}
	}
	if err, ok := errors.AsType[fatal](context.Cause(ctx)); ok {
		return err.error
	}
	cfg.Logger.Info("stopped")
	return nil
}

type fatal struct{ error }

func idRune(r rune) rune {
	if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
		return r
	}
	return '-'
}

// connectionOptions never give up, and never buffer: a batch sent late, after a
// reconnection, would only have to be fenced out.
func (r *replica) connectionOptions() []nats.Option {
	refused := func(_ *nats.Conn, err error) {
		if err != nil {
			r.lastRefusal.Store(&err)
		}
	}
	return []nats.Option{
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.ReconnectBufSize(-1),
		nats.ReconnectWait(250 * time.Millisecond), nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(3 * time.Second),
		nats.SyncQueueLen(stream.LongestRange + 1), nats.ReconnectErrHandler(refused),
		nats.DisconnectErrHandler(func(nc *nats.Conn, err error) {
			refused(nc, err)
			r.clock.Interrupt()
		}),
		nats.ReconnectHandler(func(*nats.Conn) { r.clock.Interrupt() }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			r.metrics.Error("nats")
			r.Logger.Error("NATS reports an error", "error", err)
		}),
	}
}

// disconnected says why there is no connection, or returns nil.
func (r *replica) disconnected() error {
	if r.nc.IsConnected() {
		return nil
	}
	why := r.nc.LastError()
	if last := r.lastRefusal.Load(); last != nil {
		why = *last
	}
	return fmt.Errorf("not connected, so check the server and the BELFRY_NATS_ settings: %w", cmp.Or(why, nats.ErrDisconnected))
}
