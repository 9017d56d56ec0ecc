package replica

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/internal/settings"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
)

// A host's clock cannot be set from a test, so this replica runs in process.
func TestAReplicaWhoseClockIsAheadIsNeverEarly(t *testing.T) {
	url := rig.NewNATS(t, rig.NATSConfig{}).URL()
	t.Setenv("BELFRY_NATS_URL", url)
	t.Setenv("BELFRY_REDIS_URL", "redis://"+miniredis.RunT(t).Addr())
	t.Setenv("BELFRY_HTTP_ADDR", settings.Off)
	s, err := settings.Load()
	rig.Must(t, err)
	var ahead atomic.Int64
	ahead.Store(int64(3 * time.Second))
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		done <- Run(ctx, Config{Settings: s, Logger: slog.New(slog.DiscardHandler), Wall: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }})
	}()
	defer func() { stop(); rig.Must(t, <-done) }()

	nc := rig.Connect(t, url)
	c, err := client.New(nc)
	rig.Must(t, err)
	rig.Eventually(t, func() error {
		_, err := c.Put(ctx, "a", schemas.Schedule{Timing: schemas.Timing{Every: "1s"}})
		return err
	})
	streams, err := stream.Open(ctx, nc, schemas.DefaultNamespace, stream.Options{Retention: time.Hour})
	rig.Must(t, err)
	fired := 0
	moreTriggers := func() error {
		messages, err := streams.Events.Range(ctx, "belfry.trigger.*.a", 1, 1000)
		for _, m := range messages {
			var trigger schemas.Trigger
			if rig.Must(t, json.Unmarshal(m.Body, &trigger)); m.Time.Before(trigger.ScheduledFor) {
				t.Fatalf("%s was stored at %v", trigger.ID, m.Time)
			}
		}
		if err != nil || len(messages) < fired+2 {
			return fmt.Errorf("%d triggers: %w", len(messages), err)
		}
		fired = len(messages)
		return nil
	}
	rig.Eventually(t, moreTriggers)

	ahead.Store(int64(time.Hour))
	rig.Eventually(t, func() error {
		status, err := c.Status(ctx)
		if err != nil || len(status.Replicas[0].Shards) > 0 || !strings.Contains(strings.Join(status.Replicas[0].Problems, ""), "1h0m0s ahead of NATS's") {
			return fmt.Errorf("status is %+v: %w", status, err)
		}
		return nil
	})
	ahead.Store(0)
	rig.Eventually(t, moreTriggers)
}
