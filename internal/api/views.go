package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/control"
	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

const upcoming = 5

func (a *API) view(d *catalog.Def, p control.Progress, notes []string) (schemas.View, error) {
	schedule, err := d.Stored().Spec()
	now, zone := a.Control.Now(), d.Timing.Location()
	v := schemas.View{
		Name: d.Name, Revision: d.Revision, State: d.State(now.UnixMicro()), Schedule: schedule,
		Summary: d.Timing.Summary(), Next: []time.Time{}, Attended: p.Attended, Shard: catalog.ShardOf(d.Name),
		Notes: a.notes(catalog.Key(d.Name), notes, d.Timing.Notes(now.Unix())),
	}
	v.Anchor = takeAnchor(&v.Schedule.Timing)
	if d.Broken != nil {
		v.Notes = append(v.Notes, "It cannot fire: "+d.Broken.Error())
	}
	switch {
	case !d.Paused(now.UnixMicro()):
		v.Next = spec.Upcoming(d.Timing, now, upcoming)
	case d.PausedUntil != catalog.Never:
		v.PausedUntil = time.UnixMicro(d.PausedUntil).In(zone)
		v.Next = spec.Upcoming(d.Timing, v.PausedUntil.Add(-time.Microsecond), upcoming)
	}
	if p.Created != d.Created {
		return v, err
	}
	v.Failures, v.OpenRuns, v.QueuedRuns, v.Backlog = p.Failures, p.Open, p.Queued, p.Backlog
	if p.LastFired != 0 {
		v.LastFiredAt = &schemas.Stamp{Time: time.UnixMicro(p.LastFired).In(zone)}
	}
	if p.LastResult != "" {
		v.LastResult = &p.LastResult
	}
	if p.LastError != "" {
		v.LastError = &p.LastError
	}
	return v, err
}

func (a *API) timetableView(e catalog.Entry, notes []string) (schemas.TimetableView, error) {
	compiled, err := spec.CompileTimetable(*e.Timetable, a.Control.Catalog)
	if err != nil {
		return schemas.TimetableView{}, err
	}
	now, timing := a.Control.Now(), compiled.Timing()
	v := schemas.TimetableView{
		Revision: e.Revision, Timetable: *e.Timetable, Summary: timing.Summary(),
		Next: spec.Upcoming(timing, now, upcoming), Notes: a.notes(e.Key, notes, timing.Notes(now.Unix())),
	}
	_, v.Name = e.Key.Split()
	v.Anchor = takeAnchor(&v.Timetable)
	v.Users, _ = a.Control.Catalog.Users(e.Key, 0)
	return v, nil
}

func (a *API) calendarView(e catalog.Entry) (schemas.CalendarView, error) {
	v := schemas.CalendarView{Revision: e.Revision, Calendar: *e.Calendar}
	_, v.Name = e.Key.Split()
	v.Users, _ = a.Control.Catalog.Users(e.Key, 0)
	return v, nil
}

// takeAnchor moves the anchor out of a timing, so that one which is edited and
// put back counts from its new save.
func takeAnchor(t *schemas.Timing) time.Time {
	anchor, _ := time.Parse(time.RFC3339, t.Anchor) // canonical, or absent
	t.Anchor = ""
	return anchor
}

func (a *API) notes(key catalog.Key, ofReply, ofTiming []string) []string {
	notes := append(append([]string{}, ofReply...), ofTiming...)
	if revision, ok := a.Control.Ignored(key); ok {
		notes = append(notes, fmt.Sprintf("Revision %d was written to the bucket by hand, and is ignored.", revision))
	}
	return notes
}

// raisedNotes says if the interval in a body that was accepted has been raised.
func (a *API) raisedNotes(body []byte) []string {
	var timing struct {
		Every schemas.Duration `json:"every"`
	}
	if !bytes.Contains(body, []byte("every")) || json.Unmarshal(body[bytes.IndexByte(body, '{'):], &timing) != nil {
		return nil
	}
	if note := spec.RaisedNote(schemas.Timing{Every: timing.Every}, a.Control.Env(time.Time{})); note != "" {
		return []string{note}
	}
	return nil
}
