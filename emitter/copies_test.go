package emitter

import (
	"slices"
	"testing"
)

func TestTheOldestCopiesAreRenewedFirstAndSmallOnesTogether(t *testing.T) {
	for rows, want := range map[int][]int{600: {15, 8, 0, 1}, 6000: {15, 8}, 60_000: {15}} {
		var got []int
		for _, next := range copyNext([]outdatedCopy{{0, rows, 900}, {1, rows, 900}, {8, rows, 40}, {15, rows, 0}}) {
			got = append(got, next.shard)
		}
		if !slices.Equal(got, want) {
			t.Errorf("with %d rows each it copies %v, want %v", rows, got, want)
		}
	}
}
