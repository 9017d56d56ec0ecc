package client

import (
	"context"
	"iter"

	"github.com/belfry/belfry/schemas"
)

// PutTimetable saves a timetable, which retimes every schedule that uses it.
func (c *Client) PutTimetable(ctx context.Context, name string, timetable schemas.Timing, conds ...Condition) (schemas.TimetableView, error) {
	return call[schemas.TimetableView](ctx, c, schemas.VerbTimetablePut, name, timetable, conds...)
}

// GetTimetable returns a saved timetable.
func (c *Client) GetTimetable(ctx context.Context, name string) (schemas.TimetableView, error) {
	return call[schemas.TimetableView](ctx, c, schemas.VerbTimetableGet, name, nil)
}

// DeleteTimetable removes a timetable that is not in use.
func (c *Client) DeleteTimetable(ctx context.Context, name string, conds ...Condition) error {
	_, err := call[schemas.Deleted](ctx, c, schemas.VerbTimetableDelete, name, nil, conds...)
	return err
}

// TimetablesPage returns one page of timetables by name.
func (c *Client) TimetablesPage(ctx context.Context, page schemas.Page) (schemas.TimetableList, error) {
	return request[schemas.TimetableList](ctx, c, c.ns.API(schemas.VerbTimetableList, ""), page)
}

// Timetables yields the timetables by name, from page onward.
func (c *Client) Timetables(ctx context.Context, page schemas.Page) iter.Seq2[schemas.TimetableView, error] {
	return pages(page, func(page schemas.Page) ([]schemas.TimetableView, string, error) {
		reply, err := c.TimetablesPage(ctx, page)
		return reply.Timetables, reply.Cursor, err
	})
}

// PutCalendar saves a calendar, a list of closures that schedules can name.
func (c *Client) PutCalendar(ctx context.Context, name string, calendar schemas.Calendar, conds ...Condition) (schemas.CalendarView, error) {
	return call[schemas.CalendarView](ctx, c, schemas.VerbCalendarPut, name, calendar, conds...)
}

// GetCalendar returns a saved calendar.
func (c *Client) GetCalendar(ctx context.Context, name string) (schemas.CalendarView, error) {
	return call[schemas.CalendarView](ctx, c, schemas.VerbCalendarGet, name, nil)
}

// DeleteCalendar removes a calendar that is not in use.
func (c *Client) DeleteCalendar(ctx context.Context, name string, conds ...Condition) error {
	_, err := call[schemas.Deleted](ctx, c, schemas.VerbCalendarDelete, name, nil, conds...)
	return err
}

// CalendarsPage returns one page of calendars by name.
func (c *Client) CalendarsPage(ctx context.Context, page schemas.Page) (schemas.CalendarList, error) {
	return request[schemas.CalendarList](ctx, c, c.ns.API(schemas.VerbCalendarList, ""), page)
}

// Calendars yields the calendars by name, from page onward.
func (c *Client) Calendars(ctx context.Context, page schemas.Page) iter.Seq2[schemas.CalendarView, error] {
	return pages(page, func(page schemas.Page) ([]schemas.CalendarView, string, error) {
		reply, err := c.CalendarsPage(ctx, page)
		return reply.Calendars, reply.Cursor, err
	})
}
