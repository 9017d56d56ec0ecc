package faults

import "time"

// lateness sums up how long after their due time live triggers were stored.
type lateness struct {
	seconds map[int64]spread
	// minutes holds, for each Unix minute, a count for each millisecond of lateness.
	minutes map[int64]*[ceiling + 1]int
}

// ceiling is the greatest lateness, in milliseconds, that a percentile tells apart.
const ceiling = 10_000

// spread is the least and the greatest lateness of the triggers due in one second.
type spread struct{ best, worst time.Duration }

func newLateness() *lateness {
	return &lateness{seconds: map[int64]spread{}, minutes: map[int64]*[ceiling + 1]int{}}
}

func (l *lateness) add(due time.Time, late time.Duration) {
	second, minute := due.Unix(), due.Unix()/60
	s, ok := l.seconds[second]
	if !ok {
		s.best = late
	}
	l.seconds[second] = spread{min(s.best, late), max(s.worst, late)}
	if l.minutes[minute] == nil {
		l.minutes[minute] = new([ceiling + 1]int)
	}
	l.minutes[minute][min(max(late.Milliseconds(), 0), ceiling)]++
}

// percentile covers the minutes that begin from one time up to another, and rounds up to a millisecond.
func (l *lateness) percentile(from, to time.Time, percent int) time.Duration {
	var counts [ceiling + 1]int
	total := 0
	for minute, each := range l.minutes {
		if start := time.Unix(minute*60, 0); !start.Before(from) && start.Before(to) {
			for ms, n := range each {
				counts[ms] += n
				total += n
			}
		}
	}
	ms := 0
	for seen := counts[0]; seen*100 < total*percent; seen += counts[ms] {
		ms++
	}
	return time.Duration(ms+1) * time.Millisecond
}
