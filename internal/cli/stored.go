package cli

import (
	"context"
	"errors"
	"iter"

	"github.com/belfry/belfry/internal/manifest"
	"github.com/belfry/belfry/schemas"
)

// listedPerGet is about how many schedules can be listed in the time of one get.
const listedPerGet = 3

// stored fetches what a plan needs, in time that follows the size of the
// manifest and of what prune matches, however many schedules (total) there are.
func (c *call) stored(m *manifest.Manifest, prune string, total int) (s manifest.Stored, err error) {
	s.Calendars, err = byName(c.client.Calendars(c.ctx, fullPages), progress{}, func(v *schemas.CalendarView) string { return v.Name })
	if err != nil {
		return s, err
	}
	s.Timetables, err = byName(c.client.Timetables(c.ctx, fullPages), progress{}, func(v *schemas.TimetableView) string { return v.Name })
	if err != nil {
		return s, err
	}
	listed := prune
	if total <= listedPerGet*len(m.Schedules) {
		listed = everything
	}
	s.Schedules = map[string]*schemas.View{}
	if listed != "" {
		s.Schedules, err = byName(c.schedules(schemas.ListRequest{Match: listed}), c.progress("Reading", unknownTotal), func(v *schemas.View) string { return v.Name })
		if err != nil {
			return s, err
		}
	}
	var rest []string
	for _, entry := range m.Schedules {
		if !schemas.Match(listed, entry.Name) {
			rest = append(rest, entry.Name)
		}
	}
	return s, c.getAll(rest, s.Schedules)
}

func byName[V any](views iter.Seq2[V, error], bar progress, name func(*V) string) (map[string]*V, error) {
	defer bar.end()
	all := map[string]*V{}
	for v, err := range views {
		if err != nil {
			return nil, err
		}
		all[name(&v)] = &v
		bar.step()
	}
	return all, nil
}

// getAll adds those of the names that exist.
func (c *call) getAll(names []string, into map[string]*schemas.View) error {
	views := make([]*schemas.View, len(names))
	outcomes, stopped := c.each("Reading", len(names), func(ctx context.Context, i int) error {
		v, err := c.client.Get(ctx, names[i])
		if errors.Is(err, schemas.CodeNotFound) {
			return nil
		}
		views[i] = &v
		return err
	})
	for i, v := range views {
		if v != nil {
			into[names[i]] = v
		}
	}
	return c.failures(outcomes, stopped, func(i int) string { return names[i] })
}
