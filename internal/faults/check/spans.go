package check

import (
	"slices"
	"sort"
)

// spans is a set of seconds, as sorted spans that do not overlap.
type spans []Span

// add adds a span, and returns false if it overlaps one already there. Spans
// with no possible occurrence between them are joined, which keeps the set small.
func (s *spans) add(span Span, possible func(int64) bool) bool {
	set := *s
	i := sort.Search(len(set), func(i int) bool { return set[i].To >= span.From })
	j := i
	for ; j < len(set) && set[j].From <= span.To; j++ {
		span = Span{min(span.From, set[j].From), max(span.To, set[j].To)}
	}
	fresh := i == j
	if i > 0 && empty(set[i-1].To+1, span.From-1, possible) {
		i--
		span.From = set[i].From
	}
	if j < len(set) && empty(span.To+1, set[j].From-1, possible) {
		span.To = set[j].To
		j++
	}
	*s = slices.Replace(set, i, j, span)
	return fresh
}

func empty(from, to int64, possible func(int64) bool) bool {
	for t := from; t <= to; t++ {
		if possible(t) {
			return false
		}
	}
	return true
}

// absent returns the seconds within a span that are wanted and not in the set.
func (s spans) absent(within Span, wanted func(int64) bool) (lost []int64) {
	for t := within.From; t <= within.To; t++ {
		if len(s) > 0 && t >= s[0].From {
			t, s = max(t-1, s[0].To), s[1:]
		} else if wanted(t) {
			lost = append(lost, t)
		}
	}
	return lost
}
