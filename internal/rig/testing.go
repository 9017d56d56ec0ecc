package rig

import (
	"os"
	"os/exec"
	"testing"

	"github.com/nats-io/nats.go"
)

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually ends the test unless check returns nil within Patience.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	Must(t, Until(check))
}

// Port is FreePort for a test.
func Port(t testing.TB) int {
	t.Helper()
	port, err := FreePort()
	Must(t, err)
	return port
}

// Program returns the path of a program that Go does not bring. Where it is
// missing the test is skipped, or fails if CI is "true".
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("this test needs %s: %v", name, err)
	}
	Must(t, err)
	return path
}

// NeedRedis is Program for the Redis binary that StartRedis would run.
func NeedRedis(t testing.TB) {
	t.Helper()
	Program(t, redisProgram())
}

// Binary is BelfryBinary for a test.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := BelfryBinary()
	Must(t, err)
	return path
}

// NewNATS starts NATS for the length of a test.
func NewNATS(t testing.TB, cfg NATSConfig) *NATS {
	t.Helper()
	n, err := StartNATS(t.TempDir(), cfg)
	Must(t, err)
	for _, node := range n.Nodes {
		endWithTest(t, &node.Process)
	}
	return n
}

// NewRedis starts Redis for the length of a test, after NeedRedis.
func NewRedis(t testing.TB, cfg RedisConfig) *Redis {
	t.Helper()
	NeedRedis(t)
	r, err := StartRedis(t.TempDir(), cfg)
	Must(t, err)
	endWithTest(t, &r.Process)
	return r
}

// Serve starts `belfry serve` for the length of a test, and does not wait for
// it. env holds settings as NAME=value. A data race or a panic in it fails the test.
func Serve(t testing.TB, natsURL, redisURL string, env ...string) *Belfry {
	t.Helper()
	b, err := StartServe(t.TempDir(), natsURL, redisURL, BelfryConfig{Env: env})
	Must(t, err)
	watch(t, b)
	return b
}

// Dev gives a test a running Belfry with only Go installed: it starts `belfry
// dev` as Serve would, waits until it is attended, and connects to its NATS.
func Dev(t testing.TB, env ...string) (*Belfry, *nats.Conn) {
	t.Helper()
	b, err := StartDev(t.TempDir(), BelfryConfig{Env: env})
	Must(t, err)
	watch(t, b)
	Must(t, b.WaitAttended())
	return b, Connect(t, b.NATSURL)
}

// Connect opens a connection for the length of a test. It outlasts restarts of the server.
func Connect(t testing.TB, url string, opts ...nats.Option) *nats.Conn {
	t.Helper()
	nc, err := Dial(url, opts...)
	Must(t, err)
	t.Cleanup(nc.Close)
	return nc
}

func watch(t testing.TB, b *Belfry) {
	t.Cleanup(func() {
		if err := b.Crashed(); err != nil {
			t.Error(err)
		}
	})
	endWithTest(t, &b.Process)
}

func endWithTest(t testing.TB, p *Process) {
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("end of the log of %s:\n%s", p, p.Tail())
		}
	})
}
