// Package catchup is the recovery component. It puts each missed span on
// record, and sends catch-ups and backfills behind live triggers, at a set rate
// and fairly across schedules.
//
// It keeps nothing that matters in memory: what is planned is in the missed
// record, so a crash loses and repeats nothing. Instants are Unix microseconds.
package catchup

import (
	"math"
	"time"

	"github.com/belfry/belfry/emitter"
	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/schemas"
)

// soon is how close the next occurrence makes a `latest` catch-up pointless.
const soon = int64(time.Minute / time.Microsecond)

// record writes the oldest span of a gap. withinLimit says whether the pass has
// room for its `latest` catch-up.
func record(t *progress.Turn, g emitter.Gap, withinLimit bool) {
	if span, ok := t.Span(min(g.Blind, g.Noticed)); ok {
		t.Miss(span, g.Noticed, nil, schemas.ReasonHistoryLost)
		return
	}
	span, _ := t.Span(g.Noticed)
	catchUps, reason := plan(t.Def, span, g, withinLimit)
	t.Miss(span, g.Noticed, catchUps, reason)
}

// plan returns a span's catch-ups under the revision d, and why they are fewer
// than its policy would send.
func plan(d *catalog.Def, span progress.Span, g emitter.Gap, withinLimit bool) ([]int64, schemas.Reason) {
	switch first := span.First; {
	case d.Created != first.Def.Created:
		return nil, schemas.ReasonEdited
	case d.Options.Policy == schemas.PolicyNone:
		return nil, schemas.ReasonPolicy
	case d.Options.Policy == schemas.PolicyAll:
		return planAll(d, span, g.Noticed)
	}
	if d != g.Def {
		g.Next = d.NextDue(g.Noticed)
	}
	if reason := refuseLatest(d, span.First.Began, g.Next, g.Noticed); reason != "" {
		return nil, reason
	}
	if !withinLimit && limited(d) {
		return nil, schemas.ReasonLimit
	}
	return []int64{span.To}, ""
}

func planAll(d *catalog.Def, span progress.Span, noticed int64) ([]int64, schemas.Reason) {
	if d.TimingSince > span.First.Began {
		return nil, schemas.ReasonEdited
	}
	after := int64(math.MinInt64)
	if tooOld(d, span.First.Began, noticed) {
		after = (noticed - d.Options.MaxAge.Microseconds() - 1) / 1e6
	}
	switch times := span.Newest(after, d.Options.MaxCount+1); {
	case len(times) > d.Options.MaxCount:
		return times[1:], schemas.ReasonMaxCount
	case int64(len(times)) < span.Count:
		return times, schemas.ReasonTooOld
	default:
		return times, ""
	}
}

// refuseLatest returns why a span that began at that instant gets no `latest`
// catch-up, the pass's limit aside.
func refuseLatest(d *catalog.Def, began, next, now int64) schemas.Reason {
	if tooOld(d, began, now) {
		return schemas.ReasonTooOld
	}
	return overtaken(d, began, next, now)
}

// overtaken returns what has made a `latest` catch-up wrong since an instant.
func overtaken(d *catalog.Def, since, next, now int64) schemas.Reason {
	switch {
	case d.From > since:
		return schemas.ReasonEdited
	case next <= now+soon:
		return schemas.ReasonNextDue
	case !d.Timing.Open(now / 1e6):
		return schemas.ReasonWindow
	}
	return ""
}

func tooOld(d *catalog.Def, began, now int64) bool {
	return d.Options.MaxAge > 0 && now-began > d.Options.MaxAge.Microseconds()
}

// limited reports whether the pass's limit applies to d's catch-up.
func limited(d *catalog.Def) bool {
	_, once := d.Timing.Once()
	return d.Options.Policy == schemas.PolicyLatest && !once
}
