package timing

import "hash/maphash"

// Memo remembers recent answers of Next, since schedules that are due together
// mostly share a few timings. Its zero value is ready, and a nil one remembers
// nothing. It is not safe for concurrent use.
type Memo struct {
	// A timing is asked about both sides of an occurrence, so each place holds two answers.
	places [128][2]answer
}

// answer holds for every instant from after until its occurrence.
type answer struct {
	timing Timing
	after  int64
	Occurrence
}

var memoSeed = maphash.MakeSeed()

// Next returns t.Next(after).
func (m *Memo) Next(t Timing, after int64) (Occurrence, bool) {
	if m == nil {
		return t.Next(after)
	}
	place := &m.places[maphash.Comparable(memoSeed, t)%uint64(len(m.places))]
	for i := range place {
		if a := &place[i]; a.timing == t && a.after <= after && after < a.At {
			return a.Occurrence, true
		}
	}
	o, ok := t.Next(after)
	if ok {
		place[0], place[1] = answer{t, after, o}, place[0]
	}
	return o, ok
}
