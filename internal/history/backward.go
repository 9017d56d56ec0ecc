package history

import "iter"

const (
	// stride is about how many events one window should hold.
	stride = 32
	// Where events lie further apart, a window spans at most widestWindow of NATS's
	// files, or one in mostWindows of the subject's. Those between it and the next
	// event have just been opened, so one read opens no more than its own.
	widestWindow = 3
	mostWindows  = 100
)

// backward reads a subject newest first, though NATS searches only forwards. It
// reads windows whose width follows how dense the events are, and keeps what a
// window that was too wide has found.
type backward struct {
	*subject
	// found holds events that are yet to be handed out, oldest first.
	found []sighting
	// below is the sequence from which on there is nothing left to find.
	below uint64
	width uint64
}

// sighting is an event, and the sequence from which nothing precedes it.
type sighting struct {
	*event
	clear uint64
}

// newestFirst yields the events of every subject below a sequence.
func (r *reader) newestFirst(below uint64) iter.Seq[*event] {
	var readers []*backward
	for _, s := range r.subjects() {
		if s.first == nil || s.first.seq >= below {
			continue
		}
		b := &backward{subject: s, found: []sighting{{s.first, 0}}, below: min(below, s.last.seq+1), width: stride}
		if s.last.seq < below && s.last.seq > s.first.seq {
			b.found = append(b.found, sighting{s.last, s.last.seq})
		}
		readers = append(readers, b)
	}
	return func(yield func(*event) bool) {
		for r.err == nil {
			// Only the subject that may hold the newest event is read any further.
			var next *backward
			for _, b := range readers {
				if len(b.found) > 0 && (next == nil || b.below > next.below) {
					next = b
				}
			}
			if next == nil {
				return
			}
			top := next.found[len(next.found)-1]
			if top.seq+1 < next.below {
				next.readWindow(top.seq + 1)
				continue
			}
			if next.found, next.below = next.found[:len(next.found)-1], top.clear; !yield(top.event) {
				return
			}
		}
	}
}

// readWindow searches the upper end of the sequences [floor, b.below).
func (b *backward) readWindow(floor uint64) {
	b.locate()
	from := b.below - min(b.width, b.below-floor)
	var first, n uint64
	for e := b.from(from); e != nil && e.seq < b.below; e = b.from(from) {
		b.found = append(b.found, sighting{e, from})
		if from, n = e.seq+1, n+1; n == 1 {
			first = e.seq
		} else if left := b.below - from; left > 0 && (n >= 4*stride || left*(n-1)/(e.seq-first) > 2*stride) {
			b.width = left/2 + 1
			return
		}
	}
	if b.below = from; n < stride/2 {
		b.width = min(4*b.width, b.widest())
	}
}

func (b *backward) widest() uint64 {
	if widest := widestWindow * b.r.perFile; b.apart > widest {
		return max(widest, (b.last.seq-b.first.seq)/mostWindows)
	}
	return b.r.head
}
