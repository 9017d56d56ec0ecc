package timing

// skip moves from ahead over time in which nothing can fire. It only saves
// work: it never passes an occurrence, but may stop short of one.
func (t Timing) skip(from, to int64) int64 {
	if from >= to {
		return from
	}
	r := t.rule
	if r.elapsed() && r.Shift == 0 {
		return t.gridFrom(from)
	}
	p := r.Zone.pieceAt(from)
	if from == p.start && r.AfterGap {
		return from
	}
	d := t.nextBusyDay(p.day)
	if at := d*day - p.offset; at < p.end {
		return max(from, at)
	}
	if p.end-from < 2*day {
		return p.end // the clock may go back to the day before
	}
	// Past a clock change, land early enough for any offset and any gap.
	return max(p.end, (d-2)*day)
}

// nextBusyDay returns a day, d or later, before which no day has a wall time
// of its own or one shifted to it.
func (t Timing) nextBusyDay(d int64) int64 {
	r := t.rule
	switch {
	case r.Shift == 0:
		return t.nextDay(d)
	case t.nextDay(d) == d:
		return d
	case r.Closures.On(d).Whole():
		return d + 1
	case r.Shift > 0:
		return max(d, t.nextDay(t.clearDay(d-1)+1))
	}
	return max(d, t.clearDay(t.nextDay(d)))
}

// clearDay returns a day, d or earlier, that no shift passes over.
func (t Timing) clearDay(d int64) int64 {
	for n := range int64(7) {
		if len(t.rule.Closures.On(d-n)) == 0 {
			return d - n
		}
	}
	return d - maxShift - 1
}

// first returns the first nominal time of an elapsed-time pattern.
func (t Timing) first() int64 {
	if t.rule.waitFirst {
		return t.origin + t.rule.step
	}
	return t.origin
}

// gridFrom returns the first point of an elapsed-time grid from an instant on.
func (t Timing) gridFrom(at int64) int64 {
	at = max(at, t.first())
	return at + floorMod(t.origin-at, t.rule.step)
}
