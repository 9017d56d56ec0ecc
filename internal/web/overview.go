package web

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/belfry/belfry/schemas"
)

// overview is the front page.
type overview struct {
	schemas.Status
	Plot plot
}

func (s site) overview(ctx context.Context, _ *http.Request) (overview, error) {
	status, err := s.Client.Status(ctx)
	return overview{status, plotLateness(status.LatenessHistory, time.Now())}, err
}

// Firing has an element for each shard: whether the replica fires it.
func (o overview) Firing(replica schemas.Replica) []bool {
	firing := make([]bool, o.Shards)
	for shard := range firing {
		firing[shard] = slices.Contains(replica.Shards, shard)
	}
	return firing
}

// Troubled reports whether any replica has a problem.
func (o overview) Troubled() bool {
	return slices.ContainsFunc(o.Replicas, func(r schemas.Replica) bool { return len(r.Problems) > 0 })
}
