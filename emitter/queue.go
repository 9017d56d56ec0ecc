package emitter

import "container/heap"

// queue is a heap of entries by the time that each next needs attention.
type queue []*entry

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].wake < q[j].wake }

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = int32(i+1), int32(j+1)
}

func (q *queue) Push(x any) {
	e := x.(*entry)
	*q = append(*q, e)
	e.index = int32(len(*q))
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last], *q, e.index = nil, (*q)[:last], 0
	return e
}

func (q *queue) add(e *entry) { heap.Push(q, e) }

func (q *queue) remove(e *entry) {
	if e.index > 0 {
		heap.Remove(q, int(e.index-1))
	}
}

// due reports whether the entry at that place in the heap is due. Place 0 is
// the earliest; a later place being due means that a crowd is.
func (q queue) due(place int, now int64) bool { return place < len(q) && q[place].wake <= now }
