package replica

import (
	"context"
	"os"
	"runtime"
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
	// bytesToSettle is the room that a schedule gets for a recovery or an edit.
	bytesToSettle = 800
)

// paceCollector keeps the garbage collector to that headroom, unless GOGC is
// set. Nearly all of a large heap is schedules that stay, and Go's default of
// letting it double would double the memory that they need.
func (r *replica) paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live, percent, most := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 0, 0
	for ok := true; ok; ok = loop.Sleep(ctx, loop.Beat(250*time.Millisecond)) {
		var awaited uint64
		var unsettled int
		if s := r.session.Load(); s != nil {
			if unsettled = s.emitter.Unsettled(); !s.control.Loaded() {
				awaited = s.awaited
			}
		}
		// The room stays until most of the work is done.
		if most = max(most, unsettled); unsettled < most/20 {
			if most*bytesToSettle > leastHeadroom {
				// A collection holds timers up, so it waits for the rest and begins just after a whole second.
				loop.Sleep(ctx, time.Second+loop.GiveWay(time.Now(), 980*time.Millisecond))
				runtime.GC() // with the room gone first, all that allocates would have to stop and collect
			}
			most = unsettled
		}
		metrics.Read(live)
		if next := collectorPercent(live[0].Value.Uint64(), awaited, uint64(most)); next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
	}
}

// collectorPercent is by how much a live heap may grow before it is collected.
// While awaited schedules are being loaded, garbage may use the room of those
// yet to come. While many are being settled, time counts for more than memory.
func collectorPercent(live, awaited, settling uint64) int {
	live = max(live, leastHeadroom/4)
	goal := max(live+leastHeadroom, live+settling*bytesToSettle, awaited*bytesPerSchedule)
	return max(leastPercent, int(100*(goal-live)/live))
}
