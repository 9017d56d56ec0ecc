package bench

import (
	"context"
	"fmt"
	"strings"
)

type benchCase struct{ name, about string }

// A group's cases share what is loaded for them.
type group struct {
	run   func(context.Context, *session) error
	cases []benchCase
}

var groups = []group{
	{burstOfOne.run, []benchCase{{"one", "one schedule"}}},
	{burstOfThousand.run, []benchCase{{"thousand", "1,000 due at once"}}},
	{burstOfTenThousand.run, []benchCase{{"ten-thousand", "10,000 due at once"}}},
	{burstOnOneNode.run, []benchCase{{"burst", "100,000 due at once"}}},
	{burstOnCluster.run, []benchCase{{"cluster", "100,000 due at once, replicated on three nodes"}}},
	{burstOfVaried.run, []benchCase{{"varied", "100,000 due at once, with varied crons and zones and 1 KiB payloads"}}},
	{variants, []benchCase{
		{"replicas", "100,000 due at once: three replicas against one"},
		{"windows", "100,000 due at once: with windows and holidays against without"},
	}},
	{apiInBurst, []benchCase{{"api", "get and put during a burst of 100,000"}}},
	{sustained, []benchCase{{"sustained", "the most per-second schedules that are kept up with"}}},
	{puts, []benchCase{{"puts", "put from many callers against bare key-value puts"}}},
	{queued, []benchCase{{"queued", "30,000 queued changes"}}},
	{backlog, []benchCase{{"backlog", "100,000 queued changes against bare pipelined puts"}}},
	{recovery, []benchCase{{"recovery", "live triggers while 30,000 schedules are recovered"}}},
	{timetableEdit, []benchCase{{"timetable", "an edit to a timetable with 100,000 users"}}},
	{subscriber, []benchCase{{"subscriber", "the Go subscriber against a bare consumer"}}},
	{trackedRuns, []benchCase{{"tracked", "complete tracked runs against bare publish-and-reply"}}},
	{openRuns, []benchCase{{"open-runs", "live triggers beside 100,000 open runs"}}},
	{apply, []benchCase{{"apply", "apply of 10,000 and 100,000 against concurrent puts"}}},
	{millionAtRest, []benchCase{
		{"memory", "resident memory with a million varied schedules, also after a restart"},
		{"idle", "CPU with a million schedules and none due"},
		{"start", "from start to attended with a million, against a bare read of the bucket"},
		{"browse", "list, export and the status page with a million against 1,000"},
	}},
	{millionAtWork, []benchCase{
		{"million", "a million due at once against 100,000"},
		{"missed", "a million schedules that all missed an occurrence"},
		{"reads", "get, list, history, explain and status with a million schedules and ten million events"},
	}},
}

func caseNames() (names []string) {
	for _, g := range groups {
		for _, c := range g.cases {
			names = append(names, c.name)
		}
	}
	return names
}

// Describe lists the cases, one a line.
func Describe() string {
	var text strings.Builder
	for _, g := range groups {
		for _, c := range g.cases {
			fmt.Fprintf(&text, "  %-13s %s\n", c.name, c.about)
		}
	}
	return text.String()
}
