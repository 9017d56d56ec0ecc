package replica

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/belfry/belfry/internal/loop"
)

// Between two collections the heap may grow by this many bytes, or by this
// percentage if that is more.
const (
	leastHeadroom = 32 << 20
	leastPercent  = 30
)

// paceCollector keeps the garbage collector to that headroom, unless GOGC is
// set. Nearly all of a large heap is schedules that stay, and Go's default of
// letting it double would double the memory that they need.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live, percent := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 0
	for ok := true; ok; ok = loop.Sleep(ctx, 250*time.Millisecond) {
		metrics.Read(live)
		if next := max(leastPercent, int(100*leastHeadroom/max(live[0].Value.Uint64(), leastHeadroom/4))); next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
	}
}
