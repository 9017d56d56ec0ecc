package replica

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/belfry/belfry/internal/loop"
)

const (
	// Between two collections the heap may grow by this many bytes, or by this
	// percentage if that is more.
	leastHeadroom = 32 << 20
	leastPercent  = 20
	// bytesPerSchedule is about the heap that a plain one comes to need, with its headroom.
	bytesPerSchedule = 420
	// quickPace is how often the percentage is set while the heap may be growing fast.
	quickPace = 100 * time.Millisecond
)

// paceCollector keeps the garbage collector to that headroom, unless GOGC is
// set. Nearly all of a large heap is schedules that stay, and Go's default of
// letting it double would double the memory that they need. While the bucket is
// being read, garbage may use the room of the schedules that are yet to come.
func (r *replica) paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live, percent := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 0
	for pause := time.Duration(0); loop.Sleep(ctx, pause); {
		var awaited uint64
		switch s := r.session.Load(); {
		case s == nil:
			pause = quickPace
		case !s.control.Loaded():
			pause, awaited = quickPace, s.awaited
		default:
			pause = loop.Beat(time.Second)
		}
		metrics.Read(live)
		if next := collectorPercent(live[0].Value.Uint64(), awaited); next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
	}
}

// collectorPercent is by how much a live heap may grow before it is collected,
// while that many schedules in all are being loaded.
func collectorPercent(live, awaited uint64) int {
	live = max(live, leastHeadroom/4)
	goal := max(live+leastHeadroom, awaited*bytesPerSchedule)
	return max(leastPercent, int(100*(goal-live)/live))
}
