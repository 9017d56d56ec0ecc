package emitter

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/belfry/belfry/internal/catalog"
)

func TestACrowdComesBackInTheOrderInWhichItLeft(t *testing.T) {
	var q queue
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(4 * crowd) {
		q.add(&entry{def: &catalog.Def{Name: strconv.Itoa(i)}, wake: 1})
	}
	q.lineUp()
	for second := int64(1); second <= 3; second++ {
		var fired []*entry
		for q.wake() == second {
			fired = append(fired, q.first())
			q.remove(q.first())
		}
		if len(fired) != 4*crowd || !slices.IsSortedFunc(fired, func(a, b *entry) int { return cmp.Compare(a.def.Name, b.def.Name) }) {
			t.Fatalf("second %d: %d left the queue, or not by name", second, len(fired))
		}
		q.add(&entry{def: &catalog.Def{Name: "another"}, wake: 100})
		for _, e := range fired {
			e.wake++
			q.add(e)
		}
	}
}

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
			lined += q.line.count / crowd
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
