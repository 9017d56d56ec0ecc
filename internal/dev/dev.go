// Package dev runs NATS and Redis inside the process, for belfry dev.
package dev

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/belfry/belfry/internal/settings"
)

// Servers is an embedded NATS server, whose files last, and a Redis that is
// lost at exit and rebuilt from NATS.
type Servers struct {
	lock  *flock.Flock
	nats  *server.Server
	redis *miniredis.Miniredis
}

// Start starts both on loopback, and points s at them.
func Start(dir string, port int, s *settings.Settings, log *slog.Logger) (*Servers, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("--dir: %w", err)
	}
	d := &Servers{lock: flock.New(filepath.Join(dir, "lock")), redis: miniredis.NewMiniRedis()}
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("--dir: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another belfry dev is using %s: stop it, or choose another folder with --dir", dir)
	}
	password := rand.Text()
	d.redis.RequireAuth(password)
	err := d.redis.Start()
	if err == nil {
		err = d.startNATS(dir, port, log)
	}
	if err != nil {
		d.Stop()
		return nil, err
	}
	s.NATS = settings.NATS{URL: d.nats.ClientURL()}
	s.Redis = settings.Redis{URL: "redis://" + d.redis.Addr(), Mode: "single", Password: password}
	s.StreamReplicas = nil
	return d, nil
}

func (d *Servers) startNATS(dir string, port int, log *slog.Logger) (err error) {
	if port == 0 {
		port = server.RANDOM_PORT
	}
	d.nats, err = server.NewServer(&server.Options{ServerName: "belfry-dev", Host: "127.0.0.1", Port: port, JetStream: true, StoreDir: dir, NoSigs: true})
	if err != nil {
		return fmt.Errorf("start NATS: %w", err)
	}
	logger := &natsLogger{log: log, fatal: make(chan string, 1)}
	d.nats.SetLogger(logger, false, false)
	d.nats.Start()
	for !d.nats.ReadyForConnections(100 * time.Millisecond) {
		select {
		case why := <-logger.fatal:
			return fmt.Errorf("start NATS: %s; if the port is in use, choose another with --port", why)
		default:
		}
	}
	return nil
}

// Stop stops both, and leaves NATS's files whole.
func (d *Servers) Stop() {
	if d.nats != nil {
		d.nats.Shutdown()
		d.nats.WaitForShutdown()
	}
	d.redis.Close()
	_ = d.lock.Close() // the lock ends with the process anyway
}

// natsLogger passes on the embedded server's errors, and keeps the one that stopped it.
type natsLogger struct {
	log   *slog.Logger
	fatal chan string
}

func (*natsLogger) Noticef(string, ...any) {}
func (*natsLogger) Debugf(string, ...any)  {}
func (*natsLogger) Tracef(string, ...any)  {}

func (l *natsLogger) Warnf(format string, v ...any) {
	l.log.Debug("NATS: " + fmt.Sprintf(format, v...))
}

func (l *natsLogger) Errorf(format string, v ...any) {
	l.log.Error("NATS: " + fmt.Sprintf(format, v...))
}

func (l *natsLogger) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Sprintf(format, v...):
	default:
	}
}
