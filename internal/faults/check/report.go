package check

import "fmt"

// Kind is a way to break the promise.
type Kind string

// The kinds of violation.
const (
	Lost           Kind = "lost"
	Doubled        Kind = "doubled"
	Early          Kind = "early"
	OutOfOrder     Kind = "out of order"
	NotDue         Kind = "not an occurrence"
	ChangeLost     Kind = "change lost"
	WrongRecord    Kind = "wrong record"
	CatchUpLost    Kind = "catch-up lost"
	TooManyOpen    Kind = "too many open runs"
	AttemptTwice   Kind = "attempt sent twice"
	ResultLost     Kind = "result lost"
	RetryForgotten Kind = "retry forgotten"
)

// examplesPerKind bounds the violations that are kept. All are counted.
const examplesPerKind = 5

// Violation is one breach, in one schedule.
type Violation struct {
	Kind     Kind
	Schedule string
	// At is the Unix second to look at.
	At     int64
	Detail string
}

func (v Violation) String() string {
	return fmt.Sprintf("%s: %s at %s: %s", v.Kind, v.Schedule, second(v.At), v.Detail)
}

// Report is what a stream held up to the horizon, and what was wrong with it.
type Report struct {
	// Live, Skipped and Missed count occurrences by what accounted for them.
	Live, Skipped, Missed int64
	// CatchUps counts those of the missed that were then sent.
	CatchUps, Backfills     int64
	Runs, Retries, Timeouts int64
	Violations              map[Kind]int
	Examples                []Violation
}

// Occurrences counts all that were accounted for.
func (r *Report) Occurrences() int64 { return r.Live + r.Skipped + r.Missed }

func (r *Report) add(v Violation) {
	if r.Violations[v.Kind]++; r.Violations[v.Kind] <= examplesPerKind {
		r.Examples = append(r.Examples, v)
	}
}
