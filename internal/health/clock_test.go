package health

import (
	"testing"
	"time"
)

func TestAHoleInThePulseIsAnInterruption(t *testing.T) {
	now := time.Unix(1e9, 0)
	clock := Clock{Wall: func() time.Time { return now }}
	clock.Epoch()
	for _, step := range []struct {
		by   time.Duration
		want int64
	}{{900 * time.Millisecond, 0}, {900 * time.Millisecond, 0}, {8 * time.Hour, 1}, {0, 1}, {-time.Hour, 2}} {
		if now = now.Add(step.by); clock.Epoch() != step.want {
			t.Fatalf("after %v the epoch is %d, want %d", step.by, clock.Epoch(), step.want)
		}
	}
}

func TestTheClockWaitsOutWhatItIsMeasurablyAhead(t *testing.T) {
	const ms = time.Millisecond
	now := time.Unix(1e9, 0)
	clock := Clock{Wall: func() time.Time { return now }}
	for _, c := range []struct {
		name                 string
		trip, nats           time.Duration // NATS's time, from when the request was sent
		heldBack, savesShift time.Duration
		fit, complains       bool
	}{
		{"in step", 2 * ms, ms, 0, 0, true, false},
		{"ahead", 2 * ms, -3000 * ms, 3002 * ms, -3002 * ms, true, false},
		{"a slow reply that agrees", 2000 * ms, -2000 * ms, 3002 * ms, -3002 * ms, true, false},
		{"far ahead", 2 * ms, -6000 * ms, 6002 * ms, -6002 * ms, false, true},
		{"set right, with a slow reply", 2000 * ms, 1000 * ms, 0, 0, true, false},
		{"far behind", 2 * ms, 9002 * ms, 0, 9000 * ms, true, true},
	} {
		clock.Compare(now, now.Add(c.nats), now.Add(c.trip))
		if clock.Now() != now.Add(-c.heldBack).UnixMicro() || clock.NATS() != now.Add(c.savesShift).UnixMicro() || clock.Fit() != c.fit || (clock.Skew() != nil) != c.complains {
			t.Errorf("%s: held back %d µs, saves shifted %d µs, fit %v, %v", c.name, now.UnixMicro()-clock.Now(), clock.NATS()-now.UnixMicro(), clock.Fit(), clock.Skew())
		}
	}
}
