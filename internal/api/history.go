package api

import (
	"context"

	"github.com/belfry/belfry/internal/history"
	"github.com/belfry/belfry/schemas"
)

func (a *API) history(ctx context.Context, req request) (any, error) {
	var page schemas.Page
	if err := a.read(ctx, req, &page); err != nil {
		return nil, err
	}
	if err := page.Check(); err != nil {
		return nil, err
	}
	return a.past(req.Name).Page(ctx, page, a.room())
}

func (a *API) explain(ctx context.Context, req request) (any, error) {
	var body schemas.ExplainRequest
	if err := a.read(ctx, req, &body); err != nil {
		return nil, err
	}
	return a.past(req.Name).Explain(ctx, body.At, a.Control.Now())
}

func (a *API) past(name string) history.Of {
	streams := a.Control.Streams
	return history.Of{
		Name: name, Def: a.Control.Catalog.Schedule(name),
		Namespace: streams.Namespace, Events: streams.Events, Revisions: streams.Revisions,
	}
}
