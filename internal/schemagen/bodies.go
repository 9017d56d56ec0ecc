package main

import (
	"reflect"

	"github.com/belfry/belfry/schemas"
)

// direction decides how strict a schema is.
type direction int

const (
	// sent bodies come from Belfry. They have one spelling, and may gain fields.
	sent direction = iota
	// requested bodies come from users. They have no unknown fields, but take
	// every spelling that Belfry takes, and null for a field that is left out.
	requested
)

type body struct {
	name      string
	typ       reflect.Type
	direction direction
	// oneNeeded lists fields of which the body must have at least one.
	oneNeeded []string
}

func of[T any](name string, d direction, oneNeeded ...string) body {
	return body{name, reflect.TypeFor[T](), d, oneNeeded}
}

var bodies = []body{
	of[schemas.Trigger]("trigger", sent),
	of[schemas.Missed]("missed", sent),
	of[schemas.Skipped]("skipped", sent),
	of[schemas.Cancel]("cancel", sent),
	of[schemas.Rejected]("rejected", sent),
	// A result is a subscriber's, but Belfry ignores fields that it does not know.
	of[schemas.Result]("result", sent),

	of[schemas.Schedule]("schedule", requested, "cron", "every", "at", "recurring", "timetable"),
	of[schemas.Timing]("timetable", requested, "cron", "every", "recurring"),
	of[schemas.Calendar]("calendar", requested),
	of[schemas.PauseRequest]("pause-request", requested),
	of[schemas.RunRequest]("run-request", requested),
	of[schemas.BackfillRequest]("backfill-request", requested),
	of[schemas.ExplainRequest]("explain-request", requested),
	of[schemas.ListRequest]("list-request", requested),
	of[schemas.Page]("page-request", requested),
	of[schemas.PreviewRequest]("preview-request", requested),

	of[schemas.View]("view", sent),
	of[schemas.Deleted]("delete-reply", sent),
	of[schemas.RunReply]("run-reply", sent),
	of[schemas.BackfillReply]("backfill-reply", sent),
	of[schemas.HistoryReply]("history-reply", sent),
	of[schemas.ExplainReply]("explain-reply", sent),
	of[schemas.ListReply]("list-reply", sent),
	of[schemas.PreviewReply]("preview-reply", sent),
	of[schemas.Status]("status-reply", sent),
	of[schemas.TimetableView]("timetable-view", sent),
	of[schemas.TimetableList]("timetable-list-reply", sent),
	of[schemas.CalendarView]("calendar-view", sent),
	of[schemas.CalendarList]("calendar-list-reply", sent),
	of[schemas.ErrorReply]("error-reply", sent),
}
