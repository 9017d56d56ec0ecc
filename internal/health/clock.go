package health

import (
	"fmt"
	"sync/atomic"
	"time"
)

const (
	// hole is the longest break in a replica's pulse that is no interruption.
	hole = time.Second
	// mostSkew is how far ahead of NATS's clock a replica may be and still fire.
	mostSkew = 5 * time.Second
	// mostDoubt caps what a slow reply adds to a measured difference.
	mostDoubt = 50 * time.Millisecond
)

// Clock is the host's wall clock, held back to NATS's where it is ahead. It
// also notices interruptions. Instants are Unix microseconds.
type Clock struct {
	// Wall reads the host's clock.
	Wall func() time.Time

	ahead atomic.Int64 // of NATS; negative if behind
	beat  atomic.Int64
	epoch atomic.Int64
}

// Now is the time by which triggers fire: never later than either clock.
func (c *Clock) Now() int64 { return c.Wall().UnixMicro() - max(c.ahead.Load(), 0) }

// NATS is NATS's time, by which saves are stamped, as queued changes are.
func (c *Clock) NATS() int64 { return c.Wall().UnixMicro() - c.ahead.Load() }

// Epoch counts interruptions. It is also the pulse: called several times a
// second, it sees a freeze, a sleep or a jump of the clock as a hole. Timers
// cannot, since they stand still while the host sleeps.
func (c *Clock) Epoch() int64 {
	for {
		last := c.beat.Load()
		now := c.Wall().UnixMicro()
		if last != 0 && max(now-last, last-now) > hole.Microseconds() {
			c.Interrupt() // before the beat, so that no other caller misses it
		}
		if c.beat.CompareAndSwap(last, now) {
			return c.epoch.Load()
		}
	}
}

// Interrupt starts a new epoch.
func (c *Clock) Interrupt() { c.epoch.Add(1) }

// Compare takes in a time that NATS read between the host's times sent and
// received. A difference counts only if that round trip cannot explain it.
func (c *Clock) Compare(sent, nats, received time.Time) {
	least, most := sent.Round(0).Sub(nats), received.Round(0).Sub(nats)
	switch known := time.Duration(c.ahead.Load()) * time.Microsecond; {
	case most-least > mostDoubt && known >= least && known <= most:
		// A slow reply that agrees with what is known tells nothing new.
	case least > 0:
		c.ahead.Store(min(most, least+mostDoubt).Microseconds())
	default:
		c.ahead.Store(min(most, 0).Microseconds())
	}
}

// Fit reports whether the clock is close enough to NATS's to fire by.
func (c *Clock) Fit() bool { return c.ahead.Load() <= mostSkew.Microseconds() }

// Skew says what is wrong with the clock, if anything.
func (c *Clock) Skew() error {
	switch ahead := (time.Duration(c.ahead.Load()) * time.Microsecond).Round(100 * time.Millisecond); {
	case !c.Fit():
		return fmt.Errorf("this host's clock is %s ahead of NATS's, more than %s, so it takes no shards: set both by NTP", ahead, mostSkew)
	case -ahead > mostSkew:
		return fmt.Errorf("this host's clock is %s behind NATS's, so its triggers are that late: set both by NTP", -ahead)
	}
	return nil
}
