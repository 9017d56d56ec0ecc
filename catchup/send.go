package catchup

import (
	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/runs"
	"github.com/belfry/belfry/schemas"
)

// send takes a schedule's turn in the lane: it sends up to quota of its planned
// triggers, and drops those that have become wrong. It returns how many it sent
// and when to come back, which is catalog.Never if only a change can give it more.
func send(t *progress.Turn, quota int, grace int64) (sent int, again int64) {
	for len(t.Extra().Plans) > 0 {
		if t.Batch.Full() {
			return sent, t.Now
		}
		plan := t.More.Plans[0]
		order := progress.Order{ID: plan.Next(), CatchUp: true}
		if reason := drop(t.Def, plan, t.Now, grace); reason != "" {
			t.Skip(t.Def, order, reason)
			continue
		}
		if again = ready(t); again > t.Now || sent == quota {
			return sent, again
		}
		if o, ok := t.Def.Timing.Next(order.ID.At - 1); ok && o.At == order.ID.At {
			order.ShiftedFrom = o.ShiftedFrom
		}
		runs.Start(t, t.Def, order)
		sent++
	}
	return sent, catalog.Never
}

// drop returns why a plan's next trigger must not be sent after all. A
// backfill was asked for, so it is never dropped.
func drop(d *catalog.Def, plan progress.Plan, now, grace int64) schemas.Reason {
	switch {
	case plan.Policy == "":
		return ""
	case plan.Policy == schemas.PolicyLatest:
		return overtaken(d, plan.Noticed, d.NextDue(plan.Noticed), now)
	case d.TimingSince > plan.Noticed:
		return schemas.ReasonEdited
	case d.Options.Policy == schemas.PolicyNone:
		return schemas.ReasonPolicy
	case tooOld(d, max(plan.Times.First*1e6, d.TimingSince), now-grace):
		return schemas.ReasonTooOld
	}
	return ""
}

// ready returns when the schedule may next send a catch-up: not while it is
// paused or outside its windows, and not before a live trigger or without a place.
func ready(t *progress.Turn) int64 {
	if t.Def.Paused(t.Now) {
		return t.Def.PausedUntil
	}
	opens, ok := t.Def.Timing.NextOpen(t.Now / 1e6)
	if !ok || !runs.HasPlace(t) {
		return catalog.Never
	}
	if due, ok := t.Next(); ok && due.Time() <= t.Now {
		return t.Now + 1
	}
	return max(opens*1e6, t.Now)
}
