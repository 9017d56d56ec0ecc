package api

import (
	"context"
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/control"
	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

// save answers every verb that changes a definition.
func (a *API) save(ctx context.Context, req request) (any, error) {
	e, err := a.Control.Save(ctx, req)
	if err != nil {
		return nil, err
	}
	if e.Deleted {
		return schemas.Deleted{Name: req.Name}, nil
	}
	var notes []string
	if req.Verb == schemas.VerbPut || req.Verb == schemas.VerbTimetablePut {
		notes = a.raisedNotes(req.Body)
	}
	return a.show(ctx, e, notes)
}

func (a *API) get(ctx context.Context, req request) (any, error) {
	if err := a.read(ctx, req, &struct{}{}); err != nil {
		return nil, err
	}
	e, ok := a.Control.Catalog.Entry(req.Key())
	if !ok {
		return nil, control.NotFound(req.Key())
	}
	return a.show(ctx, e, nil)
}

// read decodes the body of a verb that only reads, and brings the catalog up to
// date. Behind a long queue of changes it makes do with what has been applied.
func (a *API) read(ctx context.Context, req request, body any) error {
	if err := spec.Decode(req.Body, body); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if a.Control.Changes(waiting) == nil {
		return nil
	}
	if !a.Control.Loaded() {
		return schemas.CodeUnavailable.Errorf("", "this replica is still loading the schedules: try again")
	}
	return a.Control.Definitions(ctx)
}

func (a *API) show(ctx context.Context, e catalog.Entry, notes []string) (any, error) {
	switch kind, _ := e.Key.Split(); kind {
	case catalog.KindTimetable:
		return a.timetableView(e, notes)
	case catalog.KindCalendar:
		return a.calendarView(e)
	}
	d, err := catalog.Compile(e, a.Control.Catalog)
	if err != nil {
		return nil, err
	}
	return a.view(d, a.Control.Progress(ctx, catalog.ShardOf(d.Name), []string{d.Name})[0], notes)
}

func (a *API) run(ctx context.Context, req request) (any, error) {
	cmd, err := a.Control.Do(ctx, req)
	return schemas.RunReply{ID: cmd.Order.ID.Text(req.Name)}, err
}

func (a *API) backfill(ctx context.Context, req request) (any, error) {
	cmd, err := a.Control.Do(ctx, req)
	return schemas.BackfillReply{Count: cmd.Times.Len}, err
}

func (a *API) preview(ctx context.Context, req request) (any, error) {
	var body schemas.PreviewRequest
	if err := a.read(ctx, req, &body); err != nil {
		return nil, err
	}
	return spec.Preview(body, a.Control.Env(a.Control.Now()))
}

func (a *API) status(ctx context.Context, req request) (any, error) {
	if err := spec.Decode(req.Body, &struct{}{}); err != nil {
		return nil, err
	}
	// The count should include a put that was just answered, but status must answer whatever is wrong.
	waiting, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
	defer cancel()
	_ = a.Control.Definitions(waiting)
	return a.Status(ctx), nil
}
