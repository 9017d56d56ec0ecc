// Package web serves Belfry's HTTP address: health, readiness, metrics and a
// read-only status page. The page learns everything through the client package,
// so any replica shows the whole namespace.
package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/belfry/belfry/client"
)

// Config is what Serve needs. Only Password may be left out.
type Config struct {
	Client *client.Client
	// Ready returns nil, or why this replica cannot work. Anyone who can reach
	// the address can read the error.
	Ready   func() error
	Metrics http.Handler
	// Password guards the page. Without one it is served on loopback only.
	Password string
	Log      *slog.Logger
}

// Limits on a connection.
const (
	maxHeaderBytes = 64 << 10
	readTimeout    = 10 * time.Second
	writeTimeout   = 30 * time.Second
	idleTimeout    = 2 * time.Minute
)

// Serve answers on ln until ctx ends, and closes it. The address of ln decides
// who may see the page.
func Serve(ctx context.Context, ln net.Listener, cfg Config) error {
	server := &http.Server{
		Handler:        routes(ln.Addr(), cfg),
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ErrorLog:       slog.NewLogLogger(cfg.Log.Handler(), slog.LevelWarn),
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
	}
	// Every request is a read, so none is worth delaying a handover for.
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(ln); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve HTTP on %s: %w", ln.Addr(), err)
	}
	return nil
}

func routes(addr net.Addr, cfg Config) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe(func() error { return nil }))
	mux.Handle("GET /readyz", probe(cfg.Ready))
	mux.Handle("GET /metrics", cfg.Metrics)
	mux.Handle("GET /", guard(addr, cfg.Password, site{cfg}.routes()))
	return withHeaders(mux)
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("ok\n"))
	}
}
