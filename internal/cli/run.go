package cli

import (
	"github.com/spf13/cobra"

	"github.com/belfry/belfry/schemas"
)

func (connect Connector) run() *cobra.Command {
	var req schemas.RunRequest
	var payload string
	cmd := &cobra.Command{
		Use:   "run NAME",
		Short: "Fire a schedule now, or run a missed span",
		Long: `Fire a schedule now. It works while paused, ignores windows and moves nothing.
With --missed the run is for the last occurrence of a span that belfry history shows.`,
		Example:           "  belfry run report.daily\n  belfry run report.daily --payload '{\"kind\": \"test\"}'\n  belfry run report.daily --missed ID",
		Args:              takes(1, 1),
		ValidArgsFunction: connect.complete(scheduleNames),
		RunE: connect.online(func(c *call, args []string) (err error) {
			if payload != "" {
				if req.Payload, err = readPayload(payload); err != nil {
					return err
				}
			}
			reply, err := c.client.Run(c.ctx, args[0], req)
			if err != nil {
				return err
			}
			return c.show(reply, func() { c.linef("Run %s", reply.ID) })
		}),
	}
	cmd.Flags().StringVar(&payload, "payload", "", "`JSON` to carry instead of the schedule's payload")
	cmd.Flags().StringVar(&req.Missed, "missed", "", "the `id` of a missed record")
	return cmd
}

func (connect Connector) backfill() *cobra.Command {
	var req schemas.BackfillRequest
	cmd := &cobra.Command{
		Use:   "backfill NAME --from TIME --to TIME",
		Short: "Send a trigger for each occurrence in a span of the past",
		Long: `Send a trigger for each occurrence in a span of the past, as catch-ups are sent.
Both ends count. A time without an offset is read in the schedule's zone.`,
		Example:           "  belfry backfill report.daily --from 2026-03-02 --to 2026-03-06",
		Args:              takes(1, 1),
		ValidArgsFunction: connect.complete(scheduleNames),
		RunE: connect.online(func(c *call, args []string) error {
			reply, err := c.client.Backfill(c.ctx, args[0], req)
			if err != nil {
				return err
			}
			return c.show(reply, func() { c.linef("Sending %s.", counted(reply.Count, "trigger")) })
		}),
	}
	cmd.Flags().StringVar(&req.From, "from", "", "the first `time` or date")
	cmd.Flags().StringVar(&req.To, "to", "", "the last `time` or date")
	require(cmd, "from", "to")
	return cmd
}
