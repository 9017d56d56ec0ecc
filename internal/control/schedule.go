package control

import (
	"cmp"
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

// put changes e, which is the stored revision but for SavedAt, or empty.
func (r Rules) put(body []byte, e *catalog.Entry) (changed bool, err error) {
	var in schemas.Schedule
	if err := spec.Decode(body, &in); err != nil {
		return false, err
	}
	var stored *schemas.Schedule
	if e.Schedule != nil {
		old, err := e.Spec()
		if err != nil {
			return false, err
		}
		stored = &old
	}
	saved, err := spec.CheckSchedule(in, stored, r.Env(e.SavedAt))
	if err != nil {
		return false, err
	}
	s := saved.Value
	if !s.RunOnStart {
		e.StartSince = time.Time{}
	} else if e.StartSince.IsZero() {
		e.StartSince = e.SavedAt
	}
	until, _ := time.Parse(time.RFC3339, s.PausedUntil) // checked already; zero if absent
	switch {
	case until.After(e.SavedAt):
		changed = setPause(&e.Stored, true, until)
	case !until.IsZero(): // a pause that has run out says nothing any more
	case s.Enabled != nil:
		changed = setPause(&e.Stored, !*s.Enabled, time.Time{})
	}
	if saved.Same {
		return changed, nil
	}
	if stored != nil && !saved.SameTiming && !sameAt(*stored, s) {
		e.TimingSince = time.Time{}
	}
	s.Enabled, s.PausedUntil = nil, ""
	e.Schedule, err = schemas.Marshal(s)
	return true, err
}

// sameAt reports whether both are one `at`, which fires again only if that is changed.
func sameAt(a, b schemas.Schedule) bool {
	at := func(s schemas.Schedule) time.Time {
		t, _ := time.Parse(time.RFC3339, cmp.Or(s.Anchor, s.At)) // canonical: "now" is in Anchor
		return t
	}
	return a.At != "" && b.At != "" && at(a).Equal(at(b))
}

func (r Rules) pause(body []byte, e *catalog.Entry) (changed bool, err error) {
	var req schemas.PauseRequest
	if err := spec.Decode(body, &req); err != nil {
		return false, err
	}
	var until time.Time
	if req.Until != "" {
		d, err := catalog.Compile(*e, r.Catalog)
		if err == nil {
			until, err = spec.ParseTime("until", req.Until, d.Timing.Location(), false)
		}
		if err != nil {
			return false, err
		}
		if !until.After(e.SavedAt) {
			return false, schemas.Invalid("until", req.Until, "that time has passed; give a later one, or none to pause until resumed")
		}
	}
	if req.Cancel {
		e.CancelledAt = e.SavedAt
	}
	return setPause(&e.Stored, true, until) || req.Cancel, nil
}

// setPause reports whether it changed anything. until is zero for no end.
func setPause(s *catalog.Stored, paused bool, until time.Time) bool {
	until = until.UTC().Truncate(time.Microsecond)
	if !s.PausedUntil.IsZero() && !s.PausedUntil.After(s.SavedAt) {
		s.Paused, s.PausedUntil = false, time.Time{}
	}
	if s.Paused == paused && s.PausedUntil.Equal(until) {
		return false
	}
	// A start while paused is not made up for.
	if s.Paused, s.PausedUntil = paused, until; !s.StartSince.IsZero() {
		s.StartSince = cmp.Or(until, s.SavedAt)
	}
	return true
}
