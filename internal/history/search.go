package history

import (
	"cmp"
	"slices"
	"sort"

	"github.com/belfry/belfry/internal/progress"
)

// near is how many events a search reads in a row before it bisects.
const near = 16

// order places an event before (negative) or after the one that is sought, or
// at it. ok is false for an event that says nothing of that.
type order func(*event) (sign int, ok bool)

// search returns the first event from e on that is not before the one sought,
// and whether it is that one.
func (s *subject) search(e *event, place order) (_ *event, found bool) {
	var after *event
	if e == nil {
		return nil, false
	}
	high := s.last.seq + 1 // nothing from here up to after can be placed
	e, sign := s.placed(e, high, place)
	for n, step := 0, uint64(1); e != nil && sign < 0 && e.seq+1 < high; n++ {
		from := e.seq + 1
		if n >= near {
			from += min(step, (high-from)/2)
		}
		switch probe, probeSign := s.placed(s.from(from), high, place); {
		case probe != nil && probeSign <= 0:
			e, sign, step = probe, probeSign, min(2*(probe.seq-e.seq), high)
		default:
			after, high = cmp.Or(probe, after), from
		}
	}
	if e == nil || sign < 0 {
		return after, false
	}
	return e, sign == 0
}

// placed returns the first event from e on, and below high, that has a place.
func (s *subject) placed(e *event, high uint64, place order) (*event, int) {
	for e := range s.scan(e) {
		if e.seq >= high {
			break
		}
		if sign, ok := place(e); ok {
			return e, sign
		}
	}
	return nil, 0
}

// find is search for those who want only the event itself, or nil.
func (s *subject) find(e *event, place order) *event {
	if e, found := s.search(e, place); found {
		return e
	}
	return nil
}

// occurrence is what is sought: a second, and when the clock reached it.
type occurrence struct{ at, began int64 }

// place relies on a schedule's occurrences being settled in order.
func (o occurrence) place(e *event) (int, bool) {
	if e.id.At == o.at {
		return 0, e.ofClock()
	}
	return cmp.Or(cmp.Compare(e.began(), o.began), 1), e.ofClock()
}

// requestsAfter returns the notes, after a sequence, of backfills and of manual
// runs that name a span.
func (r *reader) requestsAfter(seq uint64) []*event {
	if seq+1 < r.requestsFrom {
		var older []*event
		for e := range r.asked.scan(r.asked.from(seq + 1)) {
			if e.seq >= r.requestsFrom {
				break
			}
			older = append(older, e)
		}
		r.requests, r.requestsFrom = append(older, r.requests...), seq+1
	}
	return r.requests[sort.Search(len(r.requests), func(i int) bool { return r.requests[i].seq > seq }):]
}

// sentBy returns the trigger that a plan, which is a missed record or the note
// of a backfill, has sent for an occurrence. A schedule's plans go out one after
// the other, each oldest first, so the catch-up subject can be bisected.
func (r *reader) sentBy(plan *event, o occurrence) *event {
	backfill := plan.op == progress.OpBackfill
	var nextSpan *event
	if backfill {
		nextSpan, _ = r.missed.placed(r.missed.from(plan.seq), r.head+1, o.place)
	}
	return r.catchUp.find(r.catchUp.from(plan.seq), func(e *event) (int, bool) {
		var later bool
		switch {
		case e.Kind == "" || e.Attempt > 1:
			return 0, false
		case e.ofClock() && !backfill:
			return o.place(e)
		case e.ofClock():
			later = nextSpan != nil && e.began() >= max(nextSpan.From.UnixMicro(), nextSpan.id.Tag)
		case backfill && e.id.Tag == plan.id.Tag:
			return cmp.Compare(e.id.At, o.at), true
		default:
			later = slices.ContainsFunc(r.requestsAfter(plan.seq), func(note *event) bool { return note.id.Tag == e.id.Tag })
		}
		if later {
			return 1, true
		}
		return -1, true
	})
}

// sentOnRequest returns the first trigger that a user had sent for an occurrence
// after a sequence, or else the note of a backfill that is yet to send it.
// created picks one schedule of that name, unless it is 0.
func (r *reader) sentOnRequest(after uint64, at, created int64) (trigger, waiting *event) {
	for _, request := range r.requestsAfter(after) {
		switch {
		case created != 0 && request.id.Created != created:
		case request.op == progress.OpServe && request.id.At == at:
			if trigger = r.live.from(request.seq); trigger != nil && trigger.id == request.id {
				return trigger, nil
			}
		case request.plans(at):
			if trigger = r.sentBy(request, occurrence{at: at}); trigger != nil {
				return trigger, nil
			}
			waiting = request
		}
	}
	return nil, waiting
}

// markServed fills in whether a span's last occurrence has been sent.
func (r *reader) markServed(span *event) {
	var sent *event
	if *span.CatchUps > 0 {
		sent = r.sentBy(span, occurrence{span.id.At, span.began()})
	}
	if sent == nil {
		sent, _ = r.sentOnRequest(span.seq, span.id.At, span.id.Created)
	}
	span.Served = new(sent != nil)
}
