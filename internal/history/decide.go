package history

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/schemas"
)

// decide gives the outcome. Records count for more than revisions: they say
// what did happen.
func (f *facts) decide() schemas.ExplainReply {
	var reply schemas.ExplainReply
	reply.Outcome, reply.Why = f.verdict()
	if f.backfill != nil && f.alive(f.backfill) {
		reply.Why += fmt.Sprintf(" A backfill asked for at %s is yet to send it: %s.", f.when(f.backfill), f.lane())
	}
	if f.partial {
		reply.Why += " There are too many events after it to search them all; history lists them."
	}
	events := slices.DeleteFunc(append([]*event{f.span, f.skipped}, f.run...), func(e *event) bool { return e == nil })
	slices.SortFunc(events, func(a, b *event) int { return cmp.Compare(a.seq, b.seq) })
	for _, e := range events {
		reply.Entries = append(reply.Entries, e.Entry)
	}
	return reply
}

func (f *facts) verdict() (schemas.Outcome, string) {
	switch {
	case f.run != nil:
		return f.sent(f.run[0])
	case f.span != nil:
		return f.missed()
	case f.skipped != nil:
		return schemas.OutcomeSkipped, fmt.Sprintf("%s was skipped: %s.%s", f.subject(), because(f.skipped.Reason), f.remedy())
	case f.queued != nil && !f.alive(f.queued):
		return schemas.OutcomeSkipped, f.subject() + " was waiting for a place when the schedule was deleted, and was dropped."
	case f.queued != nil && !f.partial:
		held := "it fires when the runs before it have ended"
		if f.line.Current().Paused(f.now) {
			held = "the pause holds it until " + f.command("resume")
		}
		return schemas.OutcomeStillAhead, fmt.Sprintf("%s has been waiting in the overlap queue since %s: %s.", f.subject(), f.when(f.queued), held)
	case f.due != nil:
		return f.unrecorded()
	}
	return f.ruledOut()
}

func (f *facts) sent(trigger *event) (schemas.Outcome, string) {
	fired, ending := f.stamp(trigger.FiredAt.Time), f.ending()
	if trigger.Source == schemas.SourceCron && !*trigger.CatchUp {
		why := fmt.Sprintf("%s fired at %s", f.subject(), fired)
		if f.queued != nil {
			why += ", after waiting in the overlap queue"
		}
		return schemas.OutcomeFired, why + "." + ending
	}
	how := "by a manual run"
	switch {
	case trigger.Source == schemas.SourceCron:
		how = "as a catch-up"
	case trigger.Source == schemas.SourceBackfill:
		how = "by a backfill"
	case trigger.Missed == "":
		extra := fmt.Sprintf("A %s trigger that was asked for at %s fired at %s.%s", trigger.Source, f.second(f.at), fired, ending)
		if outcome, why := f.ruledOut(); outcome != schemas.OutcomeNotOccurrence && outcome != schemas.OutcomeUnknown {
			return outcome, why + " " + extra
		}
		return schemas.OutcomeFired, extra
	}
	was := "did not fire on time"
	if f.span != nil {
		was = "was missed"
	} else if f.skipped != nil {
		was = "was skipped (" + string(f.skipped.Reason) + ")"
	} else if f.due == nil && f.ruling() != nil {
		was = "was not due then"
	} else if f.due == nil || f.due.Time() < f.keptSince {
		was = "has no record from its own time"
	}
	return schemas.OutcomeCaughtUp, fmt.Sprintf("%s %s, and was sent %s at %s.%s", f.subject(), was, how, fired, ending)
}

// ending says how a tracked run stands.
func (f *facts) ending() string {
	last := f.run[len(f.run)-1]
	var what string
	switch {
	case last.Attempt == 0:
		return ""
	case last.Kind == schemas.KindTrigger && f.partial:
		what = "has no result that could be found"
	case last.Kind == schemas.KindTrigger && !f.alive(last):
		what = "had no result when the schedule was deleted"
	case last.Kind == schemas.KindTrigger:
		what = "has no result yet, and times out at " + f.stamp(last.deadline)
	case last.Reason == schemas.ReasonTimeout:
		what = "timed out"
	case last.Kind == schemas.KindCancel:
		what = "was cancelled: " + because(last.Reason)
	case last.Status == schemas.RunOK:
		what = "succeeded"
	case last.Status == schemas.RunSkipped:
		what = "was skipped by its subscriber"
	default:
		what = "failed"
	}
	if last.Error != "" {
		what += " with " + schemas.Quote(last.Error)
	}
	if !last.RetryAt.IsZero() && f.alive(last) && !f.partial {
		what += "; the next is due at " + f.stamp(last.RetryAt.Time)
	}
	return fmt.Sprintf(" Attempt %d %s.", last.Attempt, what)
}

func (f *facts) missed() (schemas.Outcome, string) {
	span := f.span
	extent := fmt.Sprintf("%d occurrences from %s to %s", span.Count, f.second(span.From.Unix()), f.second(span.id.At))
	if f.due == nil && f.skipped == nil && f.at != span.From.Unix() && f.at != span.id.At {
		return schemas.OutcomeUnknown, fmt.Sprintf("%s lies within a missed span of %s, but the revision that would say whether it was one of them is no longer kept.", f.second(f.at), extent)
	}
	why := f.subject() + " was missed"
	if span.Count > 1 {
		why += ", as one of " + extent
	}
	switch waits := planned(f.line, span, f.at); {
	case f.skipped != nil:
		return schemas.OutcomeSkipped, fmt.Sprintf("%s, and its catch-up was skipped: %s.%s", why, because(f.skipped.Reason), f.remedy())
	case waits && !f.alive(span):
		why += ", and the schedule was deleted before its catch-up was sent."
	case waits && !f.partial:
		return schemas.OutcomeMissed, fmt.Sprintf("%s. Its catch-up is yet to be sent: %s.", why, f.lane())
	case waits:
		why += ", and a catch-up was planned."
	case span.Reason == schemas.ReasonHistoryLost:
		return schemas.OutcomeUnknown, fmt.Sprintf("%s may have fired: the events that would tell were removed from the stream, so it is on record as missed.%s", f.subject(), f.remedy())
	case span.Reason == "":
		why += ". Under catch_up latest only the last of them is caught up."
	default:
		why += ". It gets no catch-up: " + because(span.Reason) + "."
	}
	return schemas.OutcomeMissed, why + f.remedy()
}

// unrecorded explains an occurrence of which the stream has nothing.
func (f *facts) unrecorded() (schemas.Outcome, string) {
	switch due := f.due.Time(); {
	case due > f.now && f.line.Current().Created != f.due.Def.Created:
		return schemas.OutcomeSkipped, f.subject() + " will not fire: the schedule was deleted while its jitter ran."
	case due > f.now:
		return schemas.OutcomeStillAhead, fmt.Sprintf("%s is still ahead, and is due at %s.", f.subject(), f.stamp(time.UnixMicro(due)))
	case due < f.keptSince:
		return schemas.OutcomeUnknown, fmt.Sprintf("%s was due, but its record has aged out: the stream keeps events from %s on.", f.subject(), f.second(f.keptSince/1e6))
	case f.passed || f.partial:
		return schemas.OutcomeUnknown, f.subject() + " was due, but no record of it can be found."
	}
	return schemas.OutcomeStillAhead, f.subject() + " is due and has not fired yet. It will fire or be recorded as missed; if this lasts, see whether `belfry status` says attended."
}

// ruling returns the revision that governed the second, or nil if it is not kept.
func (f *facts) ruling() *catalog.Def {
	if i := governing(f.line, f.at); i >= 0 && f.line[i].Broken == nil {
		return f.line[i]
	}
	return nil
}

// ruledOut explains a second at which no kept revision fires.
func (f *facts) ruledOut() (schemas.Outcome, string) {
	at, i := f.second(f.at), governing(f.line, f.at)
	if i < 0 {
		if len(f.line) == 0 || f.line[0].Deleted() {
			return schemas.OutcomeUnknown, fmt.Sprintf("There is no record for %s, and the schedule has been deleted, so its timing is no longer kept.", at)
		}
		if created := min(f.line[0].Created, f.firstCreated); f.at*1e6 < created {
			return schemas.OutcomeNotOccurrence, fmt.Sprintf("%s is before the schedule was created, at %s.%s", at, f.stamp(time.UnixMicro(created)), f.remedy())
		}
		return schemas.OutcomeUnknown, fmt.Sprintf("There is no record for %s, and the revision that governed it is no longer kept: the oldest dates from %s.", at, f.second(f.line[0].From/1e6))
	}
	d := f.line[i]
	switch {
	case d.Deleted():
		return schemas.OutcomeNotOccurrence, fmt.Sprintf("%s is after the schedule was deleted, at %s.", at, f.stamp(time.UnixMicro(d.From)))
	case d.Broken != nil:
		return schemas.OutcomeUnknown, fmt.Sprintf("There is no record for %s, and the timetable or calendar that governed it is no longer kept as it was then.", at)
	}
	if outcome, why := d.Timing.Why(f.at); outcome != "" {
		if d.TimingSince != f.line.Current().TimingSince && !f.line.Current().Deleted() {
			why += " That is by the timing of that time, which has since been changed."
		}
		return outcome, why
	}
	if !d.Paused(max(f.at*1e6, d.From)) {
		return schemas.OutcomeNotOccurrence, at + " had passed when an edit made it the schedule's time, and an edit fires nothing for an earlier time."
	}
	switch {
	case f.at*1e6 <= f.now:
		return schemas.OutcomePaused, fmt.Sprintf("The schedule was paused at %s, and paused time is never caught up.%s", at, f.remedy())
	case d.PausedUntil == catalog.Never:
		return schemas.OutcomePaused, fmt.Sprintf("The schedule is paused, so %s will not fire without %s.", at, f.command("resume"))
	}
	return schemas.OutcomePaused, fmt.Sprintf("The schedule is paused until %s, so %s will not fire without %s.", f.second(d.PausedUntil/1e6), at, f.command("resume"))
}

// alive reports whether the schedule that an event is of still exists.
func (f *facts) alive(e *event) bool {
	return len(f.line) > 0 && f.line.Current().Created == e.id.Created
}
