package emitter

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/belfry/belfry/internal/catalog"
)

func TestTheQueueAgreesWithASearch(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var q queue
	entries, queued, lined := make([]*entry, 2000), map[*entry]bool{}, 0
	for i := range entries {
		entries[i] = &entry{def: &catalog.Def{Name: strconv.Itoa(i)}}
	}
	for step := range 40_000 {
		e := entries[r.IntN(len(entries))]
		if draining := step/2000%2 == 1; draining && q.first() != nil {
			e = q.first()
			q.remove(e)
			delete(queued, e)
		} else {
			q.remove(e)
			e.wake, queued[e] = int64(step/4000+r.IntN(2)), true
			q.add(e)
		}
		if r.IntN(50) == 0 {
			q.lineUp()
			lined += len(q.lined)
		}
		if step%10 != 0 {
			continue
		}
		want := int64(catalog.Never)
		for e := range queued {
			want = min(want, e.wake)
		}
		if q.wake() != want || len(queued) > 0 && !queued[q.first()] {
			t.Fatalf("step %d: the queue wakes at %d, want %d", step, q.wake(), want)
		}
	}
	if lined == 0 {
		t.Fatal("no crowd was ever lined up")
	}
}
