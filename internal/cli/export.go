package cli

import (
	"github.com/spf13/cobra"

	"github.com/belfry/belfry/internal/manifest"
	"github.com/belfry/belfry/schemas"
)

func (connect Connector) export() *cobra.Command {
	return &cobra.Command{
		Use:   "export [PATTERN]",
		Short: "Write schedules, timetables and calendars as apply reads them",
		Long: `Write schedules, timetables and calendars as YAML, or with --json as JSON. Applied
to an empty namespace, the file gives the same future occurrences and pauses.
Finished schedules are left out. With a pattern it writes the names that match,
and the timetables and calendars that those use.

` + patternHelp,
		Example:           "  belfry export > schedules.yaml\n  belfry export 'billing.>' --json",
		Args:              takes(0, 1),
		ValidArgsFunction: connect.complete(scheduleNames),
		RunE: connect.online(func(c *call, args []string) error {
			e := exporter{
				call: c, pattern: patternIn(args), file: manifest.NewWriter(c, c.asJSON),
				usedTimetables: map[string]bool{}, usedCalendars: map[string]bool{},
			}
			// Each kind goes before the kinds that it can use.
			for _, write := range []func() error{e.writeSchedules, e.writeTimetables, e.writeCalendars, e.file.Close} {
				if err := write(); err != nil {
					return err
				}
			}
			return nil
		}),
	}
}

type exporter struct {
	*call
	pattern                       string
	file                          *manifest.Writer
	usedTimetables, usedCalendars map[string]bool
}

func (e exporter) noteCalendars(t schemas.Timing) {
	for _, name := range manifest.Calendars(t) {
		e.usedCalendars[name] = true
	}
}

func (e exporter) writeSchedules() error {
	var bar progress
	if !isTerminal(e.cmd.OutOrStdout()) {
		bar = e.progress("Exporting", unknownTotal)
	}
	defer bar.end()
	for v, err := range e.schedules(schemas.ListRequest{Match: e.pattern}) {
		if err == nil && v.State != schemas.StateFinished {
			e.usedTimetables[v.Schedule.Timetable] = true
			e.noteCalendars(v.Schedule.Timing)
			err = e.file.Write(manifest.Schedule, v.Name, manifest.Exported(v))
		}
		if err != nil {
			return err
		}
		bar.step()
	}
	return nil
}

func (e exporter) writeTimetables() error {
	for v, err := range e.client.Timetables(e.ctx, fullPages) {
		if err == nil && (e.usedTimetables[v.Name] || schemas.Match(e.pattern, v.Name)) {
			e.noteCalendars(v.Timetable)
			err = e.file.Write(manifest.Timetable, v.Name, manifest.ExportedTimetable(v))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e exporter) writeCalendars() error {
	for v, err := range e.client.Calendars(e.ctx, fullPages) {
		if err == nil && (e.usedCalendars[v.Name] || schemas.Match(e.pattern, v.Name)) {
			err = e.file.Write(manifest.Calendar, v.Name, v.Calendar)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
