package web

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/belfry/belfry/schemas"
)

func TestPlotStaysInsideItsArea(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		now := time.Unix(1_800_000_000+random.Int64N(60), 0)
		scale := math.Pow(10, 8*random.Float64()-2)
		var history []schemas.Lateness
		for age := plotSpan + time.Minute; age >= -time.Minute; age -= barSpan {
			worst := scale * random.Float64()
			history = append(history, schemas.Lateness{At: now.Truncate(barSpan).Add(-age), P50: worst / 4, P99: worst / 2, Max: worst})
		}
		p := plotLateness(history, now)
		if len(p.Bars) != 90 {
			t.Fatalf("%d bars, want 90", len(p.Bars))
		}
		top, edge := p.Grid[2].Millis, 0.0
		for _, b := range p.Bars {
			if b.X < edge || b.X+b.Width > 100 || b.Max > top || top > max(10, 2.5*scale) {
				t.Fatalf("bar %+v after %v, under a top of %v ms", b, edge, top)
			}
			edge = b.X + b.Width
			if l := b.Levels[0]; math.Abs(l.Height-100*b.Max/top) > 1.5 || l.Height == 0 || math.Abs(l.Y+l.Height-100) > 1e-9 {
				t.Fatalf("%v ms of %v is drawn as %+v", b.Max, top, l)
			}
		}
	}
}

func TestMillis(t *testing.T) {
	for ms, want := range map[float64]string{0: "0 ms", 0.45: "0.4 ms", 10: "10 ms", 12.34: "12.3 ms", 250.2: "250 ms", 1000: "1 s", 2500: "2.5 s", 20000: "20 s"} {
		if got := millis(ms); got != want {
			t.Errorf("millis(%v) = %q, want %q", ms, got, want)
		}
	}
}
