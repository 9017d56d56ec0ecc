package replica

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/settings"
	"github.com/belfry/belfry/internal/web"
)

// serveHTTP starts the listeners that the settings ask for. stop waits for them to end.
func (r *replica) serveHTTP(ctx context.Context) (stop func(), err error) {
	if r.PprofAddr != "" {
		if err := r.serveProfiles(ctx); err != nil {
			return nil, err
		}
	}
	if r.HTTP.Addr == settings.Off {
		return func() {}, nil
	}
	reader, err := client.New(r.nc, client.WithNamespace(r.Namespace))
	if err != nil {
		return nil, err
	}
	listener, err := listen(ctx, "BELFRY_HTTP_ADDR", r.HTTP.Addr)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := web.Serve(ctx, listener, web.Config{Client: reader, Ready: r.ready, Metrics: r.metrics, Password: r.HTTP.Password, Log: r.Logger}); err != nil {
			r.Logger.Error("the HTTP listener has stopped", "error", err)
		}
	}()
	return func() { cancel(); <-done }, nil
}

func (r *replica) serveProfiles(ctx context.Context) error {
	listener, err := listen(ctx, "BELFRY_PPROF_ADDR", r.PprofAddr)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }() // it ends only when closed
	return nil
}

func listen(ctx context.Context, variable, addr string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", variable, err)
	}
	return listener, nil
}

// ready says why the replica cannot do its share, or returns nil. Redis being
// away stops only a replica that has no shards yet.
func (r *replica) ready() error {
	s := r.session.Load()
	switch {
	case s == nil || !s.monitor.Reachable():
		return errors.New("NATS or its streams cannot be used; the log says why")
	case !s.control.Loaded():
		return errors.New("the schedules are still loading")
	case !s.monitor.Fit():
		return s.monitor.Skew()
	}
	return s.emitter.Ready()
}
