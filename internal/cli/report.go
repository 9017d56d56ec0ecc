package cli

import (
	"fmt"
	"strings"

	"github.com/belfry/belfry/internal/manifest"
)

// applyReport is the JSON output of apply.
type applyReport struct {
	DryRun    bool `json:"dry_run"`
	Created   int  `json:"created"`
	Updated   int  `json:"updated"`
	Deleted   int  `json:"deleted"`
	Skipped   int  `json:"skipped"`
	Unchanged int  `json:"unchanged"`
	// Changes leaves out what is unchanged.
	Changes []reportedChange `json:"changes"`
}

type reportedChange struct {
	Action manifest.Action `json:"action"`
	Kind   manifest.Kind   `json:"kind"`
	Name   string          `json:"name"`
	Note   string          `json:"note,omitempty"`
	Diff   string          `json:"diff,omitempty"`
}

func (r *applyReport) count(action manifest.Action) {
	switch action {
	case manifest.Create:
		r.Created++
	case manifest.Update:
		r.Updated++
	case manifest.Delete:
		r.Deleted++
	case manifest.Skip:
		r.Skipped++
	case manifest.Unchanged:
		r.Unchanged++
	}
}

// report prints what apply has done or, with the differences, would do.
func (c *call) report(changes []manifest.Change, dryRun bool) (err error) {
	r := applyReport{DryRun: dryRun, Changes: []reportedChange{}}
	for _, change := range changes {
		if r.count(change.Action); change.Action == manifest.Unchanged {
			continue
		}
		reported := reportedChange{Action: change.Action, Kind: change.Kind, Name: change.Name, Note: change.Note}
		if dryRun {
			if reported.Diff, err = change.Diff(); err != nil {
				return err
			}
		}
		r.Changes = append(r.Changes, reported)
	}
	return c.show(r, func() {
		for _, change := range r.Changes {
			c.row(strings.TrimSuffix(fmt.Sprintf("%s %s %s: %s", change.Action, change.Kind, change.Name, change.Note), ": "))
			for line := range strings.Lines(change.Diff) {
				c.row("  " + strings.TrimSuffix(line, "\n"))
			}
		}
		summary := "%d created, %d updated, %d deleted, %d skipped, %d unchanged."
		if dryRun {
			summary = "Dry run: %d to create, %d to update, %d to delete, %d to skip, %d unchanged."
		}
		c.linef(summary, r.Created, r.Updated, r.Deleted, r.Skipped, r.Unchanged)
	})
}
