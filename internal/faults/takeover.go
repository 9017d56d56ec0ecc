package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belfry/belfry/internal/rig"
)

// lead is how long before a burst is due a takeover's signal is sent.
const lead = 10 * time.Millisecond

// Takeover measures how long firing pauses when one of three replicas is
// killed, frozen or stopped: from the signal, sent just before a burst is due,
// until the stream has stored the last trigger of that burst.
func Takeover(ctx context.Context, cfg Config) (*Result, error) {
	ways := []struct {
		kind       string
		harm, mend func(*replica) error
		bursts     []int64
	}{
		{kind: "replica killed", harm: (*replica).kill, mend: (*replica).start},
		{kind: "replica frozen", harm: (*replica).freeze, mend: (*replica).thaw},
		{kind: "replica stopped", harm: (*replica).stop, mend: (*replica).start},
		{kind: "no fault"},
	}
	result, err := trial(ctx, cfg, 3, defaultGrace, func(s *site) error {
		d := s.dice("takeovers")
		err := s.populate(ctx, false)
		for i := 0; err == nil && i < s.Faults; i++ {
			way, r := &ways[i%3], pick(d, s.replicas...)
			due := time.Now().Add(d.between(3*time.Second, 4*time.Second)).Truncate(time.Second)
			way.bursts, ways[3].bursts = append(way.bursts, due.Unix()), append(ways[3].bursts, due.Unix()-1)
			sleep(ctx, time.Until(due.Add(-lead)))
			s.note(way.kind, r.name)
			err = way.harm(r)
			// The others must take its shards over before it returns.
			sleep(ctx, time.Second)
			err = errors.Join(err, ctx.Err(), s.awaitWithout(), way.mend(r), s.awaitEven())
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var figures strings.Builder
	for _, way := range ways {
		var pauses []time.Duration
		for _, due := range way.bursts {
			pauses = append(pauses, (lead + result.lateness.seconds[due].worst).Round(time.Millisecond))
		}
		if slices.Sort(pauses); len(pauses) > 0 {
			fmt.Fprintf(&figures, "  %-16s median %s, worst %s, of %d\n", way.kind+":", pauses[len(pauses)/2], pauses[len(pauses)-1], len(pauses))
		}
	}
	result.Figures = figures.String()
	if result.Missed > 0 {
		result.Failures = append(result.Failures, "a takeover took longer than the default grace")
	}
	return result, nil
}

// awaitWithout waits until one replica is absent and the others fire every shard.
func (s *site) awaitWithout() error {
	return rig.Until(func() error {
		status, err := rig.Attended(s.nc, ns)
		if err == nil && len(status.Replicas) >= len(s.replicas) {
			err = errors.New("every replica is still listed")
		}
		time.Sleep(100 * time.Millisecond)
		return err
	})
}
