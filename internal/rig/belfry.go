package rig

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/schemas"
)

// BelfryConfig describes a Belfry process.
type BelfryConfig struct {
	// Binary is BelfryBinary if empty.
	Binary string
	// Env holds settings as NAME=value. They win over those that the rig gives.
	Env []string
}

// Belfry is one belfry process. It keeps its ports and files across restarts.
type Belfry struct {
	Process
	NATSURL   string
	Namespace schemas.Namespace
	// HTTPURL is the root of its health, metrics and status pages.
	HTTPURL string
}

// StartServe starts `belfry serve` with its log in dir, and does not wait for it.
func StartServe(dir, natsURL, redisURL string, cfg BelfryConfig) (*Belfry, error) {
	cfg.Env = append([]string{"BELFRY_NATS_URL=" + natsURL, "BELFRY_REDIS_URL=" + redisURL}, cfg.Env...)
	return startBelfry(dir, natsURL, cfg, "serve")
}

// StartDev starts `belfry dev` with its log and data under dir, and does not wait for it.
func StartDev(dir string, cfg BelfryConfig) (*Belfry, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	return startBelfry(dir, "nats://"+Addr(port), cfg, "dev", "--dir", filepath.Join(dir, "data"), "--port", strconv.Itoa(port))
}

func startBelfry(dir, natsURL string, cfg BelfryConfig, args ...string) (*Belfry, error) {
	port, err := FreePort()
	if err == nil && cfg.Binary == "" {
		cfg.Binary, err = BelfryBinary()
	}
	if err != nil {
		return nil, err
	}
	b := &Belfry{NATSURL: natsURL, HTTPURL: "http://" + Addr(port)}
	for _, setting := range cfg.Env {
		if value, ok := strings.CutPrefix(setting, "BELFRY_NAMESPACE="); ok {
			b.Namespace = schemas.Namespace(value)
		}
	}
	b.Namespace = cmp.Or(b.Namespace, schemas.DefaultNamespace)
	b.Path, b.Args, b.LogFile = cfg.Binary, args, filepath.Join(dir, "belfry.log")
	b.Env = slices.Concat(Environ(), []string{"BELFRY_HTTP_ADDR=" + Addr(port)}, cfg.Env)
	return b, b.Start()
}

// Environ is this process's environment without the developer's own Belfry and
// NATS settings, for a child that must reach only the rig's servers.
func Environ() []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "BELFRY_") || strings.HasPrefix(v, "NATS_")
	})
	return append(env, "GORACE=atexit_sleep_ms=0")
}

// WaitAttended waits until status says that every schedule is being fired, by
// this replica or others. opts carry any credentials that NATS needs.
func (b *Belfry) WaitAttended(opts ...nats.Option) error {
	return b.await(func() error {
		nc, err := nats.Connect(b.NATSURL, opts...)
		if err != nil {
			return err
		}
		defer nc.Close()
		_, err = Attended(nc, b.Namespace)
		return err
	})
}

// Attended asks once for the status, and returns an error unless it says attended.
func Attended(nc *nats.Conn, ns schemas.Namespace) (schemas.Status, error) {
	var status schemas.Status
	reply, err := nc.Request(ns.API(schemas.VerbStatus, ""), nil, 3*time.Second)
	if err != nil {
		return status, fmt.Errorf("ask for status: %w", err)
	}
	if err := json.Unmarshal(reply.Data, &status); err != nil || !status.Attended {
		return status, errors.Join(fmt.Errorf("not attended: %.2000s", reply.Data), err)
	}
	return status, nil
}

// Crashed returns an error if any run has logged a data race or a panic.
func (b *Belfry) Crashed() error {
	log := b.Logs()
	for _, mark := range []string{"WARNING: DATA RACE", "\npanic: ", "\nfatal error: "} {
		if i := strings.Index("\n"+log, mark); i >= 0 {
			return fmt.Errorf("%s logged:\n%.8000s", b, log[max(i-1, 0):])
		}
	}
	return nil
}
