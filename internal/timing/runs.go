package timing

import "github.com/belfry/belfry/windows"

// run is the evenly described occurrences in one range of a day: the pattern's
// wall times if step is 0, else the seconds phase, phase+step, and so on.
// The runs of a piece are never empty and never share an occurrence.
type run struct {
	windows.Range
	step, phase int64
	// moved marks a holiday shift. source is then the midnight of the nominal
	// day: on the wall clock if step is 0, else as an instant.
	moved  bool
	source int64
}

// rank returns how many of a run's kind of times come before a second of the day.
func (r *Rule) rank(in run, second int64) int64 {
	if in.step == 0 {
		return r.clockRank(second)
	}
	return (max(second-in.phase, 0) + in.step - 1) / in.step
}

// nth is the inverse of rank.
func (r *Rule) nth(in run, n int64) int64 {
	if in.step == 0 {
		return r.clockNth(n)
	}
	return in.phase + n*in.step
}

func (t Timing) occurrence(p piece, r run, second int64) Occurrence {
	return Occurrence{At: p.midnight + second, ShiftedFrom: t.shiftedFrom(r, second)}
}

func (t Timing) shiftedFrom(r run, second int64) int64 {
	switch {
	case !r.moved:
		return 0
	case r.step == 0:
		at, _ := Instant(t.rule.Zone.loc, r.source+second)
		return at
	}
	return r.source + second
}

// runs appends what fires in a piece to out, which must be empty.
func (t Timing) runs(p piece, out []run) []run {
	r := t.rule
	open := r.Windows.On(p.day)
	if len(open) > 0 {
		open = open.Without(r.Closures.On(p.day))
	}
	if len(open) == 0 {
		return out
	}
	if r.elapsed() {
		out = t.add(out, t.gridOn(p), open)
	}
	walls := windows.Range{From: p.from - p.midnight, To: p.to - p.midnight}
	if !r.BothPasses {
		walls.From = max(walls.From, p.start-p.jump-p.midnight)
	}
	out = t.wallRuns(out, p.day, walls, open)
	if r.AfterGap && p.jump > 0 && p.from == p.start && open.Contains(p.from-p.midnight) {
		out = t.addGap(out, p)
	}
	return out
}

// add appends the parts of r that are within allowed and hold an occurrence.
func (t Timing) add(out []run, r run, allowed windows.Ranges) []run {
	whole := r.Range
	for _, a := range allowed {
		r.From, r.To = max(whole.From, a.From), min(whole.To, a.To)
		if r.From < r.To && t.rule.rank(r, r.From) < t.rule.rank(r, r.To) {
			out = append(out, r)
		}
	}
	return out
}

// gridOn returns the points of an elapsed-time grid that are in a piece.
func (t Timing) gridOn(p piece) run {
	return run{
		Range:  windows.Range{From: max(p.from, t.first()) - p.midnight, To: p.to - p.midnight},
		step:   t.rule.step,
		phase:  floorMod(t.origin-p.midnight, t.rule.step),
		source: p.midnight,
	}
}

// wallRuns appends the wall times of day d that are in walls and open: the
// pattern's own, then those that a holiday shift brings from other days.
func (t Timing) wallRuns(out []run, d int64, walls windows.Range, open windows.Ranges) []run {
	r := t.rule
	if !r.elapsed() && t.onDay(d) {
		out = t.add(out, t.clockOn(d, walls), open)
	}
	if r.Shift == 0 {
		return out
	}
	// A time comes here if it is closed on its own day and on all between.
	for n := int64(1); n <= maxShift; n++ {
		source := d - n*int64(r.Shift)
		closed := r.Closures.On(source)
		if len(closed) == 0 {
			break
		}
		if open = open.Intersect(closed); len(open) == 0 {
			break
		}
		if r.elapsed() {
			out = t.addMovedGrid(out, source, walls, open)
		} else if t.onDay(source) {
			out = t.addMoved(out, t.clockOn(source, walls), open)
		}
	}
	return out
}

// addMovedGrid adds a day's grid points, whose phase differs on either side
// of a clock change.
func (t Timing) addMovedGrid(out []run, source int64, walls windows.Range, open windows.Ranges) []run {
	for at := source*day - maxOffset; at < (source+1)*day+maxOffset; {
		s := t.rule.Zone.spanAt(at)
		r := t.gridOn(s.on(source))
		r.From, r.To = max(r.From, walls.From), min(r.To, walls.To)
		if r.From < r.To {
			out = t.addMoved(out, r, open)
		}
		at = s.end
	}
	return out
}

// addMoved is add for shifted times. Two that meet fire once, and only runs
// of the same phase can meet.
func (t Timing) addMoved(out []run, r run, open windows.Ranges) []run {
	var taken windows.Ranges
	for i := range out {
		if out[i].phase == r.phase {
			if out[i].From <= r.From && r.To <= out[i].To {
				return out
			}
			taken = append(taken, out[i].Range)
		}
	}
	r.moved = true
	return t.add(out, r, open.Without(windows.Ranges{}.Union(taken)))
}

// addGap fires once at the start of p for all wall times in the gap before it.
func (t Timing) addGap(out []run, p piece) []run {
	second := p.from - p.midnight
	for _, r := range out {
		if t.rule.nth(r, t.rule.rank(r, r.From)) == second {
			return out
		}
	}
	lost, found := t.inGap(p.span)
	if !found {
		return out
	}
	return append(out, run{
		Range: windows.Range{From: second, To: second + 1}, step: 1,
		moved: lost.ShiftedFrom != 0, source: lost.ShiftedFrom - second,
	})
}

// inGap finds a wall time that would fire, windows aside, had the clock not
// jumped over it at the start of s. Its At is on the wall clock.
func (t Timing) inGap(s span) (lost Occurrence, found bool) {
	to := s.start + s.offset
	from := to - s.jump
	for d := floorDiv(from, day); d*day < to; d++ {
		walls := windows.Range{From: max(from-d*day, 0), To: min(to-d*day, day)}
		if rs := t.wallRuns(nil, d, walls, windows.AllDay.Without(t.rule.Closures.On(d))); len(rs) > 0 {
			second := t.rule.nth(rs[0], t.rule.rank(rs[0], rs[0].From))
			return Occurrence{At: d*day + second, ShiftedFrom: t.shiftedFrom(rs[0], second)}, true
		}
	}
	return Occurrence{}, false
}
