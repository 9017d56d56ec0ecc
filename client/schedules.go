package client

import (
	"context"
	"iter"

	"github.com/belfry/belfry/schemas"
)

// Put creates or replaces a schedule, and returns once the change is durable.
// A schedule that equals the stored one changes nothing.
func (c *Client) Put(ctx context.Context, name string, s schemas.Schedule, conds ...Condition) (schemas.View, error) {
	return call[schemas.View](ctx, c, schemas.VerbPut, name, s, conds...)
}

// Get returns a schedule and its state.
func (c *Client) Get(ctx context.Context, name string) (schemas.View, error) {
	return call[schemas.View](ctx, c, schemas.VerbGet, name, nil)
}

// Delete removes a schedule, with its unsent catch-ups and queued runs.
func (c *Client) Delete(ctx context.Context, name string, conds ...Condition) error {
	_, err := call[schemas.Deleted](ctx, c, schemas.VerbDelete, name, nil, conds...)
	return err
}

// Pause stops a schedule from firing. Paused time is never missed.
func (c *Client) Pause(ctx context.Context, name string, req schemas.PauseRequest) (schemas.View, error) {
	return call[schemas.View](ctx, c, schemas.VerbPause, name, req)
}

// Resume ends a pause.
func (c *Client) Resume(ctx context.Context, name string) (schemas.View, error) {
	return call[schemas.View](ctx, c, schemas.VerbResume, name, nil)
}

// Run fires a schedule now, even a paused one.
func (c *Client) Run(ctx context.Context, name string, req schemas.RunRequest) (schemas.RunReply, error) {
	return call[schemas.RunReply](ctx, c, schemas.VerbRun, name, req)
}

// Backfill sends a trigger for each occurrence in a span of the past.
func (c *Client) Backfill(ctx context.Context, name string, req schemas.BackfillRequest) (schemas.BackfillReply, error) {
	return call[schemas.BackfillReply](ctx, c, schemas.VerbBackfill, name, req)
}

// Explain says what happened, or will happen, at an instant.
func (c *Client) Explain(ctx context.Context, name string, req schemas.ExplainRequest) (schemas.ExplainReply, error) {
	return call[schemas.ExplainReply](ctx, c, schemas.VerbExplain, name, req)
}

// HistoryPage returns one page of a schedule's events, newest first.
func (c *Client) HistoryPage(ctx context.Context, name string, page schemas.Page) (schemas.HistoryReply, error) {
	return call[schemas.HistoryReply](ctx, c, schemas.VerbHistory, name, page)
}

// History yields a schedule's events, newest first, from page onward.
func (c *Client) History(ctx context.Context, name string, page schemas.Page) iter.Seq2[schemas.Entry, error] {
	return pages(page, func(page schemas.Page) ([]schemas.Entry, string, error) {
		reply, err := c.HistoryPage(ctx, name, page)
		return reply.Entries, reply.Cursor, err
	})
}

// ListPage returns one page of schedules by name. A prefix, such as "billing",
// keeps the list to the names under it. It is part of the subject, so NATS
// permissions can hold a team to its own. "" lists the whole namespace.
func (c *Client) ListPage(ctx context.Context, prefix string, req schemas.ListRequest) (schemas.ListReply, error) {
	if prefix != "" {
		if err := schemas.CheckName("prefix", prefix); err != nil {
			return schemas.ListReply{}, err
		}
	}
	return request[schemas.ListReply](ctx, c, c.ns.API(schemas.VerbList, prefix), req)
}

// List yields the schedules of every page of ListPage.
func (c *Client) List(ctx context.Context, prefix string, req schemas.ListRequest) iter.Seq2[schemas.View, error] {
	return pages(req.Page, func(page schemas.Page) ([]schemas.View, string, error) {
		req := req
		req.Page = page
		reply, err := c.ListPage(ctx, prefix, req)
		return reply.Schedules, reply.Cursor, err
	})
}

// Preview checks a schedule and lists its next occurrences. It saves nothing.
func (c *Client) Preview(ctx context.Context, req schemas.PreviewRequest) (schemas.PreviewReply, error) {
	return request[schemas.PreviewReply](ctx, c, c.ns.API(schemas.VerbPreview, ""), req)
}

// Status describes the namespace and its replicas.
func (c *Client) Status(ctx context.Context) (schemas.Status, error) {
	return request[schemas.Status](ctx, c, c.ns.API(schemas.VerbStatus, ""), nil)
}
