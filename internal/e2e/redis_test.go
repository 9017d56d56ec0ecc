package e2e

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
	"github.com/belfry/belfry/store"
)

func redisClient(t *testing.T, r *rig.Redis) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: r.Addr(), ReadTimeout: rig.Patience})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// awaitCheckpoint waits until Redis holds a last-fired time after a given one
// for each name, read as the manual says.
func (s site) awaitCheckpoint(client redis.Cmdable, names []string, after time.Time) {
	s.Helper()
	for _, name := range names {
		key := fmt.Sprintf("%s:{%d}:progress", s.ns, s.get(name).Shard)
		eventually(s.T, name+" in "+key, func() (bool, any) {
			value, err := client.HGet(background, key, name).Result()
			text, _, _ := strings.Cut(value, " ")
			lastFired, _ := time.Parse(time.RFC3339, text)
			return lastFired.After(after), fmt.Sprint(value, err)
		})
	}
}

// awaitProblem waits until status lists a problem that has the text, and returns it.
func (s site) awaitProblem(text string) (problem string) {
	s.Helper()
	eventually(s.T, "a problem about "+text, func() (bool, any) {
		replicas := s.status().Replicas
		for _, replica := range replicas {
			for _, problem = range replica.Problems {
				if containsFold(problem, text) {
					return true, nil
				}
			}
		}
		return false, replicas
	})
	return problem
}

func (s site) awaitNoProblem() {
	s.Helper()
	eventually(s.T, "no problems", func() (bool, any) {
		status := s.status()
		healthy := status.Attended
		for _, replica := range status.Replicas {
			healthy = healthy && len(replica.Problems) == 0
		}
		return healthy, status.Replicas
	})
}

func TestRedisTrouble(t *testing.T) {
	t.Parallel()
	type step func(*rig.Redis, *redis.Client) error
	command := func(args ...any) step {
		return func(_ *rig.Redis, c *redis.Client) error { return c.Do(background, args...).Err() }
	}
	restart := func(r *rig.Redis, _ *redis.Client) error { return r.Restart() }
	for name, c := range map[string]struct {
		begin, end step
		reported   bool
	}{
		"down, then empty": {func(r *rig.Redis, _ *redis.Client) error { r.Kill(); return nil }, restart, true},
		"frozen": {
			func(r *rig.Redis, _ *redis.Client) error { r.Freeze(); return nil },
			func(r *rig.Redis, _ *redis.Client) error { r.Thaw(); return nil }, true,
		},
		"full":        {command("config", "set", "maxmemory", 1), command("config", "set", "maxmemory", 0), true},
		"emptied":     {command("flushall"), command("flushall"), false},
		"rolled back": {command("save"), restart, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := deploy(t)
			client := redisClient(t, d.redis)
			d.put("done", `{"at":"now"}`)
			names := d.ticks()
			d.awaitCheckpoint(client, names, time.Time{})

			d.must(c.begin(d.redis, client))
			// Changes and firing go on, for longer than a lease lasts.
			d.put("meanwhile", everySecond)
			names = append(names, "meanwhile")
			d.allFirePast(names, soon(4))
			if c.reported {
				d.awaitProblem("Redis")
			}
			d.must(c.end(d.redis, client))
			d.awaitCheckpoint(client, names, time.Now())
			d.awaitCheckpoint(client, []string{"done"}, time.Time{})
			d.awaitNoProblem()

			d.belfry.Kill()
			d.restart()
			d.allKeepPromise(names)
			d.live("done").has(1)
		})
	}
}

func TestReplicaDiesWhileRedisIsDown(t *testing.T) {
	t.Parallel()
	d := deploy(t, "BELFRY_GRACE=1s")
	names := d.ticks()
	d.redis.Kill()
	d.allFirePast(names, time.Now())
	d.belfry.Kill()
	d.must(d.belfry.Start())
	d.awaitProblem("Redis")
	equal(t, "attended", d.status().Attended, false)
	d.put("meanwhile", everySecond)
	time.Sleep(3 * time.Second)

	d.must(d.redis.Restart())
	names = append(names, "meanwhile")
	for _, name := range names {
		d.missed(name).first()
	}
	d.allKeepPromise(names)
}

func TestRedisSentinel(t *testing.T) {
	t.Parallel()
	const shared = "requirepass data-secret\nmasterauth data-secret\nrepl-diskless-sync-delay 0\n"
	primary := rig.NewRedis(t, rig.RedisConfig{Config: shared})
	standby := rig.NewRedis(t, rig.RedisConfig{Config: shared + fmt.Sprint("replicaof 127.0.0.1 ", primary.Port)})
	copied := redis.NewClient(&redis.Options{Addr: standby.Addr(), Password: "data-secret"})
	defer copied.Close()
	eventually(t, "the standby to follow", func() (bool, any) {
		info := copied.Info(background, "replication").Val()
		return strings.Contains(info, "master_link_status:up"), info
	})
	sentinel := rig.NewRedis(t, rig.RedisConfig{Args: []string{"--sentinel"}, Config: fmt.Sprintf(`
		requirepass sentinel-secret
		sentinel monitor main 127.0.0.1 %d 1
		sentinel auth-pass main data-secret
		sentinel down-after-milliseconds main 2000
		sentinel failover-timeout main 5000`, primary.Port)})
	rig.Must(t, sentinel.WaitLog("+slave"))

	url := "redis://:sentinel-secret@" + sentinel.Addr() + "?master_name=main"
	s := attach(t, rig.Serve(t, rig.NewNATS(t, rig.NATSConfig{}).URL(), url, "BELFRY_REDIS_MODE=sentinel", "BELFRY_REDIS_PASSWORD=data-secret"))
	names := s.ticks()
	s.awaitCheckpoint(copied, names, time.Time{})

	primary.Kill()
	s.awaitCheckpoint(copied, names, time.Now())
	s.belfry.Kill()
	s.restart()
	s.allKeepPromise(names)
	s.keepsSecrets("sentinel-secret", "data-secret")
}

func TestRedisCluster(t *testing.T) {
	t.Parallel()
	var nodes []*redis.Client
	var addrs []string
	firstBus := rig.Port(t)
	for i, bus := range []int{firstBus, rig.Port(t), rig.Port(t)} {
		r := rig.NewRedis(t, rig.RedisConfig{Config: "cluster-enabled yes\ncluster-port " + strconv.Itoa(bus)})
		nodes, addrs = append(nodes, redisClient(t, r)), append(addrs, r.Addr())
		const slots = 16384
		rig.Must(t, nodes[i].ClusterAddSlotsRange(background, i*slots/3, (i+1)*slots/3-1).Err())
		host, port, err := net.SplitHostPort(addrs[0])
		rig.Must(t, err)
		rig.Must(t, nodes[i].Do(background, "cluster", "meet", host, port, firstBus).Err())
	}
	for _, node := range nodes {
		eventually(t, "the cluster to form", func() (bool, any) {
			info := node.ClusterInfo(background).Val()
			return strings.Contains(info, "cluster_state:ok"), info
		})
	}
	cluster := redis.NewClusterClient(&redis.ClusterOptions{Addrs: addrs})
	defer cluster.Close()

	url := "redis://" + addrs[0] + "?addr=" + addrs[1]
	s := attach(t, rig.Serve(t, rig.NewNATS(t, rig.NATSConfig{}).URL(), url, "BELFRY_REDIS_MODE=cluster"))
	names := s.ticks()
	s.awaitCheckpoint(cluster, names, time.Time{})
	for _, node := range nodes {
		s.must(node.FlushAll(background).Err())
	}
	s.awaitCheckpoint(cluster, names, time.Now())
	s.belfry.Kill()
	s.restart()
	s.allKeepPromise(names)
}

// A start folds the settled revisions into one, and must keep those that follow.
func TestAStartKeepsTheRevisionsThatHaveYetToFire(t *testing.T) {
	t.Parallel()
	d := deploy(t, "BELFRY_GRACE=1s")
	call[schemas.TimetableView](d.site, schemas.VerbTimetablePut, "shared", rarely)
	d.put("user", `{"timetable":"shared"}`)
	call[schemas.TimetableView](d.site, schemas.VerbTimetablePut, "shared", everySecond)
	settled := d.put("own", everySecond).Revision
	client := redisClient(t, d.redis)
	for shard := range catalog.Shards {
		eventually(t, "a checkpoint with every revision settled", func() (bool, any) {
			h, err := store.New(client, d.ns).Header(background, shard)
			return h.Settled >= settled, fmt.Sprint(h, err)
		})
	}
	d.belfry.Kill()

	// Without Redis a replica saves edits, and fires nothing.
	d.redis.Freeze()
	d.must(d.belfry.Start())
	d.awaitProblem("Redis")
	last := soon(2)
	time.Sleep(time.Until(last))
	call[schemas.TimetableView](d.site, schemas.VerbTimetablePut, "shared", rarely)
	d.put("own", rarely)
	d.belfry.Kill()
	d.redis.Thaw()
	d.restart()
	for _, name := range []string{"user", "own"} {
		if span := d.missed(name).first(); span.To.Before(last) || span.Reason != schemas.ReasonEdited {
			t.Errorf("%s was edited after %s, and its record is %+v", name, last, span)
		}
	}
}
