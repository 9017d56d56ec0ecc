package web

import (
	"math"
	"time"

	"github.com/belfry/belfry/schemas"
)

// The span of the plot and of one bar, as status reports lateness.
const (
	plotSpan = 15 * time.Minute
	barSpan  = 10 * time.Second
)

// plot is the lateness chart. Positions and sizes are percentages of its area,
// so that it fits any width while its labels keep their size.
type plot struct {
	Bars []bar
	// Grid holds the labelled lines, from zero upward.
	Grid []level
}

type bar struct {
	schemas.Lateness
	X, Width float64
	// Levels holds the maximum, the 99th percentile and the median.
	Levels [3]level
}

// level is a lateness in milliseconds, and its distance from the top and the bottom.
type level struct{ Millis, Y, Height float64 }

func plotLateness(history []schemas.Lateness, now time.Time) plot {
	start := now.Truncate(barSpan).Add(barSpan - plotSpan)
	const slot = 100 * float64(barSpan) / float64(plotSpan)
	var p plot
	var worst float64
	for _, point := range history {
		if point.At.Before(start) || point.At.After(now) {
			continue
		}
		x := 100 * float64(point.At.Sub(start)) / float64(plotSpan)
		p.Bars = append(p.Bars, bar{Lateness: point, X: x + 0.1*slot, Width: 0.8 * slot})
		worst = max(worst, point.Max)
	}
	top := roundUp(worst)
	for i, b := range p.Bars {
		p.Bars[i].Levels = [3]level{levelOf(b.Max, top), levelOf(b.P99, top), levelOf(b.P50, top)}
	}
	p.Grid = []level{{0, 100, 0}, levelOf(top/2, top), levelOf(top, top)}
	return p
}

// levelOf keeps a sliver of height, so that punctual triggers still show beside a spike.
func levelOf(millis, top float64) level {
	height := min(max(100*millis/top, 1.5), 100)
	return level{millis, 100 - height, height}
}

// roundUp returns the next of 10, 20, 50, 100, 200 and so on.
func roundUp(millis float64) float64 {
	millis = max(millis, 10)
	decade := math.Pow(10, math.Floor(math.Log10(millis)))
	for _, step := range []float64{1, 2, 5} {
		if millis <= step*decade {
			return step * decade
		}
	}
	return 10 * decade
}
