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
// index is its place in the heap plus 1, or minus that in the line, or 0.
type queue struct {
	heap byWake
	line line
}

// line holds entries that are due together. A burst from it needs no heap, and
// goes out by name, which NATS's index of subjects takes in faster. A crowd that
// is due together again comes back in the order in which it left.
type line struct {
	// entries is nil where one has left, but not at head.
	entries     []*entry
	head, count int
	// last is the name that joined last, and jumbled is set once one has joined out of order.
	last    string
	jumbled bool
}

func (l *line) wake() int64 {
	if l.count == 0 {
		return catalog.Never
	}
	return l.entries[l.head].wake
}

func (l *line) join(e *entry) {
	l.entries, l.count = append(l.entries, e), l.count+1
	l.jumbled, l.last, e.index = l.jumbled || e.def.Name < l.last, e.def.Name, -int32(len(l.entries))
}

func (l *line) leave(e *entry) {
	l.entries[-e.index-1], e.index = nil, 0
	if l.count--; l.count == 0 {
		*l = line{entries: l.entries[:0]}
		return
	}
	for l.entries[l.head] == nil {
		l.head++
	}
}

// first returns the earliest entry, or nil.
func (q *queue) first() *entry {
	switch {
	case len(q.heap) > 0 && q.heap[0].wake <= q.line.wake():
		return q.heap[0]
	case q.line.count > 0:
		return q.line.entries[q.line.head]
	}
	return nil
}

func (q *queue) wake() int64 {
	if first := q.first(); first != nil {
		return first.wake
	}
	return catalog.Never
}

func (q *queue) add(e *entry) {
	l := &q.line
	if l.count < crowd && e.wake != l.wake() {
		q.disband()
	}
	// A line that is mostly holes takes no more, or edits would make it grow without end.
	if l.count == 0 || e.wake == l.wake() && len(l.entries) < 2*l.count+crowd {
		l.join(e)
	} else {
		heap.Push(&q.heap, e)
	}
}

// disband moves the line into the heap.
func (q *queue) disband() {
	for q.line.count > 0 {
		e := q.line.entries[q.line.head]
		q.line.leave(e)
		heap.Push(&q.heap, e)
	}
}

func (q *queue) remove(e *entry) {
	if e.index > 0 {
		heap.Remove(&q.heap, int(e.index-1))
	} else if e.index < 0 {
		q.line.leave(e)
	}
}

// crowded reports whether a crowd is due by that instant.
func (q *queue) crowded(by int64) bool {
	return q.line.count >= crowd && q.line.wake() <= by || q.heap.crowded(by)
}

// lineUp puts the next crowd, if one is next, in the line and in order.
func (q *queue) lineUp() {
	at := q.wake()
	if !q.heap.crowded(at) && (!q.line.jumbled || !q.crowded(at)) {
		return
	}
	all := make([]named, 0, q.line.count+crowd)
	for e := q.first(); e != nil && e.wake == at; e = q.first() {
		q.remove(e)
		all = append(all, named{e.def.Name, e})
	}
	q.disband()
	for _, one := range sortByName(all) {
		q.line.join(one.entry)
	}
}

// named is an entry that can be sorted without a look at it.
type named struct {
	name  string
	entry *entry
}

func sortByName(all []named) []named {
	slices.SortFunc(all, func(a, b named) int { return strings.Compare(a.name, b.name) })
	return all
}

type byWake []*entry

// crowded goes by one deep place, so it can overlook a small crowd.
func (h byWake) crowded(by int64) bool { return len(h) >= crowd && h[crowd-1].wake <= by }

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
