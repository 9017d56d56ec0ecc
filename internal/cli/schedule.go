package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/belfry/belfry/schemas"
)

func (connect Connector) put() *cobra.Command {
	var flags definitionFlags
	var paused bool
	cmd := &cobra.Command{
		Use:   "put NAME [WHEN]",
		Short: "Create or replace a schedule",
		Long:  "Create a schedule, or replace all of it. A paused schedule stays paused.\n\n" + whenHelp,
		Example: `  belfry put report.daily "every weekday at 07:30" --timezone America/New_York
  belfry put cache.sweep "*/5 * * * *" --payload '{"older_than": "1h"}'
  belfry put reminder.42 --at "2099-01-01 09:00"
  belfry put sync '{"every": "90s", "run": {"max_retries": 3}}'`,
		Args:              takes(1, 2),
		ValidArgsFunction: connect.complete(scheduleNames),
		RunE: connect.online(func(c *call, args []string) error {
			s, err := flags.schedule(c, args[1:])
			if err != nil {
				return err
			}
			if paused {
				s.Enabled = new(false)
			}
			return c.showView(c.client.Put(c.ctx, args[0], s, c.conditions()...))
		}),
	}
	flags.addSchedule(cmd)
	addRevisionFlag(cmd)
	cmd.Flags().BoolVar(&paused, "paused", false, "save it paused")
	return cmd
}

func (connect Connector) get() *cobra.Command {
	return &cobra.Command{
		Use:               "get NAME",
		Short:             "Show a schedule and its state",
		Example:           "  belfry get report.daily\n  belfry get report.daily --json",
		Args:              takes(1, 1),
		ValidArgsFunction: connect.complete(scheduleNames),
		RunE: connect.online(func(c *call, args []string) error {
			return c.showView(c.client.Get(c.ctx, args[0]))
		}),
	}
}

func (c *call) showView(v schemas.View, err error) error {
	if err != nil {
		return err
	}
	return c.show(v, func() {
		c.field("Name", v.Name)
		c.field("Description", v.Schedule.Description)
		c.field("State", state(v))
		c.field("Paused until", moment(v.PausedUntil))
		c.field("Schedule", jsonText(v.Schedule, ""))
		c.field("Revision", strconv.FormatUint(v.Revision, 10))
		c.field("Summary", v.Summary)
		c.field("Next", moments(v.Next)...)
		if v.LastFiredAt != nil {
			c.field("Last fired", moment(v.LastFiredAt.Time))
		}
		if v.LastResult != nil {
			c.field("Last result", string(*v.LastResult))
		}
		if v.LastError != nil {
			c.field("Last error", *v.LastError)
		}
		c.field("Failures", ifAny(v.Failures, "run"))
		c.field("Waiting", clauses(ifAny(v.OpenRuns, "open run"), ifAny(v.QueuedRuns, "queued run"), ifAny(v.Backlog, "catch-up")))
		c.field("Note", v.Notes...)
	})
}

func state(v schemas.View) string {
	if v.State == schemas.StateActive && !v.Attended {
		return "active, but no replica is firing it"
	}
	return string(v.State)
}
