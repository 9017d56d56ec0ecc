package store

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/rig"
)

// onEachRedis runs a test on a real server and on the one inside belfry dev.
func onEachRedis(t *testing.T, test func(*testing.T, *Store)) {
	for name, start := range map[string]func(*testing.T) string{
		"server":     func(t *testing.T) string { return rig.NewRedis(t, rig.RedisConfig{}).Addr() },
		"in-process": func(t *testing.T) string { return miniredis.RunT(t).Addr() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := redis.NewClient(&redis.Options{Addr: start(t)})
			defer client.Close()
			test(t, New(client, "belfry"))
		})
	}
}

func rows(n int, cursor int64) []progress.Row {
	all := make([]progress.Row, n)
	for i := range all {
		all[i] = progress.Row{Name: fmt.Sprintf("s%05d", i), Created: 1, State: progress.State{Cursor: cursor, LastFired: cursor * 1e6}}
	}
	return all
}

func requireHeld(t *testing.T, s *Store, header progress.Header, want []progress.Row) {
	t.Helper()
	got, err := s.Load(t.Context(), 3)
	slices.SortFunc(got.Rows, func(a, b progress.Row) int { return strings.Compare(a.Name, b.Name) })
	if err != nil || got.Header != header || !reflect.DeepEqual(got.Rows, want) {
		t.Fatalf("Redis holds %+v with %d rows (%v), want %+v with %d", got.Header, len(got.Rows), err, header, len(want))
	}
}

func TestCheckpoints(t *testing.T) {
	onEachRedis(t, func(t *testing.T, s *Store) {
		ctx, first, second := t.Context(), progress.Header{Term: 5, Seq: 10}, progress.Header{Term: 5, Seq: 20}
		requireHeld(t, s, progress.Header{}, []progress.Row{})
		rig.Must(t, s.Save(ctx, 3, progress.Checkpoint{Header: first, Rows: rows(9000, 1)}, progress.Header{}))
		requireHeld(t, s, first, rows(9000, 1))
		if ttl := s.redis.TTL(ctx, "belfry:{3}:progress").Val(); ttl != -1 {
			t.Fatalf("the checkpoint expires in %v", ttl)
		}

		changes := progress.Checkpoint{Header: second, Partial: true, Rows: append(rows(2, 2), progress.Row{Name: "s08999"})}
		rig.Must(t, s.Save(ctx, 3, changes, first))
		want := append(rows(2, 2), rows(8999, 1)[2:]...)
		requireHeld(t, s, second, want)
		if got, err := s.Rows(ctx, 3, []string{"nobody", "s00001"}); err != nil || !reflect.DeepEqual(got, []progress.Row{{}, want[1]}) {
			t.Fatalf("got %+v, %v", got, err)
		}

		// As after a rollback: the changes do not build on what is there.
		changes.Seq = 30
		if err := s.Save(ctx, 3, changes, first); !errors.Is(err, ErrBehind) {
			t.Fatalf("got %v, want ErrBehind", err)
		}
		if err := s.Save(ctx, 3, progress.Checkpoint{Header: progress.Header{Term: 4, Seq: 99}}, second); !errors.Is(err, ErrSuperseded) {
			t.Fatalf("an earlier owner got %v, want ErrSuperseded", err)
		}
		requireHeld(t, s, second, want)

		// A later term wins with a lower sequence, as on a stream that was created again.
		later := progress.Header{Term: 6, Seq: 1}
		rig.Must(t, s.Save(ctx, 3, progress.Checkpoint{Header: later, Rows: rows(1, 3)}, progress.Header{}))
		requireHeld(t, s, later, rows(1, 3))
	})
}

func TestAKeyOfAnotherTypeIsReplacedAndANewerFormatIsNot(t *testing.T) {
	onEachRedis(t, func(t *testing.T, s *Store) {
		cp := progress.Checkpoint{Header: progress.Header{Term: 1}, Rows: rows(1, 1)}
		rig.Must(t, s.redis.Set(t.Context(), s.progressKey(3), "junk", 0).Err())
		rig.Must(t, s.Save(t.Context(), 3, cp, progress.Header{}))
		requireHeld(t, s, cp.Header, cp.Rows)

		rig.Must(t, s.redis.HSet(t.Context(), s.progressKey(3), headerField, `{"format":2}`).Err())
		if err := s.Save(t.Context(), 3, cp, progress.Header{}); !errors.Is(err, catalog.ErrNewerFormat) {
			t.Fatalf("got %v, want ErrNewerFormat", err)
		}
	})
}

// holder renews as a replica does, giving up what is beyond its share.
type holder struct {
	id   string
	held []int
}

func (h *holder) lease(t *testing.T, s *Store, mode Mode) int {
	t.Helper()
	keep := make([]bool, catalog.Shards)
	for _, shard := range h.held {
		keep[shard] = true
	}
	grant, err := s.Lease(t.Context(), h.id, mode, keep)
	rig.Must(t, err)
	h.held = grant.Held[:min(len(grant.Held), grant.Share)]
	return len(grant.Held)
}

func requireShares(t *testing.T, s *Store, holders []*holder, want ...int) {
	t.Helper()
	var got, all []int
	for range 3 {
		for _, h := range holders {
			h.lease(t, s, Stay)
		}
	}
	for _, h := range holders {
		got, all = append(got, len(h.held)), append(all, h.held...)
	}
	if slices.Sort(all); !slices.Equal(got, want) || len(slices.Compact(all)) != catalog.Shards {
		t.Fatalf("the shares are %v of %v, want %v of every shard", got, all, want)
	}
}

func TestShardsSpreadEvenlyAsReplicasComeAndGo(t *testing.T) {
	onEachRedis(t, func(t *testing.T, s *Store) {
		a, b, c := &holder{id: "a"}, &holder{id: "b"}, &holder{id: "c"}
		if got := a.lease(t, s, Alone); got != 16 {
			t.Fatalf("the only replica got %d shards", got)
		}
		if got := b.lease(t, s, Stay); got != 0 {
			t.Fatalf("a newcomer got %d shards that had not been given up", got)
		}
		requireShares(t, s, []*holder{a, b, c}, 6, 5, 5)
		b.lease(t, s, Leave)
		requireShares(t, s, []*holder{a, c}, 8, 8)

		// a's place expires.
		rig.Must(t, s.redis.HSet(t.Context(), s.leasesKey(), "replica:a", 1).Err())
		requireShares(t, s, []*holder{c}, 16)
		if got := a.lease(t, s, Stay); got != 0 {
			t.Fatalf("a replica that came back kept %d shards that another has", got)
		}
	})
}

func TestAnEmptiedRedisMovesNoShard(t *testing.T) {
	onEachRedis(t, func(t *testing.T, s *Store) {
		a, b := &holder{id: "a"}, &holder{id: "b"}
		a.lease(t, s, Alone)
		requireShares(t, s, []*holder{a, b}, 8, 8)
		before := slices.Clone(b.held)
		rig.Must(t, s.redis.FlushAll(t.Context()).Err())
		if got := a.lease(t, s, Stay); got != 8 {
			t.Fatalf("the first to renew has %d shards", got)
		}
		if b.lease(t, s, Stay); !slices.Equal(b.held, before) {
			t.Fatalf("the second has %v, and had %v", b.held, before)
		}
	})
}
