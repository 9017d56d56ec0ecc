package progress

import (
	"encoding/json"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/schemas"
)

// TopicNote carries the changes of progress that have no public record.
const TopicNote schemas.Topic = "internal.note"

// TopicAsked carries the notes of occurrences that a user asked for. They are
// kept apart so that history finds them without reading every other record.
const TopicAsked schemas.Topic = "internal.asked"

// Op is what a Note does.
type Op string

// The operations.
const (
	// OpStage lists the catch-ups of the missed record that follows it.
	OpStage Op = "stage"
	// OpBackfill plans a backfill.
	OpBackfill Op = "backfill"
	// OpServe marks the manual run that follows it as one for a missed span.
	OpServe Op = "serve"
	// OpQueue makes a live trigger wait for a place.
	OpQueue Op = "queue"
	// OpResult accepts a subscriber's result.
	OpResult Op = "result"
	// OpStopped says that a pause has cancelled every run.
	OpStopped Op = "stopped"
)

// Note is Belfry's own record. ID is the trigger's or the span's that it concerns.
type Note struct {
	Op Op            `json:"op"`
	ID string        `json:"id"`
	At schemas.Stamp `json:"at"`

	Times  Times            `json:"times,omitzero"`
	Change catalog.Position `json:"change,omitzero"`

	ShiftedFrom int64           `json:"shifted_from,omitempty"`
	Missed      string          `json:"missed,omitempty"`
	Payload     json.RawMessage `json:"payload,omitempty"`

	Attempt int               `json:"attempt,omitempty"`
	Status  schemas.RunStatus `json:"status,omitempty"`
	Error   string            `json:"error,omitempty"`
	RetryAt schemas.Stamp     `json:"retry_at,omitzero"`
}

// Record is a message that a shard's owner wrote. Exactly one body is set.
type Record struct {
	ID      ID
	Trigger *schemas.Trigger
	Missed  *schemas.Missed
	Skipped *schemas.Skipped
	Cancel  *schemas.Cancel
	Note    *Note
}

// Split is like schemas.Namespace.Split, and also knows the topics of notes.
func Split(ns schemas.Namespace, subject string) (topic schemas.Topic, name string, ok bool) {
	if topic, name, ok = ns.Split(subject); ok {
		return topic, name, true
	}
	if name, ok = strings.CutPrefix(subject, ns.Subject(TopicAsked, "")); ok {
		return TopicAsked, name, true
	}
	name, ok = strings.CutPrefix(subject, ns.Subject(TopicNote, ""))
	return TopicNote, name, ok
}

// clockSlack is how far ahead of NATS's clock an owner's may be.
const clockSlack = 10 * time.Second

// Decode reads a message that the stream took at that time. It reports false
// for anything that an owner cannot have written, since anyone may publish on
// these subjects.
func Decode(topic schemas.Topic, name string, body []byte, at time.Time) (r Record, ok bool) {
	var into any
	var id *string
	switch topic {
	case schemas.TopicLive, schemas.TopicCatchUp:
		r.Trigger = &schemas.Trigger{}
		into, id = r.Trigger, &r.Trigger.ID
	case schemas.TopicMissed:
		r.Missed = &schemas.Missed{}
		into, id = r.Missed, &r.Missed.ID
	case schemas.TopicSkipped:
		r.Skipped = &schemas.Skipped{}
		into, id = r.Skipped, &r.Skipped.ID
	case schemas.TopicCancel:
		r.Cancel = &schemas.Cancel{}
		into, id = r.Cancel, &r.Cancel.ID
	case TopicNote, TopicAsked:
		r.Note = &Note{}
		into, id = r.Note, &r.Note.ID
	default:
		return r, false
	}
	if jsonv2.Unmarshal(body, into, catalog.Verbatim) != nil {
		return r, false
	}
	r.ID, ok = ParseID(name, *id)
	latest := at.Add(clockSlack)
	return r, ok && r.ID.At <= latest.Unix() && (r.ID.Origin != FromOnce && r.ID.Origin != FromSpan || r.ID.Tag <= latest.UnixMicro())
}

// Apply adds the record to the state of the schedule created at that instant.
// The record of an earlier schedule of the same name only moves the cursor.
func (r Record) Apply(s *State, created int64) {
	switch {
	case r.ID.Created != created && r.Missed != nil:
		s.pass(r.ID.Last())
	case r.ID.Created != created:
		s.pass(r.ID)
	case r.Trigger != nil:
		s.triggered(r.ID, r.Trigger)
	case r.Missed != nil:
		s.missed(r.ID, r.Missed)
	case r.Skipped != nil:
		s.settle(r.ID, r.Skipped.CatchUp, r.Skipped.SkippedAt.UnixMilli()*1000)
	case r.Cancel != nil:
		s.cancelled(r.ID, r.Cancel)
	case r.Note != nil:
		s.noted(r.ID, r.Note)
	}
}
