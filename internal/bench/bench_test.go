package bench

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

// The figures are not judged, only that the cases run and verify.
func TestSmallRun(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark reads /proc")
	}
	rig.NeedRedis(t)
	var table strings.Builder
	plot := filepath.Join(t.TempDir(), "lateness.svg")
	rig.Must(t, Run(t.Context(), Config{
		Cases: []string{"burst", "backlog"}, Sides: []string{sideBelfry}, Seed: 7, Scale: 0.001,
		Runs: 1, LongRuns: 1, Hold: time.Second, Plot: plot, Log: t.Output(),
	}, &table))
	for _, want := range []string{"p99 lateness, 100 due", "drain of 100 queued changes"} {
		if !strings.Contains(table.String(), want) {
			t.Errorf("the table lacks %q:\n%s", want, &table)
		}
	}
	if svg, err := os.ReadFile(plot); !strings.Contains(string(svg), "Belfry") {
		t.Errorf("the plot lacks its legend: %v", err)
	}
}

// Each is due once a minute here, so that a busy machine cannot make it skip.
func TestPeerAndFloorFireEachOnce(t *testing.T) {
	for _, side := range []string{sidePeer, sideFloor} {
		t.Run(side, func(t *testing.T) {
			t.Parallel()
			const n = 50
			in, err := newInputs(7)
			rig.Must(t, err)
			s := &session{inputs: in, dir: t.TempDir()}
			defer s.closeSites()
			who, err := s.newRunner(t.Context(), side, 1)
			rig.Must(t, err)
			second := []int{int(secondAfter(2*time.Second).Unix() % 60)}
			rig.Must(t, who.load(t.Context(), n, second, varied))
			due := lastOf(second, time.Now().Add(time.Minute))
			rig.Must(t, who.act(t.Context(), due))
			rig.Must(t, who.place().verify(t.Context(), 0, expectLive(jobs, n, due)))
		})
	}
}

func TestTallyFindsEachFault(t *testing.T) {
	type event struct {
		topic       schemas.Topic
		name        string
		due, stored int64
	}
	const live = schemas.TopicLive
	good := []event{{live, "job.0", 10, 10}, {live, "job.1", 10, 11}, {live, "job.0", 20, 23}, {live, "job.1", 20, 20}}
	with := func(e event) []event { return append(slices.Clone(good[1:]), e) }
	for want, events := range map[string][]event{
		"":                    append(with(good[0]), event{live, "job.0", 30, 30}, event{live, "probe.0", 10, 10}),
		"3 of 4 came":         good[1:],
		"came twice":          with(good[1]),
		"1s early":            with(event{live, "job.0", 10, 9}),
		"job.0 is not due":    with(event{live, "job.0", 15, 15}),
		"job.2 is not due":    with(event{live, "job.2", 10, 10}),
		"should not be there": with(event{schemas.TopicMissed, "job.0", 10, 30}),
	} {
		tally := expectLive(jobs, 2, time.Unix(10, 0), time.Unix(20, 0))
		got := ""
		for _, e := range events {
			if err := tally.add(ns.Subject(e.topic, e.name), 0, time.Unix(e.due, 0), time.Unix(e.stored, 0)); err != nil {
				got += err.Error()
			}
		}
		if err := tally.check(); err != nil {
			got += err.Error()
		}
		if !strings.Contains(got, want) || want == "" && (got != "" || !slices.Equal(tally.each(0.99), samples{1, 3})) {
			t.Errorf("got %q and lateness %v, want %q", got, tally.late, want)
		}
	}
}

func TestCapacityEndsJustUnderTheLongLimit(t *testing.T) {
	for _, limit := range []int{0, 1, 700, 55_000, 240_000} {
		got, err := capacity(1000, time.Second, time.Minute, func(n int, span time.Duration) (bool, error) {
			return n <= limit || span == time.Second && n <= limit*5/4, nil
		})
		if err != nil || got > limit || got < limit*11/12 {
			t.Errorf("with a limit of %d, got %d and error %v", limit, got, err)
		}
	}
}
