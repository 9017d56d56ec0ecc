package bench

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/schemas"
)

// Families of names. Jobs are the load, and probes fire every second beside it.
const (
	jobs   = "job"
	probes = "probe"
)

var zoneNames = strings.Fields(`UTC America/New_York America/Chicago America/Denver America/Los_Angeles
	America/Sao_Paulo America/Mexico_City America/St_Johns Europe/London Europe/Berlin Europe/Paris Europe/Helsinki
	Africa/Lagos Africa/Johannesburg Asia/Dubai Asia/Kolkata Asia/Kathmandu Asia/Singapore Asia/Shanghai Asia/Tokyo
	Australia/Adelaide Australia/Sydney Pacific/Auckland Pacific/Honolulu`)

// inputs makes schedules from the seed. A schedule depends only on its number,
// so every side gets the same ones, in whatever order they are made.
type inputs struct {
	seed  uint64
	now   time.Time
	zones map[string]*time.Location
}

func newInputs(seed uint64) (inputs, error) {
	in := inputs{seed: seed, now: time.Now(), zones: map[string]*time.Location{"": time.UTC}}
	for _, name := range zoneNames {
		zone, err := time.LoadLocation(name)
		if err != nil {
			return in, err
		}
		in.zones[name] = zone
	}
	return in, nil
}

func (in inputs) source(i int) *rand.Rand { return rand.New(rand.NewPCG(in.seed, uint64(i))) }

func (in inputs) name(family string, i int) string {
	return fmt.Sprintf("%s.team%02d.%07d", family, in.source(i).IntN(100), i)
}

// number is the reverse of name, for a name or a subject.
func number(name string) (int, error) {
	i, err := strconv.ParseUint(name[strings.LastIndexByte(name, '.')+1:], 10, 31)
	return int(i), err
}

// A shape makes schedule number i so that, for the next hour, it is due at
// these seconds of every minute.
type shape func(in inputs, i int, seconds []int) schemas.Schedule

func plain(_ inputs, _ int, seconds []int) schemas.Schedule {
	return schemas.Schedule{Timing: schemas.Timing{Cron: list(seconds...) + " * * * * *"}}
}

// varied has a zone, hours, days and months of its own, and a payload of 1 KiB.
func varied(in inputs, i int, seconds []int) schemas.Schedule {
	r := in.source(i)
	zone := zoneNames[r.IntN(len(zoneNames))]
	now := in.now.In(in.zones[zone])
	soon := now.Add(time.Hour)
	cron := fmt.Sprintf("%s * %s %s %s *", list(seconds...),
		list(now.Hour(), soon.Hour(), r.IntN(24), r.IntN(24)),
		list(now.Day(), soon.Day(), 1+r.IntN(28)),
		list(int(now.Month()), int(soon.Month()), 1+r.IntN(12)))
	text := make([]byte, 1024-len(`{"text":""}`))
	for k := range text {
		text[k] = 'a' + byte(r.IntN(26))
	}
	return schemas.Schedule{Timing: schemas.Timing{Cron: cron, Timezone: zone}, Payload: fmt.Appendf(nil, `{"text":%q}`, text)}
}

// resting is a daily, weekly or monthly cron, an interval or a one-shot, in
// some zone, that is not due for at least two hours.
func (in inputs) resting(i int) schemas.Schedule {
	r := in.source(i)
	s := schemas.Schedule{Timing: schemas.Timing{Timezone: zoneNames[r.IntN(len(zoneNames))]}}
	t := in.now.Add(3*time.Hour + time.Duration(r.IntN(19*60))*time.Minute).In(in.zones[s.Timezone])
	clock := fmt.Sprintf("%d %d", t.Minute(), t.Hour())
	switch kind := r.IntN(20); {
	case kind < 6:
		s.Cron = clock + " * * *"
	case kind < 9:
		s.Cron = clock + " * * 1-5"
	case kind < 13:
		s.Cron = fmt.Sprintf("%s * * %d", clock, r.IntN(7))
	case kind < 17:
		s.Cron = fmt.Sprintf("%s %d * *", clock, 1+r.IntN(28))
	case kind < 19:
		s.Every, s.StartAt = schemas.Duration(fmt.Sprintf("%dm", 5+r.IntN(600))), t.Format(time.RFC3339)
	default:
		s.At = t.Format(time.RFC3339)
	}
	return s
}

// trigger is the body that Belfry would send for a schedule, for the other sides to send.
func (in inputs) trigger(name string, s schemas.Schedule) []byte {
	due := in.now.Truncate(time.Second).In(in.zones[s.Timezone])
	t := schemas.Trigger{
		ID:       name + "@" + due.UTC().Format(time.RFC3339) + "~" + strconv.FormatInt(due.UnixMicro(), 36),
		Schedule: name, Source: schemas.SourceCron, FiredAt: schemas.Stamp{Time: due}, ScheduledFor: due, Payload: s.Payload,
	}
	if s.Run != nil {
		t.Attempt, t.Deadline, t.ReportTo = 1, schemas.Stamp{Time: due.Add(time.Hour)}, ns.Subject(schemas.TopicResult, name)
	}
	return encode(t)
}

// triggers builds a live trigger for each of n jobs.
func (in inputs) triggers(n int, schedule func(i int) schemas.Schedule) (msgs []*nats.Msg) {
	for i := range n {
		name := in.name(jobs, i)
		msgs = append(msgs, &nats.Msg{Subject: ns.Subject(schemas.TopicLive, name), Data: in.trigger(name, schedule(i))})
	}
	return msgs
}

func encode[T schemas.Schedule | schemas.Trigger | schemas.Result](value T) []byte {
	body, _ := json.Marshal(value) // these types always encode
	return body
}

// list writes values as a cron field.
func list(values ...int) string {
	var texts []string
	for _, v := range slices.Compact(slices.Sorted(slices.Values(values))) {
		texts = append(texts, strconv.Itoa(v))
	}
	if len(texts) == 60 {
		return "*"
	}
	return strings.Join(texts, ",")
}

// dailyAt is the cron, in UTC, of one instant a day.
func dailyAt(t time.Time) string { return t.UTC().Format("5 4 15 * * *") }
