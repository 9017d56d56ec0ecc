package client

import (
	"context"

	"github.com/belfry/belfry/schemas"
)

// Queue publishes changes without waiting for Belfry, so it works while no
// replica is up. A nil error means queued, not valid: a change that is refused
// later is reported on the rejected topic. Changes to one name apply in order.
type Queue struct{ c *Client }

// Queue returns the queued forms of the calls that change something.
func (c *Client) Queue() Queue { return Queue{c} }

// Put queues Client.Put.
func (q Queue) Put(ctx context.Context, name string, s schemas.Schedule, conds ...Condition) error {
	return q.publish(ctx, schemas.VerbPut, name, s, conds...)
}

// Delete queues Client.Delete.
func (q Queue) Delete(ctx context.Context, name string, conds ...Condition) error {
	return q.publish(ctx, schemas.VerbDelete, name, struct{}{}, conds...)
}

// Pause queues Client.Pause.
func (q Queue) Pause(ctx context.Context, name string, req schemas.PauseRequest) error {
	return q.publish(ctx, schemas.VerbPause, name, req)
}

// Resume queues Client.Resume.
func (q Queue) Resume(ctx context.Context, name string) error {
	return q.publish(ctx, schemas.VerbResume, name, struct{}{})
}

// Run queues Client.Run.
func (q Queue) Run(ctx context.Context, name string, req schemas.RunRequest) error {
	return q.publish(ctx, schemas.VerbRun, name, req)
}

// Backfill queues Client.Backfill.
func (q Queue) Backfill(ctx context.Context, name string, req schemas.BackfillRequest) error {
	return q.publish(ctx, schemas.VerbBackfill, name, req)
}

// PutTimetable queues Client.PutTimetable.
func (q Queue) PutTimetable(ctx context.Context, name string, timetable schemas.Timing, conds ...Condition) error {
	return q.publish(ctx, schemas.VerbTimetablePut, name, timetable, conds...)
}

// DeleteTimetable queues Client.DeleteTimetable.
func (q Queue) DeleteTimetable(ctx context.Context, name string, conds ...Condition) error {
	return q.publish(ctx, schemas.VerbTimetableDelete, name, struct{}{}, conds...)
}

// PutCalendar queues Client.PutCalendar.
func (q Queue) PutCalendar(ctx context.Context, name string, calendar schemas.Calendar, conds ...Condition) error {
	return q.publish(ctx, schemas.VerbCalendarPut, name, calendar, conds...)
}

// DeleteCalendar queues Client.DeleteCalendar.
func (q Queue) DeleteCalendar(ctx context.Context, name string, conds ...Condition) error {
	return q.publish(ctx, schemas.VerbCalendarDelete, name, struct{}{}, conds...)
}

func (q Queue) publish(ctx context.Context, verb schemas.Verb, name string, body any, conds ...Condition) error {
	if err := schemas.CheckName("name", name); err != nil {
		return err
	}
	return q.c.store(ctx, q.c.ns.Change(verb, name), body, conds...)
}
