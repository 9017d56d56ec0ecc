// Package store keeps each schedule's progress, and the shards' leases, in
// Redis. Nothing here is needed to keep the promise: progress can be rebuilt
// from the stream, and a lease only says who should work.
package store

import (
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/belfry/belfry/schemas"
)

// Store is one namespace in Redis.
type Store struct {
	redis redis.UniversalClient
	ns    schemas.Namespace
}

// New returns the namespace's store.
func New(client redis.UniversalClient, ns schemas.Namespace) *Store { return &Store{client, ns} }

// headerField holds a checkpoint's header among its rows. It is no valid name.
const headerField = "!checkpoint"

// leasesKey is a hash of the replicas and of who holds each shard.
func (s *Store) leasesKey() string { return string(s.ns) + ":leases" }

// progressKey is a hash of a shard's rows by name. The braces put a shard's
// keys in one slot of a cluster.
func (s *Store) progressKey(shard int) string {
	return string(s.ns) + ":{" + strconv.Itoa(shard) + "}:progress"
}

// draftKey is where a whole checkpoint is written before it replaces the last.
func (s *Store) draftKey(shard int, draft string) string {
	return s.progressKey(shard) + ":draft:" + draft
}
