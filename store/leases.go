package store

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// LeaseTTL is how long after its last renewal a replica's shards go to others.
const LeaseTTL = 3 * time.Second

//go:embed lease.lua
var leaseSource string

var leaseScript = redis.NewScript(leaseSource)

// Mode is what a replica asks of Lease.
type Mode string

// The modes.
const (
	// Stay renews the replica's place.
	Stay Mode = "stay"
	// Alone is Stay for a replica that knows no other to be running: it need
	// not wait for the leases of dead ones to expire.
	Alone Mode = "alone"
	// Leave gives up the place and every shard.
	Leave Mode = "leave"
)

// Grant is a replica's leases.
type Grant struct {
	Held []int
	// Share is how many it should hold. It gives up any more by leaving them
	// out of its next call, once it has stopped firing them.
	Share int
}

// Lease renews the shards that the replica means to keep, unless another has
// them by now, frees its others, and grants it free ones up to its share. keep
// has an element for each shard.
func (s *Store) Lease(ctx context.Context, replica string, mode Mode, keep []bool) (Grant, error) {
	marks := make([]byte, len(keep))
	for shard, kept := range keep {
		if marks[shard] = '0'; kept {
			marks[shard] = '1'
		}
	}
	reply, err := leaseScript.Run(ctx, s.redis, []string{s.leasesKey()}, replica, string(mode), LeaseTTL.Milliseconds(), marks).Int64Slice()
	if err != nil {
		return Grant{}, fmt.Errorf("renew leases in Redis: %w", err)
	}
	grant := Grant{Share: int(reply[0])}
	for _, shard := range reply[1:] {
		grant.Held = append(grant.Held, int(shard))
	}
	return grant, nil
}
