package api

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/control"
	"github.com/belfry/belfry/schemas"
)

// namesPerPage bounds how many names one page of list looks at.
const namesPerPage = 100_000

// The replies of the lists, with each view encoded once, as it is measured.
type (
	schedulePage struct {
		Schedules []json.RawMessage `json:"schedules"`
		Cursor    string            `json:"cursor,omitempty"`
	}
	timetablePage struct {
		Timetables []json.RawMessage `json:"timetables"`
		Cursor     string            `json:"cursor,omitempty"`
	}
	calendarPage struct {
		Calendars []json.RawMessage `json:"calendars"`
		Cursor    string            `json:"cursor,omitempty"`
	}
)

// filter says which schedules a list wants. The subject's prefix always
// applies, so that a body cannot widen what permissions allow.
type filter struct {
	schemas.ListRequest
	prefix string
	now    int64
}

func (f *filter) check() error {
	if f.Match != "" {
		if err := schemas.CheckPattern("match", f.Match); err != nil {
			return err
		}
	}
	given := f.State
	f.Search, f.State = strings.ToLower(f.Search), schemas.State(strings.ToLower(strings.TrimSpace(string(f.State))))
	if !slices.Contains([]schemas.State{"", schemas.StateActive, schemas.StatePaused, schemas.StateFinished}, f.State) {
		return schemas.Invalid("state", string(given), "write active, paused or finished")
	}
	return f.Check()
}

// stem is how every name that can be wanted begins.
func (f *filter) stem() string {
	literal := f.Match
	if wildcard := strings.IndexAny(literal, "*>"); wildcard >= 0 {
		literal = literal[:wildcard]
	}
	if len(literal) > len(f.prefix) {
		return literal
	}
	return f.prefix
}

func (f *filter) wants(d *catalog.Def) bool {
	return strings.HasPrefix(d.Name, f.prefix) &&
		(f.Match == "" || schemas.Match(f.Match, d.Name)) &&
		(f.Search == "" || strings.Contains(strings.ToLower(d.Name), f.Search)) &&
		(f.State == "" || d.State(f.now) == f.State)
}

// find returns a page of schedules, and the name to go on after if there may be more.
func (f *filter) find(c *catalog.Catalog) (found []*catalog.Def, cursor string) {
	stem, cursor := f.stem(), f.Cursor
	for seen, step := 0, f.Limit+1; seen < namesPerPage; seen, step = seen+step, 2*schemas.MaxLimit {
		defs := c.Schedules(max(stem, cursor+"\x00"), step)
		for _, d := range defs {
			switch wanted := f.wants(d); {
			case !strings.HasPrefix(d.Name, stem):
				return found, ""
			case wanted && len(found) == f.Limit:
				return found, cursor
			case wanted:
				found = append(found, d)
			}
			cursor = d.Name
		}
		if len(defs) < step {
			return found, ""
		}
	}
	return found, cursor
}

func (a *API) list(ctx context.Context, req request) (any, error) {
	f := filter{now: a.Control.Now().UnixMicro()}
	if err := a.read(ctx, req, &f.ListRequest); err != nil {
		return nil, err
	}
	if err := f.check(); err != nil {
		return nil, err
	}
	if req.Name != "" {
		if f.prefix = req.Name + "."; !strings.HasPrefix(f.stem(), f.prefix) {
			return schedulePage{Schedules: []json.RawMessage{}}, nil
		}
	}
	defs, cursor := f.find(a.Control.Catalog)
	progress := a.progressOf(ctx, defs)
	views, err := fit(a, defs, func(i int) (schemas.View, error) { return a.view(defs[i], progress[i], nil) })
	if len(views) < len(defs) && err == nil {
		cursor = defs[len(views)-1].Name
	}
	return schedulePage{views, cursor}, err
}

// progressOf asks each shard's owner once, all at the same time.
func (a *API) progressOf(ctx context.Context, defs []*catalog.Def) []control.Progress {
	var names [catalog.Shards][]string
	var places [catalog.Shards][]int
	for i, d := range defs {
		shard := catalog.ShardOf(d.Name)
		names[shard], places[shard] = append(names[shard], d.Name), append(places[shard], i)
	}
	all := make([]control.Progress, len(defs))
	var asking sync.WaitGroup
	for shard := range names {
		if names[shard] != nil {
			asking.Go(func() {
				for i, p := range a.Control.Progress(ctx, shard, names[shard]) {
					all[places[shard][i]] = p
				}
			})
		}
	}
	asking.Wait()
	return all
}

// fit encodes the views of as many items as one NATS message holds, and at least one.
func fit[Item, View any](a *API, items []Item, view func(i int) (View, error)) ([]json.RawMessage, error) {
	encoded, room := []json.RawMessage{}, a.room()
	for i := range items {
		v, err := view(i)
		if err != nil {
			return nil, err
		}
		body, err := schemas.Marshal(v)
		if room -= len(body) + 1; err != nil || room < 0 && i > 0 {
			return encoded, err
		}
		encoded = append(encoded, body)
	}
	return encoded, nil
}

// room is how many bytes the items of a page may take.
func (a *API) room() int { return int(min(a.Control.Streams.Conn.MaxPayload(), 1<<20)) - 1024 }

func (a *API) listTimetables(ctx context.Context, req request) (any, error) {
	views, cursor, err := listShared(ctx, a, req, func(e catalog.Entry) (schemas.TimetableView, error) { return a.timetableView(e, nil) })
	return timetablePage{views, cursor}, err
}

func (a *API) listCalendars(ctx context.Context, req request) (any, error) {
	views, cursor, err := listShared(ctx, a, req, a.calendarView)
	return calendarPage{views, cursor}, err
}

func listShared[View any](ctx context.Context, a *API, req request, view func(catalog.Entry) (View, error)) (views []json.RawMessage, cursor string, err error) {
	var page schemas.Page
	if err := a.read(ctx, req, &page); err != nil {
		return nil, "", err
	}
	if err := page.Check(); err != nil {
		return nil, "", err
	}
	kind := control.KindOf(req.Verb)
	entries := slices.DeleteFunc(a.Control.Catalog.SharedEntries(kind), func(e catalog.Entry) bool { return e.Key <= kind.Key(page.Cursor) })
	views, err = fit(a, entries[:min(len(entries), page.Limit)], func(i int) (View, error) { return view(entries[i]) })
	if len(views) < len(entries) && err == nil {
		_, cursor = entries[len(views)-1].Key.Split()
	}
	return views, cursor, err
}
