package faults

import (
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/rig"
)

func TestAShortMixKeepsThePromise(t *testing.T) {
	rig.NeedRedis(t)
	for name, nodes := range map[string]int{"one node": 1, "three nodes": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, err := Mix(t.Context(), Config{Seed: 1, Nodes: nodes, Schedules: 100, Faults: 20, Duration: 20 * time.Second, Dir: t.TempDir()})
			rig.Must(t, err)
			var summary strings.Builder
			result.Print(&summary)
			t.Log(summary.String(), strings.Join(result.Evidence, "\n"))
			if !result.Passed() || result.Live == 0 || result.Runs == 0 {
				t.Error("want live triggers, tracked runs and no violations")
			}
		})
	}
}

func TestEachMutationStillFitsTheSource(t *testing.T) {
	root, err := rig.Root()
	rig.Must(t, err)
	for safeguard, m := range mutations {
		if _, _, err := m.apply(root); err != nil {
			t.Errorf("%s: %v", safeguard, err)
		}
	}
}
