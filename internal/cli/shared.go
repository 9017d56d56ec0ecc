package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/schemas"
)

// sharedKind is what differs between the commands for timetables and for calendars.
type sharedKind struct {
	noun, short, exampleName string
	put                      *cobra.Command
	names                    nameSource
	get, list                action
	delete                   func(*client.Client, context.Context, string, ...client.Condition) error
}

func (connect Connector) shared(k sharedKind) *cobra.Command {
	names := connect.complete(k.names)
	example := func(verb string) string { return fmt.Sprintf("  belfry %s %s", k.noun, verb) }
	k.put.Short, k.put.ValidArgsFunction = "Create or replace a "+k.noun, names
	get := &cobra.Command{
		Use: "get NAME", Short: "Show a " + k.noun, Example: example("get " + k.exampleName),
		Args: takes(1, 1), ValidArgsFunction: names, RunE: connect.online(k.get),
	}
	list := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List " + k.noun + "s by name", Example: example("list"),
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions, RunE: connect.online(k.list),
	}
	remove := &cobra.Command{
		Use: "delete NAME", Aliases: []string{"rm"}, Short: "Delete a " + k.noun + " that is not in use",
		Example: example("delete " + k.exampleName), Args: takes(1, 1), ValidArgsFunction: names,
		RunE: connect.online(func(c *call, args []string) error {
			return c.showDeleted(args[0], k.delete(c.client, c.ctx, args[0], c.conditions()...))
		}),
	}
	addRevisionFlag(k.put)
	addRevisionFlag(remove)
	// Without Args and RunE, a mistyped verb would print the help and succeed.
	group := &cobra.Command{
		Use: k.noun, Short: k.short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(k.put, get, list, remove)
	return group
}

func (connect Connector) timetable() *cobra.Command {
	var flags definitionFlags
	put := &cobra.Command{
		Use:     "put NAME [WHEN]",
		Long:    "Create or replace a timetable, which retimes every schedule that uses it.\n\n" + whenHelp,
		Example: `  belfry timetable put office.open "every weekday at 09:00" --timezone Europe/Berlin --holidays DE-BY`,
		Args:    takes(1, 2),
		RunE: connect.online(func(c *call, args []string) error {
			t, err := flags.timing(c, args[1:])
			if err != nil {
				return err
			}
			return c.showTimetable(c.client.PutTimetable(c.ctx, args[0], t, c.conditions()...))
		}),
	}
	flags.addTiming(put)
	return connect.shared(sharedKind{
		noun: "timetable", short: "Manage timings that many schedules share", exampleName: "office.open",
		put: put, names: timetableNames, delete: (*client.Client).DeleteTimetable,
		get: func(c *call, args []string) error { return c.showTimetable(c.client.GetTimetable(c.ctx, args[0])) },
		list: func(c *call, _ []string) error {
			return listing[schemas.TimetableView]{
				key: "timetables", header: []string{"NAME", "USED BY", "NEXT", "WHEN"}, none: "No timetables yet.",
				cells: func(v schemas.TimetableView) []string {
					return []string{v.Name, strconv.Itoa(v.Users), fromNow(first(v.Next)), v.Summary}
				},
			}.print(c, c.client.Timetables(c.ctx, fullPages))
		},
	})
}

func (c *call) showTimetable(v schemas.TimetableView, err error) error {
	if err != nil {
		return err
	}
	return c.show(v, func() {
		c.field("Name", v.Name)
		c.field("Timetable", jsonText(v.Timetable, ""))
		c.field("Revision", strconv.FormatUint(v.Revision, 10))
		c.field("Used by", counted(v.Users, "schedule"))
		c.field("Summary", v.Summary)
		c.field("Next", moments(v.Next)...)
		c.field("Note", v.Notes...)
	})
}

func (connect Connector) calendar() *cobra.Command {
	var file string
	put := &cobra.Command{
		Use:     "put NAME [CLOSURE...]",
		Long:    "Create or replace a calendar. A closure is a date, a date of every year, a span\nof dates, or part of a day.",
		Example: `  belfry calendar put acme.closures 2027-12-24 12-31 2027-08-02/2027-08-13 "2027-11-26 12:00-18:00"`,
		Args:    cobra.MinimumNArgs(1),
		RunE: connect.online(func(c *call, args []string) error {
			closures := args[1:]
			if len(closures) == 0 && file == "" {
				return errors.New("give the closures, such as 2027-12-24, or --file")
			}
			calendar, err := readDefinition(c, file, closures, func(string) (schemas.Calendar, error) {
				return schemas.Calendar{Closed: closures}, nil
			})
			if err != nil {
				return err
			}
			return c.showCalendar(c.client.PutCalendar(c.ctx, args[0], calendar, c.conditions()...))
		}),
	}
	addFileFlag(put, &file)
	return connect.shared(sharedKind{
		noun: "calendar", short: "Manage lists of days on which schedules do not fire", exampleName: "acme.closures",
		put: put, names: calendarNames, delete: (*client.Client).DeleteCalendar,
		get: func(c *call, args []string) error { return c.showCalendar(c.client.GetCalendar(c.ctx, args[0])) },
		list: func(c *call, _ []string) error {
			return listing[schemas.CalendarView]{
				key: "calendars", header: []string{"NAME", "USED BY", "CLOSED"}, none: "No calendars yet.",
				cells: func(v schemas.CalendarView) []string {
					return []string{v.Name, strconv.Itoa(v.Users), sample(v.Calendar.Closed)}
				},
			}.print(c, c.client.Calendars(c.ctx, fullPages))
		},
	})
}

func (c *call) showCalendar(v schemas.CalendarView, err error) error {
	if err != nil {
		return err
	}
	return c.show(v, func() {
		c.field("Name", v.Name)
		c.field("Revision", strconv.FormatUint(v.Revision, 10))
		c.field("Used by", strconv.Itoa(v.Users))
		c.field("Closed", v.Calendar.Closed...)
	})
}
