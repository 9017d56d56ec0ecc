package loop

import (
	"testing"
	"time"
)

func TestGiveWayKeepsWorkClearOfTheWholeSecond(t *testing.T) {
	const ms = time.Millisecond
	for at, want := range map[time.Duration]time.Duration{0: 10 * ms, 9 * ms: ms, 10 * ms: 0, 500 * ms: 0, 899 * ms: 0, 900 * ms: 110 * ms, 999 * ms: 11 * ms} {
		if got := GiveWay(time.Unix(1.8e9, int64(at)), 100*ms); got != want {
			t.Errorf("at %s it waits %s, want %s", at, got, want)
		}
	}
}
