package cli

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/belfry/belfry/schemas"
)

func (connect Connector) status() *cobra.Command {
	return &cobra.Command{
		Use:               "status",
		Short:             "Show the replicas, lateness and backlog",
		Example:           "  belfry status\n  belfry status --json",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: connect.online(func(c *call, _ []string) error {
			status, err := c.client.Status(c.ctx)
			if err != nil {
				return err
			}
			return c.show(status, func() { c.printStatus(status) })
		}),
	}
}

func (c *call) printStatus(s schemas.Status) {
	attended, lateness := "no: some schedules are not being fired", "no live trigger in the last minute"
	if s.Attended {
		attended = "yes"
	}
	if l := s.Lateness; l.Triggers > 0 {
		lateness = fmt.Sprintf("p50 %.1f ms, p99 %.1f ms, max %.1f ms (%s in the last minute)", l.P50, l.P99, l.Max, counted(int(l.Triggers), "trigger"))
	}
	var replicas, problems, misses []string
	for _, r := range s.Replicas {
		replicas = append(replicas, fmt.Sprintf("%s: version %s, %d of %d shards, started %s", r.ID, r.Version, len(r.Shards), s.Shards, fromNow(r.StartedAt)))
		for _, problem := range r.Problems {
			problems = append(problems, r.ID+": "+problem)
		}
	}
	for _, m := range s.RecentMisses {
		misses = append(misses, fmt.Sprintf("%s: %s, noticed %s", m.Schedule, counted(int(m.Count), "occurrence"), fromNow(m.NoticedAt.Time)))
	}
	c.field("Namespace", string(s.Namespace))
	c.field("Attended", attended)
	c.field("Schedules", humanize.Comma(int64(s.Schedules)))
	c.field("Lateness", lateness)
	c.field("Backlog", counted(s.Backlog, "catch-up"))
	c.field("Open runs", humanize.Comma(int64(s.OpenRuns)))
	c.field("Replicas", replicas...)
	c.field("Problems", problems...)
	c.field("Missed", misses...)
}
