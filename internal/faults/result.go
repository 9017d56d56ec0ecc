package faults

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/belfry/belfry/internal/faults/check"
)

// Result is the outcome of a trial that ran to its end.
type Result struct {
	Config Config
	check.Report
	// Kinds counts the faults.
	Kinds map[string]int
	// Changes counts those that were acknowledged, creations included.
	Changes int
	// LongestWait is the longest that a change stayed in the queue while a replica was up.
	LongestWait time.Duration
	// Evidence has a page for each of the report's examples.
	Evidence []string
	// Figures holds what this kind of trial measured, ready to print.
	Figures string
	// Failures holds the trial's own conditions that were not met.
	Failures []string
	Took     time.Duration

	lateness *lateness
}

// Faults is how many there were.
func (r *Result) Faults() (n int) {
	for _, count := range r.Kinds {
		n += count
	}
	return n
}

// Passed reports whether nothing was wrong.
func (r *Result) Passed() bool { return len(r.Violations) == 0 && len(r.Failures) == 0 }

// Print writes the counts, the figures and the verdict.
func (r *Result) Print(w io.Writer) {
	n := humanize.Comma
	fmt.Fprintf(w, "%d-node NATS, seed %d, %s: %d faults, %d changes, %s occurrences\n",
		r.Config.Nodes, r.Config.Seed, r.Took.Round(time.Second), r.Faults(), r.Changes, n(r.Occurrences()))
	fmt.Fprintf(w, "  %s fired live, %s skipped, %s missed (%s of them caught up); %s backfilled\n",
		n(r.Live), n(r.Skipped), n(r.Missed), n(r.CatchUps), n(r.Backfills))
	fmt.Fprintf(w, "  %s tracked runs, %s retries, %s time-outs\n", n(r.Runs), n(r.Retries), n(r.Timeouts))
	if r.LongestWait > 0 {
		fmt.Fprintf(w, "  a queued change waited at most %s to be applied\n", r.LongestWait.Round(time.Millisecond))
	}
	for _, kind := range slices.Sorted(maps.Keys(r.Kinds)) {
		fmt.Fprintf(w, "  %5d  %s\n", r.Kinds[kind], kind)
	}
	fmt.Fprint(w, r.Figures)
	for _, failure := range r.Failures {
		fmt.Fprintf(w, "FAILED: %s\n", failure)
	}
	for _, kind := range slices.Sorted(maps.Keys(r.Violations)) {
		fmt.Fprintf(w, "VIOLATED: %s: %d\n", kind, r.Violations[kind])
	}
	for _, v := range r.Examples {
		fmt.Fprintf(w, "  %v\n", v)
	}
	if r.Passed() {
		fmt.Fprintln(w, "no violations")
	}
}
