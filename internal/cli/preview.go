package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/belfry/belfry/internal/manifest"
	"github.com/belfry/belfry/internal/settings"
	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

func (connect Connector) preview() *cobra.Command {
	var flags definitionFlags
	var req schemas.PreviewRequest
	cmd := &cobra.Command{
		Use:   "preview [WHEN]",
		Short: "Show when a schedule would fire, without saving it",
		Long: `Show when a schedule would fire, without saving it. No server is needed, unless
the schedule names a saved timetable or calendar.

` + whenHelp,
		Example: `  belfry preview "every weekday at 07:30"
  belfry preview "0 9 L * *" --timezone Europe/Berlin --holidays DE --shift previous
  belfry preview "every 30 minutes" --after 2099-01-01 --count 10`,
		Args:              takes(0, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: connect.offline(func(c *call, args []string) (err error) {
			if req.Schedule, err = flags.schedule(c, args); err != nil {
				return err
			}
			reply, err := c.preview(req)
			if err != nil {
				return err
			}
			return c.show(reply, func() {
				c.field("Schedule", jsonText(reply.Schedule, ""))
				c.field("Summary", reply.Summary)
				c.field("Next", moments(reply.Next)...)
				c.field("Note", reply.Notes...)
			})
		}),
	}
	flags.addSchedule(cmd)
	cmd.Flags().StringVar(&req.After, "after", "", "list occurrences after this `time` (default now)")
	cmd.Flags().IntVarP(&req.Count, "count", "n", schemas.DefaultPreview, "list `N` occurrences")
	return cmd
}

func (c *call) preview(req schemas.PreviewRequest) (schemas.PreviewReply, error) {
	if req.Schedule.Timetable != "" || len(manifest.Calendars(req.Schedule.Timing)) > 0 {
		if err := c.dial(); err != nil {
			return schemas.PreviewReply{}, err
		}
		return c.client.Preview(c.ctx, req)
	}
	s, err := settings.Load()
	if err != nil {
		return schemas.PreviewReply{}, err
	}
	return spec.Preview(req, spec.Env{Now: time.Now(), Timezone: s.Timezone, MinInterval: time.Duration(s.MinInterval)})
}
