package rig_test

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/redis/go-redis/v9"

	"github.com/belfry/belfry/internal/rig"
)

func TestClusterKeepsAStreamThroughRestarts(t *testing.T) {
	t.Parallel()
	cluster := rig.NewNATS(t, rig.NATSConfig{Nodes: 3})
	js, err := jetstream.New(rig.Connect(t, cluster.URL()))
	rig.Must(t, err)
	rig.Eventually(t, func() error {
		_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "S", Replicas: 3})
		return err
	})
	rig.Must(t, cluster.Nodes[0].LameDuck())
	rig.Must(t, cluster.Nodes[0].Restart())
	rig.Must(t, cluster.Stop())
	rig.Must(t, cluster.Start())
	rig.Eventually(t, func() error {
		_, err := js.Stream(t.Context(), "S")
		return err
	})
}

func TestRedisRestartRollsBackToTheLastSave(t *testing.T) {
	t.Parallel()
	server := rig.NewRedis(t, rig.RedisConfig{})
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer rdb.Close()
	rig.Must(t, rdb.Set(t.Context(), "k", "saved", 0).Err())
	rig.Must(t, rdb.Save(t.Context()).Err())
	rig.Must(t, rdb.Set(t.Context(), "k", "lost", 0).Err())
	rig.Must(t, server.Restart())
	rig.Eventually(t, func() error { return rdb.Ping(t.Context()).Err() })
	if got := rdb.Get(t.Context(), "k").Val(); got != "saved" {
		t.Errorf("got %q, want saved", got)
	}
}

func TestAServerThatCannotStartIsReportedWithItsLog(t *testing.T) {
	t.Parallel()
	_, err := rig.StartNATS(t.TempDir(), rig.NATSConfig{Config: "no_such_option: 1"})
	if err == nil || !strings.Contains(err.Error(), "no_such_option") {
		t.Errorf("got %v, want the server's complaint", err)
	}
}
