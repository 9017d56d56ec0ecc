package metrics

import (
	"math"
	"time"

	"github.com/belfry/belfry/schemas"
)

const (
	periodLength = int64(10 * time.Second / time.Microsecond)
	// Bins are a tenth wider each, from 0.1 ms to about twenty minutes.
	firstBin, binGrowth, bins = 100, 1.1, 172
)

// periods holds the lateness of the last fifteen minutes, in a ring.
type periods [90]period

type period struct {
	number int64
	worst  int64
	counts [bins]int64
}

func (ring *periods) add(dues []int64, at int64) {
	number := at / periodLength
	p := &ring[number%int64(len(ring))]
	if p.number != number {
		*p = period{number: number}
	}
	bin := 0
	for i, due := range dues {
		if i == 0 || due != dues[i-1] {
			bin = min(int(math.Ceil(math.Log(float64(max(at-due, firstBin))/firstBin)/math.Log(binGrowth))), bins-1)
			p.worst = max(p.worst, at-due)
		}
		p.counts[bin]++
	}
}

func (ring *periods) sumUp(now int64) (minute schemas.Lateness, history []schemas.Lateness) {
	const periodsInMinute = 6
	last := now / periodLength
	sum := period{number: last - periodsInMinute}
	for number := last - int64(len(ring)) + 1; number <= last; number++ {
		p := &ring[number%int64(len(ring))]
		if p.number != number {
			continue
		}
		if l := p.lateness(); l.Triggers > 0 {
			history = append(history, l)
		}
		if number >= sum.number {
			sum.worst = max(sum.worst, p.worst)
			for bin, n := range p.counts {
				sum.counts[bin] += n
			}
		}
	}
	return sum.lateness(), history
}

func (p *period) lateness() schemas.Lateness {
	l := schemas.Lateness{At: time.UnixMicro(p.number * periodLength).UTC(), Max: float64(p.worst) / 1000}
	for _, n := range p.counts {
		l.Triggers += n
	}
	l.P50, l.P99 = p.quantile((l.Triggers+1)/2), p.quantile((l.Triggers*99+99)/100)
	return l
}

// quantile returns, in milliseconds, the top of the bin that holds the trigger of that rank.
func (p *period) quantile(rank int64) float64 {
	bin := 0
	for rank -= p.counts[0]; rank > 0; rank -= p.counts[bin] {
		bin++
	}
	return math.Round(min(firstBin*math.Pow(binGrowth, float64(bin)), float64(p.worst))) / 1000
}
