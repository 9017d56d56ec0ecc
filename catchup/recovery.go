package catchup

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/belfry/belfry/emitter"
	"github.com/belfry/belfry/internal/loop"
)

// roundEvery is how often catch-ups are sent.
const roundEvery = 10 * time.Millisecond

// Shards is the emitter, which rechecks and publishes what recovery proposes.
type Shards interface {
	Do(ctx context.Context, shard int, fn func(s *emitter.Shard, now int64)) error
	// Busy reports whether a live trigger is waiting.
	Busy() bool
}

// Config wires a Recovery into its replica.
type Config struct {
	Shards Shards
	Now    func() int64
	// Rate is catch-ups a second, and Limit the `latest` catch-ups of one pass.
	Rate, Limit int
	// Grace is how far a planned catch-up may age past catch_up_max_age in the lane.
	Grace int64
	// ShardsAtOnce is how many may have missed records on their way. With fewer than two, their order is fixed.
	ShardsAtOnce int
}

// Recovery records gaps and runs the catch-up lane.
type Recovery struct {
	cfg         Config
	passes      loop.Mailbox[[][]emitter.Gap]
	found, work loop.Signal

	mu     sync.Mutex
	lane   []string
	inLane map[string]struct{}
	// waiting holds schedules that are paused or outside their windows, until when.
	waiting     map[string]int64
	nextOpening int64
}

// New returns a Recovery with nothing to do.
func New(cfg Config) *Recovery {
	return &Recovery{cfg: cfg, found: loop.NewSignal(), work: loop.NewSignal(), inLane: map[string]struct{}{}, waiting: map[string]int64{}}
}

// Gaps starts a pass. It never blocks.
func (r *Recovery) Gaps(gaps [][]emitter.Gap) {
	r.passes.Put(gaps)
	r.found.Send()
}

// Run works until ctx ends. Spans go on record whatever the rate.
func (r *Recovery) Run(ctx context.Context) {
	var passes sync.WaitGroup
	defer passes.Wait()
	passes.Go(func() {
		for r.found.Wait(ctx, time.Hour) {
			for _, gaps := range r.passes.Take(r.passes.Len()) {
				passes.Go(func() { r.Pass(ctx, gaps...) })
			}
		}
	})
	limiter := rate.NewLimiter(rate.Limit(r.cfg.Rate), r.cfg.Rate/25+1)
	for loop.Sleep(ctx, roundEvery) {
		now := time.Now()
		if n := int(limiter.TokensAt(now)); n > 0 && !r.cfg.Shards.Busy() {
			sent, visited := r.Round(ctx, n)
			if limiter.AllowN(now, sent); visited == 0 {
				r.work.Wait(ctx, loop.Beat(time.Second))
			}
		}
	}
}
