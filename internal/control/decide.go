// Package control changes definitions, by request and from the queue of
// changes, keeps the catalog in step with the bucket, and carries runs and
// backfills to the replica that owns the schedule.
package control

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

// Change is a verb that changes something, however it arrived.
type Change struct {
	Verb schemas.Verb
	Name string
	Body []byte
	// IfRevision is the Belfry-Revision header, or empty.
	IfRevision string
	// At is when it counts as saved.
	At time.Time
}

// Verbs lists the verbs that change something.
var Verbs = []schemas.Verb{
	schemas.VerbPut, schemas.VerbDelete, schemas.VerbPause, schemas.VerbResume, schemas.VerbRun, schemas.VerbBackfill,
	schemas.VerbTimetablePut, schemas.VerbTimetableDelete, schemas.VerbCalendarPut, schemas.VerbCalendarDelete,
}

// KindOf returns the kind of definition that a verb is about.
func KindOf(verb schemas.Verb) catalog.Kind {
	if kind, _, shared := strings.Cut(string(verb), "."); shared {
		return catalog.Kind(kind + "/")
	}
	return catalog.KindSchedule
}

// Key returns the key of the definition that the change is about.
func (c Change) Key() catalog.Key { return KindOf(c.Verb).Key(c.Name) }

// NotFound is the error for a definition that does not exist.
func NotFound(key catalog.Key) error {
	kind, name := key.Split()
	return schemas.CodeNotFound.Errorf("name", "there is no %s named %s", kind, schemas.Quote(name))
}

// Rules decides changes. It does no I/O.
type Rules struct {
	Catalog     *catalog.Catalog
	Timezone    string
	MinInterval time.Duration
}

// Env is what a definition that is saved at that time is checked against.
func (r Rules) Env(now time.Time) spec.Env {
	return spec.Env{Now: now, Timezone: r.Timezone, MinInterval: r.MinInterval, Shared: catalog.Live{Catalog: r.Catalog}}
}

// Decide returns the revision that a change makes of head, and false if it
// changes nothing. head is Deleted if the name does not exist.
func (r Rules) Decide(c Change, head catalog.Entry) (next catalog.Entry, changed bool, err error) {
	if err := checkRevision(c.IfRevision, head); err != nil {
		return head, false, err
	}
	next = catalog.Entry{Key: head.Key}
	if !head.Deleted {
		next.Stored = head.Stored
		next.CreatedAt, next.TimingSince = cmp.Or(head.CreatedAt, head.SavedAt), cmp.Or(head.TimingSince, head.SavedAt)
	}
	if next.SavedAt = c.At.UTC().Truncate(time.Microsecond); !next.SavedAt.After(head.SavedAt) {
		next.SavedAt = head.SavedAt.UTC().Add(time.Microsecond)
	}
	switch {
	case c.Verb == schemas.VerbPut:
		changed, err = r.put(c.Body, &next)
	case c.Verb == schemas.VerbTimetablePut:
		changed, err = r.putTimetable(c.Body, &next)
	case c.Verb == schemas.VerbCalendarPut:
		changed, err = putCalendar(c.Body, &next)
	case head.Deleted:
		err = NotFound(head.Key)
	case c.Verb == schemas.VerbPause:
		changed, err = r.pause(c.Body, &next)
	case c.Verb == schemas.VerbResume:
		changed, err = setPause(&next.Stored, false, time.Time{}), spec.Decode(c.Body, &struct{}{})
	default:
		next.Deleted, next.Stored = true, catalog.Stored{SavedAt: next.SavedAt}
		changed, err = true, cmp.Or(spec.Decode(c.Body, &struct{}{}), r.checkUnused(head.Key))
	}
	if !changed || err != nil {
		return head, false, err
	}
	return next, true, nil
}

func checkRevision(header string, head catalog.Entry) error {
	if header == "" {
		return nil
	}
	want, err := strconv.ParseUint(strings.TrimSpace(header), 10, 64)
	switch {
	case err != nil:
		return schemas.Invalid(schemas.HeaderRevision, header, "write the revision that must be stored, or 0 if the name must not exist")
	case head.Deleted && want != 0:
		return schemas.CodeConflict.Errorf(schemas.HeaderRevision, "revision %d was expected, but the name does not exist", want)
	case !head.Deleted && want != head.Revision:
		return schemas.CodeConflict.Errorf(schemas.HeaderRevision, "revision %d was expected, but revision %d is stored", want, head.Revision)
	}
	return nil
}

func (r Rules) checkUnused(key catalog.Key) error {
	count, some := r.Catalog.Users(key, 5)
	if count == 0 {
		return nil
	}
	var users []string
	for _, user := range some {
		kind, name := user.Split()
		users = append(users, kind.String()+" "+name)
	}
	if more := count - len(some); more > 0 {
		users = append(users, fmt.Sprintf("and %d more", more))
	}
	kind, name := key.Split()
	return schemas.CodeConflict.Errorf("name", "the %s %s is in use by %s: change or delete those first", kind, schemas.Quote(name), strings.Join(users, ", "))
}

func (r Rules) putTimetable(body []byte, e *catalog.Entry) (bool, error) {
	var in schemas.Timing
	if err := spec.Decode(body, &in); err != nil {
		return false, err
	}
	saved, err := spec.CheckTimetable(in, e.Timetable, r.Env(e.SavedAt))
	e.Stored = catalog.Stored{Timetable: &saved.Value, SavedAt: e.SavedAt}
	return !saved.Same, err
}

func putCalendar(body []byte, e *catalog.Entry) (bool, error) {
	var in schemas.Calendar
	if err := spec.Decode(body, &in); err != nil {
		return false, err
	}
	saved, err := spec.CheckCalendar(in, e.Calendar)
	e.Stored = catalog.Stored{Calendar: &saved.Value, SavedAt: e.SavedAt}
	return !saved.Same, err
}
