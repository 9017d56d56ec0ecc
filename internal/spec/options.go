package spec

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/belfry/belfry/schemas"
)

// Limits on a schedule's options.
const (
	MaxJitter       = 7 * day
	MaxCatchUpCount = 100_000
	MaxConcurrent   = 10_000
	MaxRetries      = 10
	MaxTimeout      = day
	MaxRetryBackoff = day
)

// Options is what a schedule says beside its timing, with defaults filled in.
// It is immutable and may be shared.
type Options struct {
	// Jitter is this name's own delay, in whole milliseconds.
	Jitter time.Duration
	Policy schemas.Policy
	// MaxAge is 0 for no limit.
	MaxAge   time.Duration
	MaxCount int

	RunOnStart, DeleteWhenFinished bool
	// Run is nil if runs are not tracked.
	Run *Run
}

// Run configures tracked runs.
type Run struct {
	Overlap       schemas.Overlap
	MaxConcurrent int
	Timeout       time.Duration
	MaxRetries    int
	RetryBackoff  time.Duration
}

var (
	defaultOptions = Options{Policy: schemas.PolicyLatest, MaxAge: day, MaxCount: 1000}
	oneOffOptions  = Options{Policy: schemas.PolicyLatest, MaxCount: 1000}
	defaultRun     = Run{Overlap: schemas.OverlapSkip, MaxConcurrent: 1, Timeout: time.Hour, RetryBackoff: time.Minute}
)

func compileOptions(name string, s *schemas.Schedule) (*Options, error) {
	o, err := cleanOptions(s)
	switch {
	case err != nil || o == defaultOptions:
		return &defaultOptions, err
	case o == oneOffOptions:
		return &oneOffOptions, nil
	case o.Jitter > 0:
		o.Jitter = time.Duration(xxhash.Sum64String(name)%uint64(o.Jitter.Milliseconds())) * time.Millisecond
	}
	return new(o), nil
}

// cleanOptions reads the options of s, and leaves them there in their clean
// spelling, without defaults. The Jitter it returns is the bound.
func cleanOptions(s *schemas.Schedule) (Options, error) {
	o := defaultOptions
	o.RunOnStart, o.DeleteWhenFinished = s.RunOnStart, s.DeleteWhenFinished
	var err error
	if s.CatchUp, err = cleanPolicy(s.CatchUp); err != nil {
		return o, err
	}
	o.Policy = cmp.Or(s.CatchUp, o.Policy)
	if o.Policy == schemas.PolicyAll || s.At != "" {
		o.MaxAge = 0
	}
	if err := cmp.Or(
		cleanDuration("jitter", &s.Jitter, &o.Jitter, MaxJitter),
		cleanDuration("catch_up_max_age", &s.CatchUpMaxAge, &o.MaxAge, maxDuration),
		cleanCount("catch_up_max_count", &s.CatchUpMaxCount, &o.MaxCount, MaxCatchUpCount),
	); err != nil || s.Run == nil {
		return o, err
	}
	s.Run = new(*s.Run) // the caller's own stays as it is
	o.Run, err = cleanRun(s.Run)
	return o, err
}

func cleanPolicy(p schemas.Policy) (schemas.Policy, error) {
	switch strings.ToLower(strings.TrimSpace(string(p))) {
	case "true":
		return schemas.PolicyAll, nil
	case "false":
		return schemas.PolicyNone, nil
	}
	word, err := choice("catch_up", string(p), string(schemas.PolicyLatest), string(schemas.PolicyAll), string(schemas.PolicyNone))
	return schemas.Policy(word), err
}

func cleanRun(in *schemas.Run) (*Run, error) {
	run := defaultRun
	overlap, err := choice("run.overlap", string(in.Overlap),
		string(schemas.OverlapSkip), string(schemas.OverlapQueue), string(schemas.OverlapKillAndRun), string(schemas.OverlapAllow))
	in.Overlap = schemas.Overlap(overlap)
	run.Overlap, run.MaxRetries = cmp.Or(in.Overlap, run.Overlap), in.MaxRetries
	err = cmp.Or(err,
		cleanCount("run.max_concurrent", &in.MaxConcurrent, &run.MaxConcurrent, MaxConcurrent),
		cleanDuration("run.timeout", &in.Timeout, &run.Timeout, MaxTimeout),
		checkRange("run.max_retries", in.MaxRetries, 0, MaxRetries),
		cleanDuration("run.retry_backoff", &in.RetryBackoff, &run.RetryBackoff, MaxRetryBackoff),
	)
	if run == defaultRun {
		return &defaultRun, err
	}
	return new(run), err
}

// cleanDuration reads text into value, which holds the default, and clears
// text if it says the same.
func cleanDuration(field string, text *schemas.Duration, value *time.Duration, most time.Duration) error {
	if *text == "" {
		return nil
	}
	v, err := parseElapsed(field, *text)
	switch {
	case err != nil:
		return err
	case v.length > most:
		return schemas.Invalid(field, string(*text), fmt.Sprintf("it is at most %.0fh", most.Hours()))
	case v.length == *value:
		*text = ""
	default:
		*text, *value = v.clean, v.length
	}
	return nil
}

// cleanCount is cleanDuration for a positive number.
func cleanCount(field string, given **int, value *int, most int) error {
	if *given == nil {
		return nil
	}
	n := **given
	if n == *value {
		*given = nil
	}
	*value = n
	return checkRange(field, n, 1, most)
}

func checkRange(field string, n, least, most int) error {
	if n < least || n > most {
		return schemas.Invalid(field, strconv.Itoa(n), fmt.Sprintf("write a whole number from %d to %d", least, most))
	}
	return nil
}
