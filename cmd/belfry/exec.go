package main

import (
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/execrun"
)

type execFlags struct {
	group                     string
	concurrency               int
	fromStart                 bool
	ackWait, drain, killAfter time.Duration
}

func execCommand() *cobra.Command {
	var f execFlags
	cmd := &cobra.Command{
		Use:   "exec --group NAME PATTERN -- COMMAND [ARG...]",
		Short: "Run a command for each trigger",
		Long: `Run a command for each trigger of the schedules under PATTERN. Processes with
the same group share the work, and a group resumes where it stopped.

The command gets the trigger as JSON on standard input, and in variables named
BELFRY_TRIGGER_*. No shell is used. On a tracked run, exit status 0 is reported
as ok, 99 as skipped, and any other as failed with the end of standard error.`,
		Example: `  belfry exec --group reports 'report.>' -- ./make-report.sh --pdf`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return errors.New("exec takes one quoted pattern, then --, then the command, as in: belfry exec --group reports 'report.>' -- ./make-report.sh")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return runExec(cmd, f, args[0], args[1:]) },
	}
	addConnectFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.group, "group", "", "the `name` of the group that shares these triggers (required)")
	flags.IntVar(&f.concurrency, "concurrency", 1, "how many commands may run at once")
	flags.BoolVar(&f.fromStart, "from-start", false, "start a new group at the oldest stored trigger, instead of the next")
	flags.DurationVar(&f.ackWait, "ack-wait", client.DefaultAckWait, "how long a new group waits before it gives a dead member's trigger to another")
	flags.DurationVar(&f.drain, "drain", client.DefaultDrain, "how long running commands may go on at shutdown")
	flags.DurationVar(&f.killAfter, "kill-after", 10*time.Second, "how long a command has to stop before it is killed")
	cobra.CheckErr(cmd.MarkFlagRequired("group"))
	return cmd
}

func runExec(cmd *cobra.Command, f execFlags, pattern string, args []string) error {
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	program := execrun.Command{Args: args, Env: os.Environ(), KillAfter: f.killAfter, Stdout: os.Stdout, Stderr: os.Stderr, Log: log}
	if err := program.Check(); err != nil {
		return err
	}
	c, nc, err := connect(cmd)
	if err != nil {
		return err
	}
	defer nc.Close()
	sub, err := c.Subscribe(cmd.Context(), f.group, pattern, program.Handle,
		client.WithConcurrency(f.concurrency), client.WithFromStart(f.fromStart),
		client.WithAckWait(f.ackWait), client.WithDrain(f.drain), client.WithLogger(log))
	if err != nil {
		return err
	}
	log.Info("waiting for triggers", "group", f.group, "pattern", pattern)
	return sub.Run(cmd.Context())
}
