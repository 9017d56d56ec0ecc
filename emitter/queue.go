package emitter

import (
	"container/heap"
	"slices"
	"strings"

	"github.com/belfry/belfry/internal/catalog"
)

// crowd is how many entries that are due together count as a burst.
const crowd = 256

// queue orders entries by the time that each next needs attention. An entry's
// index is its place in the heap plus 1, or minus that in lined, or 0.
type queue struct {
	heap byWake
	// lined holds a crowd that was taken out of the heap ahead of time, last
	// first. An entry that has left it is nil, but the last never is.
	lined []*entry
}

// first returns the earliest entry, or nil.
func (q *queue) first() *entry {
	var first *entry
	if len(q.heap) > 0 {
		first = q.heap[0]
	}
	if n := len(q.lined); n > 0 && (first == nil || q.lined[n-1].wake < first.wake) {
		first = q.lined[n-1]
	}
	return first
}

func (q *queue) wake() int64 {
	if first := q.first(); first != nil {
		return first.wake
	}
	return catalog.Never
}

func (q *queue) add(e *entry) { heap.Push(&q.heap, e) }

func (q *queue) remove(e *entry) {
	if e.index > 0 {
		heap.Remove(&q.heap, int(e.index-1))
	} else if e.index < 0 {
		q.lined[-e.index-1], e.index = nil, 0
		for n := len(q.lined); n > 0 && q.lined[n-1] == nil; n-- {
			q.lined = q.lined[:n-1]
		}
	}
}

// crowded reports whether a crowd is due by that instant. In the heap it goes
// by one deep place, so it can overlook a small crowd.
func (q *queue) crowded(by int64) bool {
	return len(q.lined) >= crowd && q.lined[len(q.lined)-1].wake <= by || len(q.heap) >= crowd && q.heap[crowd-1].wake <= by
}

// lineUp prepares the next crowd, if one is next. The burst then needs no heap,
// and goes out by name, which NATS's index of subjects takes in faster.
func (q *queue) lineUp() {
	at := q.wake()
	if len(q.heap) < crowd || q.heap[crowd-1].wake > at {
		return
	}
	// What is lined up already is lined up again with the rest, or after it.
	for _, e := range q.lined {
		if e != nil {
			q.add(e)
		}
	}
	q.lined = nil
	type named struct {
		name  string
		entry *entry
	}
	var all []named
	for q.wake() == at {
		e := heap.Pop(&q.heap).(*entry)
		all = append(all, named{e.def.Name, e})
	}
	slices.SortFunc(all, func(a, b named) int { return strings.Compare(b.name, a.name) })
	for i, one := range all {
		one.entry.index, q.lined = -int32(i+1), append(q.lined, one.entry)
	}
}

type byWake []*entry

func (h byWake) Len() int           { return len(h) }
func (h byWake) Less(i, j int) bool { return h[i].wake < h[j].wake }

func (h byWake) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = int32(i+1), int32(j+1)
}

func (h *byWake) Push(x any) {
	e := x.(*entry)
	*h = append(*h, e)
	e.index = int32(len(*h))
}

func (h *byWake) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last], *h, e.index = nil, (*h)[:last], 0
	return e
}
