package emitter

// warmAtOnce entries fit the processor's cache, with their definitions.
const warmAtOnce = 1000

// warm reads what is about to be read of the first entries, and changes nothing
// that counts. A crowd is scattered over the heap, and waiting for memory is
// most of its cost. In this short loop the processor waits for many at a time.
func (s *Shard) warm(entries []*entry) {
	var sum int64
	for _, e := range entries[:min(len(entries), warmAtOnce)] {
		if e != nil {
			sum += int64(e.def.Name[0]) + e.def.Created + e.def.PausedUntil
		}
	}
	s.warmed = sum
}
