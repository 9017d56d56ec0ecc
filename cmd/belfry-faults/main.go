// Command belfry-faults runs the fault suite: real servers on loopback, harmed
// in seeded ways, and a checker that reads the stream. Run it from the source
// tree, with redis-server on the PATH.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/belfry/belfry/internal/faults"
)

// mode is a kind of trial, with its default size. A size that is zero does not apply to it.
type mode struct {
	use, short string
	trial      func(context.Context, faults.Config) (*faults.Result, error)
	nodes      []int
	size       faults.Config
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := rootCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := mode{"belfry-faults", "Mix every kind of fault while schedules change, and check the promise",
		faults.Mix, []int{1, 3}, faults.Config{Schedules: 8000, Faults: 500, Duration: 11 * time.Minute}}.command()
	root.CompletionOptions.DisableDefaultCmd = true
	for _, m := range []mode{
		{"burst", "Kill a lone replica in mid-burst again and again, and empty Redis once", faults.Burst, []int{1}, faults.Config{Schedules: 3000, Faults: 20}},
		{"backfill", "Kill a lone replica again and again during a backfill of 100,000", faults.Backfill, []int{1}, faults.Config{Schedules: 100, Faults: 20}},
		{"takeover", "Measure failover and handover times", faults.Takeover, []int{1}, faults.Config{Schedules: 1000, Faults: 30}},
		{"soak", "Follow memory, goroutines, Redis and lateness while schedules come and go", faults.Soak, []int{1}, faults.Config{Schedules: 2000, Duration: 20 * time.Minute}},
	} {
		root.AddCommand(m.command())
	}
	return root
}

func (m mode) command() *cobra.Command {
	cfg := m.size
	cmd := &cobra.Command{Use: m.use, Short: m.short, Args: cobra.NoArgs, SilenceUsage: true}
	flags := cmd.Flags()
	flags.Uint64Var(&cfg.Seed, "seed", 1, "seed of the work and the faults")
	flags.IntSliceVar(&m.nodes, "nodes", m.nodes, "sizes of NATS cluster, 1 or 3; each gets a trial, and they run side by side")
	flags.IntVar(&cfg.Schedules, "schedules", cfg.Schedules, "unchanging schedules in each trial; most fire every second")
	if m.size.Faults > 0 {
		flags.IntVar(&cfg.Faults, "faults", cfg.Faults, "faults in each trial")
	}
	if m.size.Duration > 0 {
		flags.DurationVar(&cfg.Duration, "duration", cfg.Duration, "how long each trial lasts, before its stream is checked")
	}
	without := flags.String("without", "", "try a build with the `safeguard` \"fence\" or \"replay\" taken out, which must fail")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := m.check(cfg); err != nil {
			return err
		}
		dir, err := os.MkdirTemp("", "belfry-faults-")
		if err != nil {
			return err
		}
		if *without != "" {
			if cfg.Binary, err = faults.BuildWithout(*without, dir); err != nil {
				return errors.Join(err, os.RemoveAll(dir))
			}
		}
		fmt.Fprintf(cmd.OutOrStdout(), "logs and servers' files are in %s\n", dir)
		if err := m.run(cmd.Context(), cfg, dir, cmd.OutOrStdout()); err != nil {
			return fmt.Errorf("%w\nlogs and evidence are kept in %s", err, dir)
		}
		return os.RemoveAll(dir)
	}
	return cmd
}

func (m mode) check(cfg faults.Config) error {
	for _, nodes := range m.nodes {
		if nodes != 1 && nodes != 3 {
			return fmt.Errorf("--nodes: %d is not valid: use 1 or 3", nodes)
		}
	}
	switch {
	case cfg.Schedules < 1:
		return fmt.Errorf("--schedules: %d is not valid: use 1 or more", cfg.Schedules)
	case m.size.Faults > 0 && cfg.Faults < 1:
		return fmt.Errorf("--faults: %d is not valid: use 1 or more", cfg.Faults)
	case m.size.Duration > 0 && cfg.Duration < time.Second:
		return fmt.Errorf("--duration: %s is not valid: use 1s or more", cfg.Duration)
	}
	return nil
}

// run runs a trial for each size of cluster, and prints each result as it comes.
func (m mode) run(ctx context.Context, cfg faults.Config, dir string, out io.Writer) (failures error) {
	var trials sync.WaitGroup
	var printing sync.Mutex
	for i, nodes := range m.nodes {
		cfg := cfg
		cfg.Nodes, cfg.Dir = nodes, filepath.Join(dir, fmt.Sprintf("trial-%d", i+1))
		trials.Go(func() {
			result, err := m.trial(ctx, cfg)
			printing.Lock()
			defer printing.Unlock()
			if err == nil {
				if result.Print(out); !result.Passed() {
					evidence := filepath.Join(cfg.Dir, "violations.txt")
					err = errors.Join(fmt.Errorf("failed: see %s", evidence), os.WriteFile(evidence, []byte(strings.Join(result.Evidence, "\n")), 0o600))
				}
			}
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("%d-node trial: %w", nodes, err))
			}
		})
	}
	trials.Wait()
	return failures
}
