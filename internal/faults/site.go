// Package faults tries to break Belfry's promise. Each trial starts real
// servers on loopback, gives them work, harms them, and has package check judge
// the stream. A seed fixes the work and each part's sequence of faults; how they
// interleave is up to the machine.
package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/redis/go-redis/v9"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/faults/check"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

const (
	ns = schemas.DefaultNamespace
	// defaultGrace is Belfry's own.
	defaultGrace = 15 * time.Second
	journalName  = "faults.log"
)

// Config sizes a trial.
type Config struct {
	Seed uint64
	// Nodes is the size of the NATS cluster.
	Nodes int
	// Schedules is how many stay unchanged. Most of them fire every second.
	Schedules int
	Faults    int
	// Duration is the least time over which the faults are spread, or a soak's length.
	Duration time.Duration
	// Dir takes the servers' files and logs, and the journal of faults.
	Dir string
	// Binary is the belfry to try; by default, one built from this module.
	Binary string
}

// replica is a Belfry process with its own links to the servers. Whoever harms
// the process holds its lock.
type replica struct {
	sync.Mutex
	*rig.Belfry
	name        string
	nats, redis *link
}

// site is a running deployment and what has been done to it.
type site struct {
	Config
	nats     *rig.NATS
	redis    *rig.Redis
	replicas []*replica

	// The suite's own connections go round the links.
	nc     *nats.Conn
	js     jetstream.JetStream
	client *client.Client
	rdb    *redis.Client

	journal *log.Logger
	closers []io.Closer

	// outages are the times when no replica was at work.
	outages []period
	// longestWait is the longest that a change stayed in the queue outside them.
	longestWait time.Duration

	mu     sync.Mutex
	ledger check.Ledger
	faults map[string]int
}

// trial runs work on a new site, and then judges its stream.
func trial(ctx context.Context, cfg Config, replicas int, grace time.Duration, work func(*site) error) (*Result, error) {
	s := &site{Config: cfg, faults: map[string]int{}}
	s.ledger = check.Ledger{Schedules: map[string]*check.Schedule{}, Timetables: map[string]check.History{}, Grace: grace}
	defer s.close()
	began := time.Now()
	if err := s.start(replicas); err != nil {
		return nil, err
	}
	subscriber, err := s.subscribe(ctx)
	if err != nil {
		return nil, err
	}
	defer subscriber.stop()
	if err := errors.Join(work(s), s.crashed()); err != nil {
		return nil, err
	}
	subscriber.calm.Store(true)
	result, err := s.judge(ctx)
	if err := errors.Join(err, s.crashed()); err != nil {
		return nil, err
	}
	result.Took = time.Since(began)
	return result, nil
}

func (s *site) start(replicas int) (err error) {
	// A node that advertised its peers would lead replicas round their links.
	if s.nats, err = rig.StartNATS(s.Dir, rig.NATSConfig{Nodes: s.Nodes, Cluster: "no_advertise: true"}); err != nil {
		return err
	}
	if s.redis, err = rig.StartRedis(s.Dir, rig.RedisConfig{}); err != nil {
		return err
	}
	journal, err := os.Create(filepath.Join(s.Dir, journalName))
	if err != nil {
		return err
	}
	s.journal = log.New(journal, "", log.Ltime|log.Lmicroseconds|log.LUTC)
	s.rdb = redis.NewClient(&redis.Options{Addr: s.redis.Addr()})
	s.closers = append(s.closers, journal, s.rdb)
	if s.nc, err = rig.Dial(s.nats.URL(), nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		s.journal.Printf("the suite's own connection: %v", err)
	})); err != nil {
		return err
	}
	if s.js, err = jetstream.New(s.nc); err != nil {
		return err
	}
	if s.client, err = client.New(s.nc); err != nil {
		return err
	}
	for i := range replicas {
		if err := s.addReplica(fmt.Sprintf("replica-%d", i)); err != nil {
			return err
		}
	}
	return s.awaitEven()
}

func (s *site) addReplica(name string) error {
	r := &replica{name: name, nats: newLink(), redis: newLink()}
	s.replicas = append(s.replicas, r)
	var urls []string
	for _, node := range s.nats.Nodes {
		addr, err := r.nats.to(rig.Addr(node.Port))
		if err != nil {
			return err
		}
		urls = append(urls, "nats://"+addr)
	}
	addr, err := r.redis.to(s.redis.Addr())
	if err != nil {
		return err
	}
	env := []string{"BELFRY_GRACE=" + s.ledger.Grace.String(), "BELFRY_CATCHUP_RATE=10000", "TZ=UTC"}
	r.Belfry, err = rig.StartServe(filepath.Join(s.Dir, name), strings.Join(urls, ","), "redis://"+addr, rig.BelfryConfig{Binary: s.Binary, Env: env})
	return err
}

// await waits until the namespace is attended and its status passes a test.
func (s *site) await(what string, ok func(schemas.Status) bool) error {
	var crash error
	err := rig.Until(func() error {
		status, err := rig.Attended(s.nc, ns)
		if err == nil && !ok(status) {
			err = fmt.Errorf("status is %+v", status)
		}
		if err != nil {
			time.Sleep(100 * time.Millisecond)
			if crash = s.crashed(); crash != nil {
				return nil
			}
		}
		return err
	})
	if err := errors.Join(err, crash); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

// awaitEven waits until every replica is firing its share of the shards.
func (s *site) awaitEven() error {
	return s.await("an even spread of shards", func(status schemas.Status) bool {
		even := 0
		for _, r := range status.Replicas {
			if len(r.Shards) >= status.Shards/len(s.replicas) {
				even++
			}
		}
		return even == len(s.replicas)
	})
}

// crashed returns an error if a replica has panicked, or has ended by itself.
func (s *site) crashed() (err error) {
	for _, r := range s.replicas {
		err = errors.Join(err, r.Crashed(), r.alive())
	}
	return err
}

func (r *replica) alive() error {
	if r.Running() {
		return nil
	}
	return fmt.Errorf("%s ended by itself:\n%s", r.name, r.Tail())
}

func (s *site) close() {
	for _, r := range s.replicas {
		if r.Belfry != nil {
			r.Kill()
		}
		r.nats.close()
		r.redis.close()
	}
	s.nc.Close()
	for _, c := range s.closers {
		_ = c.Close()
	}
	if s.redis != nil {
		s.redis.Kill()
	}
	if s.nats != nil {
		s.nats.Kill()
	}
}

// note counts a fault and writes it in the journal.
func (s *site) note(kind, target string) {
	s.journal.Printf("%s: %s", target, kind)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[kind]++
}

// dice is one part's own sequence of random choices.
type dice struct{ *rand.Rand }

func (s *site) dice(part string) dice {
	var seed [32]byte
	copy(seed[:], fmt.Sprintf("%x %d %s", s.Seed, s.Nodes, part))
	return dice{rand.New(rand.NewChaCha8(seed))}
}

func (d dice) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64(most-least)+1))
}

func (d dice) percent(n int) bool { return d.IntN(100) < n }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// sleep returns false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
