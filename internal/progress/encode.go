package progress

import (
	"strconv"
	"time"

	"github.com/belfry/belfry/schemas"
)

// triggerEncoder writes a trigger byte for byte as schemas.Marshal would, at a
// fraction of the cost. Nothing in a trigger needs escaping: names and ids are
// of a safe alphabet, and the payload is compact JSON already.
type triggerEncoder struct {
	idTime, firedAt, scheduledFor formatted
}

// formatted remembers the last time that it wrote, which in a burst is the next one too.
type formatted struct {
	time time.Time
	text []byte
}

func (f *formatted) append(b []byte, t time.Time, layout string) []byte {
	if t != f.time { //nolint:staticcheck // the zone must be equal too
		f.time, f.text = t, t.AppendFormat(f.text[:0], layout)
	}
	return append(b, f.text...)
}

// append takes the id from id, not from t.
func (e *triggerEncoder) append(b []byte, id ID, t *schemas.Trigger) []byte {
	b = append(append(append(b, `{"id":"`...), t.Schedule...), '@')
	b = id.appendRest(e.idTime.append(b, id.time(), time.RFC3339))
	b = append(append(b, `","schedule":"`...), t.Schedule...)
	b = append(append(b, `","source":"`...), t.Source...)
	b = e.firedAt.append(append(b, `","fired_at":"`...), t.FiredAt.Time, schemas.StampLayout)
	b = e.scheduledFor.append(append(b, `","scheduled_for":"`...), t.ScheduledFor, time.RFC3339)
	b = strconv.AppendBool(append(b, `","catch_up":`...), t.CatchUp)
	if !t.ShiftedFrom.IsZero() {
		b = append(t.ShiftedFrom.AppendFormat(append(b, `,"shifted_from":"`...), time.RFC3339), '"')
	}
	if t.Missed != "" {
		b = append(append(append(b, `,"missed":"`...), t.Missed...), '"')
	}
	if t.Attempt != 0 {
		b = strconv.AppendInt(append(b, `,"attempt":`...), int64(t.Attempt), 10)
		if t.MaxAttempts != 0 {
			b = strconv.AppendInt(append(b, `,"max_attempts":`...), int64(t.MaxAttempts), 10)
		}
		b = t.Deadline.AppendFormat(append(b, `,"deadline":"`...), schemas.StampLayout)
		b = append(append(append(b, `","report_to":"`...), t.ReportTo...), '"')
	}
	if len(t.Payload) > 0 {
		b = append(append(b, `,"payload":`...), t.Payload...)
	}
	return append(b, '}')
}
