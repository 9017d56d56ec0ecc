package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/belfry/belfry/internal/replica"
	"github.com/belfry/belfry/internal/settings"
)

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run a replica against NATS and Redis",
		Long: "Run a replica against NATS (2.14 or newer, with JetStream) and Redis (7 or newer, or Valkey).\n" +
			"Run as many as you like. Settings come from BELFRY_ variables.",
		Example: "  BELFRY_NATS_URL=nats://nats:4222 BELFRY_REDIS_URL=redis://redis:6379 belfry serve",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := replicaConfig()
			if err != nil {
				return err
			}
			return replica.Run(cmd.Context(), cfg)
		},
	}
}

func replicaConfig() (replica.Config, error) {
	s, err := settings.Load()
	if err != nil {
		return replica.Config{}, err
	}
	options := &slog.HandlerOptions{Level: s.Log.Level}
	log := slog.New(slog.NewTextHandler(os.Stderr, options))
	if s.Log.Format == "json" {
		log = slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	if err := settings.Unknown(); err != nil {
		log.Warn("ignoring a variable that is no setting", "error", err)
	}
	redis.SetLogger(redisLogger{log})
	return replica.Config{Settings: s, Version: version, Logger: log, Wall: time.Now}, nil
}

// redisLogger demotes the Redis client's own messages: the replica reports
// each failure with what it was doing.
type redisLogger struct{ log *slog.Logger }

func (l redisLogger) Printf(ctx context.Context, format string, v ...any) {
	l.log.DebugContext(ctx, fmt.Sprintf(format, v...))
}
