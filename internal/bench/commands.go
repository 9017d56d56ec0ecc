package bench

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/belfry/belfry/internal/rig"
)

// command runs the command line against this site, and returns what it printed.
func (b *belfry) command(ctx context.Context, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, b.process().Path, args...)
	cmd.Env, cmd.Stderr = append(rig.Environ(), "BELFRY_NATS_URL="+b.nats.URL()), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("belfry %s: %w: %.2000s", strings.Join(args, " "), err, &stderr)
	}
	return out, nil
}

func apply(ctx context.Context, s *session) error {
	small, err := s.applyAgainstPuts(ctx, s.size(10_000), s.Runs)
	if err != nil {
		return err
	}
	small.target = target{most: 2}
	large, err := s.applyAgainstPuts(ctx, s.size(100_000), s.LongRuns)
	if err != nil {
		return err
	}
	s.report(small, large, row{
		figure: "apply of ten times as many", unit: seconds,
		belfry: large.belfry, baseline: small.belfry, score: belfryOverBaseline, target: target{most: 12},
	})
	return nil
}

func (s *session) applyAgainstPuts(ctx context.Context, n, runs int) (row, error) {
	result := row{figure: "apply of " + count(n) + ", against concurrent puts", unit: seconds, score: belfryOverBaseline}
	names, schedules := s.restingJobs(n)
	text := []byte("schedules:\n")
	for i, name := range names {
		text = fmt.Appendf(text, "  %s: %s\n", name, encode(schedules[i]))
	}
	file := filepath.Join(s.dir, "schedules.yaml")
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return result, err
	}
	applying := saving{what: "apply of " + count(n), bucket: ns.Bucket(), save: func(b *belfry) error {
		_, err := b.command(ctx, "apply", "-f", file)
		return err
	}}
	err := alternate(runs,
		trial{&result.belfry, func() (float64, error) { return s.timeSaving(ctx, n, applying) }},
		trial{&result.baseline, func() (float64, error) { return s.timeSaving(ctx, n, concurrentPuts(ctx, names, schedules)) }})
	return result, err
}

// browse times what people look at, with n resting jobs and with few.
func (b *belfry) browse(ctx context.Context, n int) error {
	s := b.s
	small, err := s.newResting(ctx, "baseline", few)
	if err != nil {
		return err
	}
	sizes := map[*belfry]int{b: n, small: few}
	both := func(what string, runs int, look func(who *belfry) (float64, error)) error {
		result := row{figure: fmt.Sprintf("%s with %s schedules, against %s", what, count(n), count(few)), unit: seconds, score: belfryOverBaseline}
		err := s.meter(ctx, what, func() error {
			return alternate(runs,
				trial{&result.baseline, func() (float64, error) { return look(small) }},
				trial{&result.belfry, func() (float64, error) { return look(b) }})
		}, b.site)
		if err == nil {
			s.report(result)
		}
		return err
	}
	// The search is for the last job's number, which no other name has.
	for _, page := range []struct{ what, path, shows string }{
		{"the overview page", "/", "<html"},
		{"the list page", "/schedules", jobs + ".team"},
		{"a search on the list page", "/schedules?q=NUMBER", "NAME"},
		{"a schedule's page", "/schedules/NAME", "NAME"},
	} {
		err := both(page.what, s.Runs, func(who *belfry) (float64, error) {
			name := s.name(jobs, sizes[who]-1)
			fill := strings.NewReplacer("NAME", name, "NUMBER", strings.TrimPrefix(filepath.Ext(name), ".")).Replace
			return typical(func() error {
				body, err := rig.Get(who.process().HTTPURL + fill(page.path))
				return shows(body, fill(page.shows), 1, err)
			})()
		})
		if err != nil {
			return err
		}
	}
	for _, verb := range []string{"list", "export"} {
		err := both("belfry "+verb, s.LongRuns, func(who *belfry) (float64, error) {
			return stopwatch(func() error {
				out, err := who.command(ctx, verb)
				return shows(out, jobs+".team", sizes[who], err)
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// shows checks that output has a text at least n times.
func shows(output []byte, text string, n int, err error) error {
	if found := bytes.Count(output, []byte(text)); err == nil && found < n {
		return fmt.Errorf("%q is shown %d times, not %d, in:\n%.1000s", text, found, n, output)
	}
	return err
}
