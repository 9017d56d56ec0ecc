package manifest

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

func (p *planner) schedule(name string, file *schemas.Schedule) (Change, error) {
	if file.DeleteWhenFinished && strings.EqualFold(strings.TrimSpace(file.At), "now") {
		return Change{}, schemas.Invalid("at", file.At, "with delete_when_finished it would fire again at every apply: give a time, or keep the schedule")
	}
	in := *file
	var stored *schemas.Schedule
	view := p.stored.Schedules[name]
	if view != nil {
		stored = new(anchored(*view))
		if sameJSON(stored.Payload, in.Payload) {
			in.Payload = stored.Payload
		}
	}
	if p.pauseIsOver(in) {
		in.Enabled, in.PausedUntil = nil, ""
	}
	saved, err := spec.CheckSchedule(in, stored, p.env)
	if view == nil && p.isOver(name, in, saved.Value, err) {
		return Change{Kind: Schedule, Name: name, Action: Skip, Note: "its time has passed, so it is not created"}, nil
	}
	if err != nil {
		return Change{}, err
	}
	var change Change
	if view == nil {
		change = saving(Schedule, name, 0, false, &in, nil, &saved.Value)
	} else {
		before, after := Exported(*view), saved.Value
		same := settlePause(before, &after) || view.State == schemas.StateFinished
		change = saving(Schedule, name, view.Revision, saved.Same && same, &in, &before, &after)
	}
	change.Note = spec.RaisedNote(in.Timing, p.env)
	return change, nil
}

// sameJSON reports whether two payloads differ at most in how their strings
// are escaped, which a file does not keep.
func sameJSON(a, b json.RawMessage) bool {
	x, y := jsontext.Value(a).Clone(), jsontext.Value(b).Clone()
	return len(x) > 0 && x.Format() == nil && y.Format() == nil && bytes.Equal(x, y)
}

// pauseIsOver reports whether a file still holds a pause that has run out.
func (p *planner) pauseIsOver(s schemas.Schedule) bool {
	if s.PausedUntil == "" {
		return false
	}
	zone, err := p.zone(s)
	if err != nil {
		return false
	}
	until, err := spec.ParseTime("paused_until", s.PausedUntil, zone, false)
	return err == nil && !until.After(p.env.Now)
}

func (p *planner) zone(s schemas.Schedule) (*time.Location, error) {
	if timetable, ok := p.Timetable(s.Timetable); ok {
		return timetable.Timing().Location(), nil
	}
	if s.Timezone == "" {
		s.Timezone = p.env.Timezone
	}
	return spec.ParseZone("timezone", s.Timezone)
}

// isOver reports whether all that is wrong with a new schedule is that its
// time has passed. It may have run and been deleted, and must not run again.
// checked and refusal are what checking it gave.
func (p *planner) isOver(name string, in, checked schemas.Schedule, refusal error) bool {
	if refusal != nil {
		if in.EndAt == "" {
			return false
		}
		longAgo := p.env
		longAgo.Now = time.Unix(0, 0)
		in.PausedUntil = ""
		_, err := spec.CheckSchedule(in, nil, longAgo)
		return err == nil
	}
	if in.At == "" || checked.At == "now" && in.Anchor == "" {
		return false
	}
	timing, _, err := spec.Compile(name, checked, p)
	at, once := timing.Once()
	return err == nil && once && at <= p.env.Now.Unix()
}

// settlePause writes into after the pause that it will have, in the form that
// Exported gives, and reports whether that is the pause it had before.
func settlePause(before schemas.Schedule, after *schemas.Schedule) bool {
	switch {
	case after.PausedUntil != "":
		after.Enabled = new(false)
	case after.Enabled == nil:
		after.Enabled, after.PausedUntil = before.Enabled, before.PausedUntil
	case *after.Enabled:
		after.Enabled = nil
	}
	return (before.Enabled == nil) == (after.Enabled == nil) && before.PausedUntil == after.PausedUntil
}
