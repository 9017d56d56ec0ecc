package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/manifest"
	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

func (connect Connector) apply() *cobra.Command {
	var paths []string
	var prune string
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "apply -f FILE|DIR|-",
		Short: "Make schedules, timetables and calendars match files",
		Long: `Make schedules, timetables and calendars match YAML or JSON files:

  schedules:
    report.daily:
      cron: "30 7 * * 1-5"
      timezone: America/New_York

Everything is checked before anything changes. Applying again changes nothing: a
paused schedule stays paused, and one whose time has passed is not created.`,
		Example:           "  belfry apply -f schedules.yaml --dry-run\n  belfry apply -f schedules/ --prune 'billing.>' --yes",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: connect.offline(func(c *call, _ []string) error {
			if c.cmd.Flags().Changed("prune") {
				if err := schemas.CheckPattern("--prune", prune); err != nil {
					return err
				}
			}
			steps, err := c.plan(paths, prune)
			if err != nil {
				return fmt.Errorf("nothing was changed:\n%w", err)
			}
			if dryRun {
				return c.report(slices.Concat(steps...), true)
			}
			return c.carryOut(steps)
		}),
	}
	cmd.Flags().StringArrayVarP(&paths, "file", "f", nil, "a file, a folder or - for stdin; give the `path` flag again for more")
	cmd.Flags().StringVar(&prune, "prune", "", "delete the names that match this `pattern` and are not in the files")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the difference and change nothing")
	addYesFlag(cmd)
	require(cmd, "file")
	return cmd
}

func (c *call) plan(paths []string, prune string) ([][]manifest.Change, error) {
	files, err := manifest.Load(c.cmd.InOrStdin(), paths...)
	if err != nil {
		return nil, err
	}
	m, err := manifest.Read(files...)
	if err != nil {
		return nil, err
	}
	if err := c.dial(); err != nil {
		return nil, err
	}
	status, err := c.client.Status(c.ctx)
	if err != nil {
		return nil, err
	}
	minInterval, err := spec.ParseDuration("min_interval", status.MinInterval)
	if err != nil {
		return nil, err
	}
	stored, err := c.stored(m, prune, status.Schedules)
	if err != nil {
		return nil, err
	}
	return m.Plan(stored, spec.Env{Now: time.Now(), Timezone: status.Timezone, MinInterval: minInterval}, prune)
}

// carryOut stops after a step in which anything failed, so nothing is pruned
// unless all that replaces it was saved.
func (c *call) carryOut(steps [][]manifest.Change) error {
	var doomed []string
	for _, step := range steps {
		for _, change := range step {
			if change.Action == manifest.Delete {
				doomed = append(doomed, change.Name)
			}
		}
	}
	if err := c.confirmDeletion("definition", doomed); err != nil {
		return err
	}
	var done []manifest.Change
	for _, step := range steps {
		outcomes, stopped := c.each("Applying", len(step), func(ctx context.Context, i int) error { return c.send(ctx, step[i]) })
		for i, err := range outcomes {
			if err == nil {
				done = append(done, step[i])
			}
		}
		if err := c.failures(outcomes, stopped, func(i int) string { return string(step[i].Kind) + " " + step[i].Name }); err != nil {
			return errors.Join(fmt.Errorf("%w; apply again to finish", err), c.report(done, false))
		}
	}
	return c.report(done, false)
}

// send makes a change, unless someone else has changed the name since it was planned.
func (c *call) send(ctx context.Context, change manifest.Change) (err error) {
	planned := client.IfRevision(change.Revision)
	switch definition := change.Put.(type) {
	case *schemas.Schedule:
		_, err = c.client.Put(ctx, change.Name, *definition, planned)
	case *schemas.Timing:
		_, err = c.client.PutTimetable(ctx, change.Name, *definition, planned)
	case *schemas.Calendar:
		_, err = c.client.PutCalendar(ctx, change.Name, *definition, planned)
	}
	if change.Action != manifest.Delete {
		return err
	}
	switch change.Kind {
	case manifest.Schedule:
		err = c.client.Delete(ctx, change.Name, planned)
	case manifest.Timetable:
		err = c.client.DeleteTimetable(ctx, change.Name, planned)
	case manifest.Calendar:
		err = c.client.DeleteCalendar(ctx, change.Name, planned)
	}
	if errors.Is(err, schemas.CodeNotFound) {
		return nil
	}
	return err
}
