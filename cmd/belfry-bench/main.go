// Command belfry-bench builds Belfry, starts real servers on loopback, and
// prints its speed and size beside those of NATS's own message schedules and of
// bare publishing. Run it inside the source tree, on Linux, with redis-server installed.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/belfry/belfry/internal/bench"
)

func main() {
	if run() != nil {
		os.Exit(1)
	}
}

func run() error {
	cfg := bench.Config{Log: os.Stderr}
	cmd := &cobra.Command{
		Use:          "belfry-bench [CASE...]",
		Long:         "Measures the cases that are named, or all of them:\n\n" + bench.Describe(),
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, cases []string) error {
			cfg.Cases = cases
			return bench.Run(cmd.Context(), cfg, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&cfg.Sides, "sides", bench.Sides, "the sides to measure, where a case has several")
	flags.Uint64Var(&cfg.Seed, "seed", 1, "the seed of the inputs")
	flags.Float64Var(&cfg.Scale, "scale", 1, "multiplies every size")
	flags.IntVar(&cfg.Runs, "runs", 3, "the runs that a median is taken of")
	flags.IntVar(&cfg.LongRuns, "long-runs", 1, "the same for sustained, missed, browse and the larger apply")
	flags.DurationVar(&cfg.Hold, "hold", time.Minute, "how long the case sustained must keep up")
	flags.StringVar(&cfg.Profiles, "profiles", "", "save CPU and heap profiles of Belfry in this `folder`")
	flags.StringVar(&cfg.Plot, "plot", "", "plot the cases one, thousand, ten-thousand and burst in this SVG `file`")

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return cmd.ExecuteContext(ctx)
}
