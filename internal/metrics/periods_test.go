package metrics

import "testing"

func TestLatenessIsWithinATenthAndAgesOut(t *testing.T) {
	const at = 1000 * periodLength
	var ring periods
	var dues []int64
	for late := range int64(1000) {
		dues = append(dues, at-(late+1)*1000)
	}
	ring.add(dues, at)
	minute, history := ring.sumUp(at)
	if minute.Triggers != 1000 || minute.P50 < 500 || minute.P50 > 550 || minute.P99 < 990 || minute.Max != 1000 || len(history) != 1 {
		t.Fatalf("got %+v and %d periods", minute, len(history))
	}
	if minute, history = ring.sumUp(at + 7*periodLength); minute.Triggers != 0 || minute.P99 != 0 || len(history) != 1 {
		t.Fatalf("after a minute: %+v and %d periods", minute, len(history))
	}
	if _, history = ring.sumUp(at + 90*periodLength); len(history) != 0 {
		t.Fatalf("after fifteen minutes: %d periods", len(history))
	}
}
