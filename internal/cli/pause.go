package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

func (connect Connector) pause() *cobra.Command {
	var req schemas.PauseRequest
	var length schemas.Duration
	cmd := &cobra.Command{
		Use:               "pause NAME|PATTERN",
		Short:             "Stop schedules from firing",
		Long:              "Stop schedules from firing. Paused time is never missed.\n\n" + patternHelp,
		Example:           "  belfry pause report.daily\n  belfry pause 'billing.>' --for 2h\n  belfry pause sync --until \"2099-01-01 09:00\" --cancel",
		Args:              takes(1, 1),
		ValidArgsFunction: connect.complete(scheduleNames),
		RunE: connect.online(func(c *call, args []string) error {
			if c.cmd.Flags().Changed("for") {
				d, err := spec.ParseDuration("--for", length)
				if err != nil {
					return err
				}
				req.Until = time.Now().Add(d).Format(time.RFC3339)
			}
			return c.setState(args[0], "Pausing", "Paused",
				func(s schemas.State) bool { return s != schemas.StateFinished },
				func(ctx context.Context, name string) (schemas.View, error) { return c.client.Pause(ctx, name, req) })
		}),
	}
	cmd.Flags().StringVar(&req.Until, "until", "", "resume at this `time`, read in each schedule's zone unless it has an offset")
	cmd.Flags().StringVar((*string)(&length), "for", "", "resume after this `duration`, such as 90m or 2d")
	cmd.Flags().BoolVar(&req.Cancel, "cancel", false, "also stop tracked runs in progress")
	cmd.MarkFlagsMutuallyExclusive("until", "for")
	return cmd
}

func (connect Connector) resume() *cobra.Command {
	return &cobra.Command{
		Use:               "resume NAME|PATTERN",
		Short:             "End the pause of schedules",
		Long:              "End the pause of schedules.\n\n" + patternHelp,
		Example:           "  belfry resume report.daily\n  belfry resume 'billing.>'",
		Args:              takes(1, 1),
		ValidArgsFunction: connect.complete(scheduleNames),
		RunE: connect.online(func(c *call, args []string) error {
			return c.setState(args[0], "Resuming", "Resumed",
				func(s schemas.State) bool { return s == schemas.StatePaused }, c.client.Resume)
		}),
	}
}

func (connect Connector) delete() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "delete NAME|PATTERN",
		Aliases:           []string{"rm"},
		Short:             "Delete schedules",
		Long:              "Delete schedules, with their unsent catch-ups and queued runs.\nFor a pattern it shows the count and asks first.\n\n" + patternHelp,
		Example:           "  belfry delete reminder.42\n  belfry delete 'billing.*.acme' --yes",
		Args:              takes(1, 1),
		ValidArgsFunction: connect.complete(scheduleNames),
		RunE: connect.online(func(c *call, args []string) error {
			if !isPattern(args[0]) {
				return c.showDeleted(args[0], c.client.Delete(c.ctx, args[0], c.conditions()...))
			}
			if c.conditions() != nil {
				return errors.New("--revision needs a name, not a pattern")
			}
			names, err := c.matching(args[0], func(schemas.State) bool { return true })
			if err != nil {
				return err
			}
			if err := c.confirmDeletion("schedule", names); err != nil {
				return err
			}
			return c.changeAll(names, "Deleting", "Deleted", func(ctx context.Context, name string) error {
				return c.client.Delete(ctx, name)
			})
		}),
	}
	addYesFlag(cmd)
	addRevisionFlag(cmd)
	return cmd
}

func (c *call) showDeleted(name string, err error) error {
	if err != nil {
		return err
	}
	return c.show(schemas.Deleted{Name: name}, func() { c.linef("Deleted %s.", name) })
}

func isPattern(text string) bool { return strings.ContainsAny(text, "*>") }

// setState pauses or resumes one schedule, or those under a pattern whose state is wanted.
func (c *call) setState(target, doing, done string, wanted func(schemas.State) bool, set func(context.Context, string) (schemas.View, error)) error {
	if isPattern(target) {
		names, err := c.matching(target, wanted)
		if err != nil {
			return err
		}
		return c.changeAll(names, doing, done, func(ctx context.Context, name string) error {
			_, err := set(ctx, name)
			return err
		})
	}
	v, err := set(c.ctx, target)
	if err != nil {
		return err
	}
	return c.show(v, func() {
		switch {
		case !v.PausedUntil.IsZero():
			c.linef("%s is paused until %s.", v.Name, moment(v.PausedUntil))
		case len(v.Next) > 0:
			c.linef("%s is %s. Next: %s.", v.Name, state(v), moment(v.Next[0]))
		default:
			c.linef("%s is %s.", v.Name, state(v))
		}
	})
}

// matching returns the names under a pattern whose state is wanted. A pattern
// that matches no name at all is probably mistyped, and is an error.
func (c *call) matching(pattern string, wanted func(schemas.State) bool) ([]string, error) {
	bar := c.progress("Finding", unknownTotal)
	defer bar.end()
	var names []string
	matched := false
	for v, err := range c.schedules(schemas.ListRequest{Match: pattern}) {
		if err != nil {
			return nil, err
		}
		if matched = true; wanted(v.State) {
			names = append(names, v.Name)
		}
		bar.step()
	}
	if !matched {
		return nil, fmt.Errorf("no schedule matches %s", pattern)
	}
	return names, nil
}

// changed is the JSON output of a change by pattern.
type changed struct {
	Count int      `json:"count"`
	Names []string `json:"names"`
}

// changeAll passes over a name that has gone since it was listed.
func (c *call) changeAll(names []string, doing, done string, change func(context.Context, string) error) error {
	outcomes, stopped := c.each(doing, len(names), func(ctx context.Context, i int) error { return change(ctx, names[i]) })
	result := changed{Names: []string{}}
	for i, err := range outcomes {
		if err == nil {
			result.Names = append(result.Names, names[i])
		} else if errors.Is(err, schemas.CodeNotFound) {
			outcomes[i] = nil
		}
	}
	result.Count = len(result.Names)
	return errors.Join(
		c.failures(outcomes, stopped, func(i int) string { return names[i] }),
		c.show(result, func() { c.linef("%s %s.", done, counted(result.Count, "schedule")) }))
}
