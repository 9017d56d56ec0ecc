package e2e

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

// nowhere is the URL of a loopback port that the test holds and nothing serves.
func nowhere(t *testing.T, scheme string) string { return scheme + "://" + rig.Addr(rig.Port(t)) }

// fails waits for Belfry to end with an error that has each part.
func fails(t *testing.T, b *rig.Belfry, parts ...string) {
	t.Helper()
	if err := b.Wait(); err == nil || b.Running() {
		t.Errorf("want it to end with an error, got %v", err)
	}
	mentions(t, b.Logs(), parts...)
}

// awaitLog waits until Belfry's log has a text, in any letter case, that many times.
func awaitLog(t *testing.T, b *rig.Belfry, text string, times int) {
	t.Helper()
	eventually(t, "the log to say "+text, func() (bool, any) {
		return strings.Count(strings.ToLower(b.Logs()), strings.ToLower(text)) >= times, b.Running()
	})
}

func TestBadSettingStopsTheStart(t *testing.T) {
	t.Parallel()
	natsURL, redisURL := nowhere(t, "nats"), nowhere(t, "redis")
	absent := t.TempDir() + "/absent"
	for _, setting := range []string{
		"BELFRY_NATS_URL=nats://127.0.0.1:port",
		"BELFRY_NATS_CREDS=" + absent,
		"BELFRY_NATS_NKEY=" + absent,
		"BELFRY_NATS_TLS_CA=" + absent,
		"BELFRY_REDIS_URL=" + nowhere(t, "http"),
		"BELFRY_REDIS_MODE=ring",
		"BELFRY_REDIS_TLS_CA=" + absent,
		"BELFRY_NAMESPACE=a.b",
		"BELFRY_HTTP_ADDR=127.0.0.1:port",
		"BELFRY_TIMEZONE=Mars/Olympus",
		"BELFRY_MIN_INTERVAL=0s",
		"BELFRY_GRACE=soon",
		"BELFRY_GRACE=-1s",
		"BELFRY_CATCHUP_RATE=0",
		"BELFRY_CATCHUP_LIMIT=many",
		"BELFRY_RETENTION=-1h",
		"BELFRY_RETENTION_BYTES=lots",
		"BELFRY_STREAM_REPLICAS=9",
		"BELFRY_LOG_LEVEL=loud",
		"BELFRY_LOG_FORMAT=xml",
	} {
		variable, _, _ := strings.Cut(setting, "=")
		t.Run(variable, func(t *testing.T) { fails(t, rig.Serve(t, natsURL, redisURL, setting), variable) })
	}
}

func TestSettingsTakeEffect(t *testing.T) {
	t.Parallel()
	// Kubernetes sets BELFRY_PORT for a Service of that name.
	d := deploy(t, "BELFRY_NAMESPACE=acme", "BELFRY_TIMEZONE=Asia/Tokyo", "BELFRY_MIN_INTERVAL=1m", "BELFRY_HTTP_ADDR=off",
		"BELFRY_RETENTION=48h", "BELFRY_RETENTION_BYTES=64MiB", "BELFRY_PORT="+nowhere(t, "tcp"))
	view := d.put("raised", `{"every":"5s"}`)
	equal(t, "timezone", view.Schedule.Timezone, "Asia/Tokyo")
	equal(t, "interval", view.Next[1].Sub(view.Next[0]), time.Minute)
	mentions(t, strings.Join(view.Notes, "\n"), "raised", "1m")
	equal(t, "field", d.refused(schemas.CodeInvalid, schemas.VerbPut, "dense", `{"cron":"*/5 * * * * *"}`).Field, "cron")
	mentions(t, d.belfry.Logs(), "BELFRY_PORT")

	config := d.stream("ACME").CachedInfo().Config
	equal(t, "max age", config.MaxAge, 48*time.Hour)
	equal(t, "max bytes", config.MaxBytes, 64<<20)
	equal(t, "replicas", config.Replicas, 1)

	d.must(d.belfry.Stop())
	d.editStream("ACME", func(c *jetstream.StreamConfig) { c.MaxAge = 72 * time.Hour })
	d.restart()
	equal(t, "max age after an operator's edit", d.stream("ACME").CachedInfo().Config.MaxAge, 72*time.Hour)
}

func TestWaitsForNATSAndRedis(t *testing.T) {
	t.Parallel()
	r := rig.NewRedis(t, rig.RedisConfig{})
	// The default size of the stream must shrink to what this server has room for.
	n := rig.NewNATS(t, rig.NATSConfig{JetStream: "max_file_store: 256MB"})
	r.Kill()
	n.Kill()
	b := rig.Serve(t, n.URL(), r.URL())
	awaitLog(t, b, "NATS", 1)
	if _, err := rig.Get(b.HTTPURL + "/readyz"); err == nil {
		t.Error("it is ready without NATS")
	}
	rig.Must(t, n.Start())
	awaitLog(t, b, r.Addr(), 1)
	rig.Must(t, r.Restart())
	s := attach(t, b)
	s.put("tick", everySecond)
	s.keepsPromise("tick")
	_, err := rig.Get(b.HTTPURL + "/readyz")
	s.must(err)
	s.must(b.Stop())
}

func TestStopsWhileWaiting(t *testing.T) {
	t.Parallel()
	b := rig.Serve(t, nowhere(t, "nats"), nowhere(t, "redis"))
	awaitLog(t, b, "NATS", 1)
	rig.Must(t, b.Stop())
}

// TestOlderNATSIsRefused stands in for the old server with the little of the
// protocol that a client needs in order to learn its version.
func TestOlderNATSIsRefused(t *testing.T) {
	t.Parallel()
	r := rig.NewRedis(t, rig.RedisConfig{})
	ln, err := net.Listen("tcp", rig.Addr(rig.Port(t)))
	rig.Must(t, err)
	defer ln.Close()
	go func() {
		conn, err := ln.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		fmt.Fprint(conn, `INFO {"server_id":"old","version":"2.9.25","proto":1,"headers":true,"jetstream":true,"max_payload":1048576}`+"\r\n")
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			if lines.Text() == "PING" {
				fmt.Fprint(conn, "PONG\r\n")
			}
		}
	}()
	fails(t, rig.Serve(t, "nats://"+ln.Addr().String(), r.URL()), "2.9.25", "2.14")
}

func TestStreamsAreReplicatedOnACluster(t *testing.T) {
	t.Parallel()
	r := rig.NewRedis(t, rig.RedisConfig{})
	s := attach(t, rig.Serve(t, rig.NewNATS(t, rig.NATSConfig{Nodes: 3}).URL(), r.URL()))
	for _, name := range []string{"BELFRY", "BELFRY_CHANGES", "KV_belfry_schedules", "OBJ_belfry_checkpoints"} {
		equal(t, "replicas of "+name, s.stream(name).CachedInfo().Config.Replicas, 3)
	}
	s.queue(schemas.VerbPut, "tick", everySecond)
	s.keepsPromise("tick")
}
