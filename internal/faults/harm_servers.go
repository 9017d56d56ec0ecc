package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/rig"
)

// command gives Redis a command, when it is up and has loaded its file.
func (s *site) command(ctx context.Context, args ...any) error {
	return rig.Until(func() error { return s.rdb.Do(context.WithoutCancel(ctx), args...).Err() })
}

func (s *site) redisLane() *lane {
	// A restart brings back the last SAVE, however old.
	return &lane{target: "redis", share: 19, faults: []fault{
		{"Redis down", 4 * time.Second, func(ctx context.Context, lasts time.Duration) error {
			s.redis.Kill()
			sleep(ctx, lasts)
			return s.redis.Restart()
		}},
		{"Redis rolled back", 4 * time.Second, func(ctx context.Context, lasts time.Duration) error {
			err := s.command(ctx, "SAVE")
			sleep(ctx, lasts)
			return errors.Join(err, s.redis.Restart())
		}},
		{"Redis emptied", 0, func(ctx context.Context, _ time.Duration) error {
			return s.command(ctx, "FLUSHALL")
		}},
		{"Redis frozen", 4 * time.Second, func(ctx context.Context, lasts time.Duration) error {
			return freeze(ctx, &s.redis.Process, lasts)
		}},
		{"Redis full", 4 * time.Second, func(ctx context.Context, lasts time.Duration) error {
			err := s.command(ctx, "CONFIG", "SET", "maxmemory", "1")
			sleep(ctx, lasts)
			return errors.Join(err, s.command(ctx, "CONFIG", "SET", "maxmemory", "0"))
		}},
	}}
}

func freeze(ctx context.Context, p *rig.Process, lasts time.Duration) error {
	p.Freeze()
	defer p.Thaw()
	sleep(ctx, lasts)
	return ctx.Err()
}

// natsLane never kills more than a minority of the nodes: the promise assumes
// that NATS keeps what it acknowledged.
func (s *site) natsLane() *lane {
	d := s.dice("nodes")
	restart := func(end func(*rig.Node) error) func(context.Context, time.Duration) error {
		return func(ctx context.Context, lasts time.Duration) error {
			node := s.victim(ctx, d)
			if err := end(node); err != nil {
				return err
			}
			sleep(ctx, lasts)
			return errors.Join(node.Restart(), s.nats.WaitReady())
		}
	}
	faults := []fault{
		{"NATS node restarted", 2 * time.Second, restart((*rig.Node).Stop)},
		{"NATS node in lame-duck mode", time.Second, restart((*rig.Node).LameDuck)},
		{"NATS node frozen", 6 * time.Second, func(ctx context.Context, lasts time.Duration) error {
			return errors.Join(freeze(ctx, &s.victim(ctx, d).Process, lasts), s.nats.WaitReady())
		}},
		{"outage: NATS stopped", 2 * time.Second, func(ctx context.Context, lasts time.Duration) error {
			err := s.nats.Stop()
			sleep(ctx, mixGrace+lasts)
			return errors.Join(err, s.nats.Start())
		}},
	}
	// Most of these stop all firing, so outages are kept rare.
	faults = append(faults, faults[:3]...)
	if s.Nodes > 1 {
		killed := fault{"NATS node killed", 4 * time.Second, restart(func(n *rig.Node) error { n.Kill(); return nil })}
		faults = append(faults, killed, killed)
		for _, stream := range []string{ns.Stream(), ns.Stream(), ns.Stream(), ns.Stream(), ns.ChangesStream(), "KV_" + ns.Bucket()} {
			faults = append(faults, fault{"NATS leader changed", 0, func(context.Context, time.Duration) error { return s.stepDown(stream) }})
		}
	}
	return &lane{target: "nats", share: 5, faults: faults, before: pick(d, s.replicas...).aimMostly}
}

// victim picks a node: more often than not, the one that leads the event stream.
func (s *site) victim(ctx context.Context, d dice) *rig.Node {
	node, wantLeader := pick(d, s.nats.Nodes...), d.percent(50)
	if s.Nodes > 1 && wantLeader {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if stream, err := s.js.Stream(ctx, ns.Stream()); err == nil {
			if i := slices.IndexFunc(s.nats.Nodes, leads(stream.CachedInfo())); i >= 0 {
				node = s.nats.Nodes[i]
			}
		}
	}
	s.journal.Printf("nats: the node is %s", node.Name)
	return node
}

func leads(info *jetstream.StreamInfo) func(*rig.Node) bool {
	return func(n *rig.Node) bool { return info.Cluster != nil && n.Name == info.Cluster.Leader }
}

func (s *site) stepDown(stream string) error {
	s.journal.Printf("nats: the stream is %s", stream)
	return rig.Until(func() error {
		reply, err := s.nc.Request("$JS.API.STREAM.LEADER.STEPDOWN."+stream, nil, 2*time.Second)
		if err == nil && !bytes.Contains(reply.Data, []byte(`"success":true`)) {
			err = fmt.Errorf("step down: %s", reply.Data)
		}
		return err
	})
}
