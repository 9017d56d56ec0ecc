package catchup

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/belfry/belfry/emitter"
	"github.com/belfry/belfry/internal/catalog"
)

func TestTheLimitGoesToTheFurthestOfAllShards(t *testing.T) {
	def := func(policy string) *catalog.Def {
		d, err := catalog.Compile(catalog.Entry{Key: "a", Stored: catalog.Stored{
			Schedule: []byte(`{"every":"1h","timezone":"UTC","catch_up":"` + policy + `"}`), SavedAt: time.Unix(1, 0),
		}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return d
	}
	latest, none := def("latest"), def("none")
	r := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		byShard, wanting, limit := make([][]emitter.Gap, 4), 0, r.IntN(20)
		for range r.IntN(40) {
			g := emitter.Gap{Def: none, Began: soon, Noticed: soon, Next: soon * (3 + r.Int64N(5))}
			if r.IntN(4) > 0 {
				g.Def, wanting = latest, wanting+1
			}
			shard := r.IntN(len(byShard))
			byShard[shard] = append(byShard[shard], g)
		}
		given, nearestGiven, furthestDenied := 0, int64(catalog.Never), int64(0)
		for _, b := range rank(byShard, limit) {
			for i, g := range b.gaps {
				switch {
				case i > 0 && g.Next < b.gaps[i-1].Next, b.withinLimit[i] && g.Def == none:
					t.Fatalf("gap %d of %+v is out of order, or wastes the limit", i, b)
				case b.withinLimit[i]:
					given, nearestGiven = given+1, min(nearestGiven, g.Next)
				case g.Def == latest:
					furthestDenied = max(furthestDenied, g.Next)
				}
			}
		}
		if given != min(limit, wanting) || furthestDenied > nearestGiven {
			t.Fatalf("%d of %d got one under a limit of %d, from %d on; one at %d did not", given, wanting, limit, nearestGiven, furthestDenied)
		}
	}
}
