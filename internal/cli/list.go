package cli

import (
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belfry/belfry/schemas"
)

const patternHelp = `In a pattern, * stands for one token of a name and a final > for the rest.
Put it in quotes, so that the shell leaves it alone.`

func (connect Connector) list() *cobra.Command {
	var req schemas.ListRequest
	var limit uint
	cmd := &cobra.Command{
		Use:     "list [PATTERN]",
		Aliases: []string{"ls"},
		Short:   "List schedules by name",
		Long:    "List schedules by name.\n\n" + patternHelp,
		Example: "  belfry list\n  belfry list 'billing.>' --state paused\n  belfry list --search acme --json",
		Args:    takes(0, 1),

		ValidArgsFunction: connect.complete(scheduleNames),
		RunE: connect.online(func(c *call, args []string) error {
			req.Match, req.Limit = patternIn(args), int(min(limit, schemas.MaxLimit))
			none := `No schedule matches. To list a group, end the pattern with >, as in 'billing.>'.`
			if req.Match == everything && req.State == "" && req.Search == "" {
				none = `No schedules yet. Add one with: belfry put NAME "every day at 09:00"`
			}
			return listing[schemas.View]{
				key: "schedules", header: []string{"NAME", "STATE", "NEXT", "LAST", "RESULT", "WHEN"},
				cells: scheduleCells, none: none, limit: int(limit),
			}.print(c, c.schedules(req))
		}),
	}
	cmd.Flags().StringVar((*string)(&req.State), "state", "", "only those that are `active|paused|finished`")
	cmd.Flags().StringVar(&req.Search, "search", "", "only names that contain this `text`")
	cmd.Flags().UintVarP(&limit, "limit", "n", 0, "print at most `N` (default all)")
	return cmd
}

func scheduleCells(v schemas.View) []string {
	next, last, result := fromNow(first(v.Next)), "-", "-"
	if len(v.Next) > 0 && !v.Attended {
		next = "unattended"
	}
	if v.LastFiredAt != nil {
		last = fromNow(v.LastFiredAt.Time)
	}
	if v.LastResult != nil {
		result = string(*v.LastResult)
	}
	return []string{v.Name, string(v.State), next, last, result, v.Summary}
}

// everything is the pattern that matches every name.
const everything = ">"

func patternIn(args []string) string {
	if len(args) == 0 {
		return everything
	}
	return args[0]
}

// schedules lists under the pattern's leading tokens, so that a user who is
// only permitted a team's own names can list them.
func (c *call) schedules(req schemas.ListRequest) iter.Seq2[schemas.View, error] {
	if err := schemas.CheckPattern("pattern", req.Match); err != nil {
		return func(yield func(schemas.View, error) bool) { yield(schemas.View{}, err) }
	}
	if req.Limit == 0 {
		req.Limit = schemas.MaxLimit
	}
	return c.client.List(c.ctx, prefixOf(req.Match), req)
}

// prefixOf returns the leading tokens that every match of a pattern is under.
func prefixOf(pattern string) string {
	end := strings.IndexAny(pattern, "*>")
	if end < 0 {
		end = strings.LastIndex(pattern, ".") + 1
	}
	return strings.TrimSuffix(pattern[:end], ".")
}

// fullPages asks for the largest pages of timetables or calendars.
var fullPages = schemas.Page{Limit: schemas.MaxLimit}
