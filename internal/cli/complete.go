package cli

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belfry/belfry/schemas"
)

// briefPatience is how long to wait for an answer that one can do without.
const briefPatience = 2 * time.Second

// nameSource returns saved names that start with prefix.
type nameSource func(c *call, prefix string) []string

// complete offers saved names for a command's first argument, and nothing
// where there is no server.
func (connect Connector) complete(source nameSource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), briefPatience)
		defer cancel()
		c := &call{ctx: ctx, cmd: cmd, connect: connect}
		if len(args) > 0 || c.dial() != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer c.conn.Close()
		return source(c, prefix), cobra.ShellCompDirectiveNoFileComp
	}
}

func scheduleNames(c *call, prefix string) []string {
	group := prefix[:strings.LastIndex(prefix, ".")+1]
	views := c.schedules(schemas.ListRequest{Match: group + everything, Search: prefix})
	return namesFrom(views, prefix, func(v schemas.View) string { return v.Name })
}

func timetableNames(c *call, prefix string) []string {
	return namesFrom(c.client.Timetables(c.ctx, fullPages), prefix, func(v schemas.TimetableView) string { return v.Name })
}

func calendarNames(c *call, prefix string) []string {
	return namesFrom(c.client.Calendars(c.ctx, fullPages), prefix, func(v schemas.CalendarView) string { return v.Name })
}

func namesFrom[V any](views iter.Seq2[V, error], prefix string, name func(V) string) []string {
	var names []string
	for v, err := range views {
		if err != nil || len(names) == schemas.MaxLimit {
			break
		}
		if strings.HasPrefix(name(v), prefix) {
			names = append(names, name(v))
		}
	}
	return names
}
