package progress

import (
	"strconv"
	"time"

	"github.com/belfry/belfry/schemas"
)

// encoder writes the records that come by the million, triggers and missed
// records, byte for byte as schemas.Marshal would at a fraction of the cost.
// Nothing in them needs escaping: names, ids and reasons are of a safe
// alphabet, and the payload is compact JSON already.
type encoder struct {
	idTime, stamp, occurrence formatted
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

func (e *encoder) id(b []byte, id ID, name string) []byte {
	return id.appendRest(e.idTime.append(append(append(b, name...), '@'), id.time(), time.RFC3339))
}

// trigger takes the id from id, not from t.
func (e *encoder) trigger(b []byte, id ID, t *schemas.Trigger) []byte {
	b = e.id(append(b, `{"id":"`...), id, t.Schedule)
	b = append(append(b, `","schedule":"`...), t.Schedule...)
	b = append(append(b, `","source":"`...), t.Source...)
	b = e.stamp.append(append(b, `","fired_at":"`...), t.FiredAt.Time, schemas.StampLayout)
	b = e.occurrence.append(append(b, `","scheduled_for":"`...), t.ScheduledFor, time.RFC3339)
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

func (e *encoder) missed(b []byte, m *schemas.Missed) []byte {
	b = append(append(b, `{"id":"`...), m.ID...)
	b = append(append(b, `","schedule":"`...), m.Schedule...)
	b = append(append(b, `","status":"`...), m.Status...)
	b = e.occurrence.append(append(b, `","from":"`...), m.From, time.RFC3339)
	b = e.occurrence.append(append(b, `","to":"`...), m.To, time.RFC3339)
	b = strconv.AppendInt(append(b, `","count":`...), m.Count, 10)
	b = e.stamp.append(append(b, `,"noticed_at":"`...), m.NoticedAt.Time, schemas.StampLayout)
	b = strconv.AppendInt(append(b, `","catch_ups":`...), int64(m.CatchUps), 10)
	if m.Reason != "" {
		b = append(append(append(b, `,"reason":"`...), m.Reason...), '"')
	}
	b = append(append(append(b, `,"policy":"`...), m.Policy...), '"')
	if m.BlocksDeletion {
		b = append(b, `,"blocks_deletion":true`...)
	}
	return append(b, '}')
}
