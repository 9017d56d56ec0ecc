package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belfry/belfry/schemas"
)

func (connect Connector) history() *cobra.Command {
	var limit uint
	cmd := &cobra.Command{
		Use:               "history NAME",
		Short:             "Show what a schedule has done, newest first",
		Example:           "  belfry history report.daily\n  belfry history report.daily --limit 0 --json",
		Args:              takes(1, 1),
		ValidArgsFunction: connect.complete(scheduleNames),
		RunE: connect.online(func(c *call, args []string) error {
			page := schemas.Page{Limit: int(min(cmp.Or(limit, schemas.MaxLimit), schemas.MaxLimit))}
			return listing[schemas.Entry]{
				key: "entries", header: entryHeader, cells: entryCells,
				none: "Nothing has happened yet.", limit: int(limit),
			}.print(c, c.client.History(c.ctx, args[0], page))
		}),
	}
	cmd.Flags().UintVarP(&limit, "limit", "n", 20, "print at most `N`, or 0 for all")
	return cmd
}

func (connect Connector) explain() *cobra.Command {
	return &cobra.Command{
		Use:               "explain NAME TIME",
		Short:             "Say why a schedule fired at a time, or did not",
		Long:              "Say why a schedule fired at a time, or did not.\nA time without an offset is read in the schedule's zone.",
		Example:           `  belfry explain report.daily "2099-01-03 07:30"`,
		Args:              takes(2, 2),
		ValidArgsFunction: connect.complete(scheduleNames),
		RunE: connect.online(func(c *call, args []string) error {
			reply, err := c.client.Explain(c.ctx, args[0], schemas.ExplainRequest{At: args[1]})
			if err != nil {
				return err
			}
			return c.show(reply, func() {
				c.linef("%s: %s", strings.ReplaceAll(string(reply.Outcome), "_", " "), reply.Why)
				if len(reply.Entries) > 0 {
					c.row()
					c.row(entryHeader...)
				}
				for _, e := range reply.Entries {
					c.row(entryCells(e)...)
				}
			})
		}),
	}
}

var entryHeader = []string{"WHEN", "EVENT", "ID", "DETAIL"}

func entryCells(e schemas.Entry) []string {
	return []string{fromNow(e.At.Time), eventName(e), e.ID, eventDetail(e)}
}

// eventName says in a word what happened.
func eventName(e schemas.Entry) string {
	switch {
	case e.Kind == schemas.KindResult:
		return "result " + string(e.Status)
	case e.Kind != schemas.KindTrigger:
		return string(e.Kind)
	case e.Attempt > 1:
		return "retry"
	case e.Source != schemas.SourceCron:
		return string(e.Source)
	case e.CatchUp != nil && *e.CatchUp:
		return "caught up"
	}
	return "fired"
}

func eventDetail(e schemas.Entry) string {
	at := func(lead string, t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return lead + " " + t.Format(time.RFC3339)
	}
	var span, attempt, served string
	if e.Kind == schemas.KindMissed {
		span = counted(int(e.Count), "occurrence") + at(" from", e.From) + at(" to", e.To)
	}
	if e.CatchUps != nil {
		span += ", " + counted(*e.CatchUps, "catch-up")
	}
	if e.Attempt > 0 {
		attempt = fmt.Sprintf("attempt %d", e.Attempt)
	}
	if e.Served != nil {
		if served = "not served"; *e.Served {
			served = "served"
		}
	}
	return clauses(span, at("for", e.ScheduledFor), at("moved from", e.ShiftedFrom), attempt,
		string(e.Reason), served, at("retry at", e.RetryAt.Time), e.Error)
}
