package spec

import (
	"cmp"
	"strings"
	"time"

	"github.com/belfry/belfry/internal/prose"
	"github.com/belfry/belfry/internal/timing"
	"github.com/belfry/belfry/schemas"
)

// MaxDescriptionBytes limits a description.
const MaxDescriptionBytes = 4096

const atNow = "now"

// draft is a schedule in its clean spelling. Its Anchor is the one that was
// sent, until against settles it.
type draft struct {
	schemas.Schedule
	rule *timing.Rule // nil with a timetable
	loc  *time.Location
}

func normalise(in schemas.Schedule, env Env) (draft, error) {
	d := draft{Schedule: in}
	if err := checkKind(&in); err != nil {
		return d, err
	}
	if err := d.cleanTiming(env); err != nil {
		return d, err
	}
	if err := d.cleanTimes(); err != nil {
		return d, err
	}
	if _, err := cleanOptions(&d.Schedule); err != nil {
		return d, err
	}
	if n := len(d.Description); n > MaxDescriptionBytes {
		return d, schemas.CodeTooLarge.Errorf("description", "description: %d bytes is too long: at most %d", n, MaxDescriptionBytes)
	}
	var err error
	d.Payload, err = CheckPayload("payload", d.Payload)
	return d, err
}

type presence struct {
	field string
	set   bool
}

func present(out []string, fields ...presence) []string {
	for _, f := range fields {
		if f.set {
			out = append(out, f.field)
		}
	}
	return out
}

func kindsOf(s *schemas.Schedule) []string {
	return present(make([]string, 0, 1), presence{"cron", s.Cron != ""}, presence{"every", s.Every != ""}, presence{"at", s.At != ""},
		presence{"recurring", s.Recurring != nil}, presence{"timetable", s.Timetable != ""})
}

// checkKind makes sure that there is one timing, and only what goes with it.
func checkKind(s *schemas.Schedule) error {
	const allowed = "exactly one of cron, every, at, recurring or timetable"
	switch kinds := kindsOf(s); {
	case len(kinds) == 0:
		return schemas.CodeInvalid.Errorf("cron", "the schedule has no timing: it needs "+allowed)
	case len(kinds) > 1:
		return schemas.CodeInvalid.Errorf(kinds[1], "the schedule has %s: it needs "+allowed, prose.List(kinds, "and"))
	case s.Timetable != "":
		owned := present(nil, presence{"timezone", s.Timezone != ""}, presence{"dst", s.DST != nil}, presence{"windows", s.Windows != nil},
			presence{"holidays", s.Holidays != nil}, presence{"wait_first", s.WaitFirst}, presence{"anchor", s.Anchor != ""})
		if owned != nil {
			return schemas.CodeInvalid.Errorf(owned[0], "%s: the timetable %s owns this; remove it here, or set it in the timetable", owned[0], schemas.Quote(s.Timetable))
		}
	case s.WaitFirst && s.Every == "":
		return schemas.CodeInvalid.Errorf("wait_first", "wait_first: it goes only with every, not with %s", kinds[0])
	}
	return nil
}

func (d *draft) cleanTiming(env Env) error {
	if d.Timetable != "" {
		d.Timetable = strings.TrimSpace(d.Timetable)
		timetable, err := findShared("timetable", "timetable", d.Timetable, env.Shared, Shared.Timetable)
		if err == nil {
			d.loc = timetable.timing.Location()
		}
		return err
	}
	d.Timezone = cmp.Or(d.Timezone, env.Timezone)
	rule, clean, err := buildRule(d.Timing, env.Shared)
	if err != nil {
		return err
	}
	clean.Anchor = d.Anchor
	d.Timing, d.rule, d.loc = clean, &rule, rule.Zone.Location()
	if d.inMonths() && d.StartAt == "" {
		d.WaitFirst = false // implied
	}
	return nil
}

func (d *draft) inMonths() bool { return strings.HasSuffix(string(d.Every), "mo") }

// anchored reports whether the timing counts from its save.
func (d *draft) anchored() bool {
	return d.At == atNow || d.WaitFirst || d.inMonths() && d.StartAt == ""
}

func (d *draft) cleanTimes() error {
	if err := cmp.Or(
		d.cleanAt(),
		d.cleanTime("start_at", &d.StartAt, false),
		d.cleanTime("end_at", &d.EndAt, true),
		d.cleanTime("anchor", &d.Anchor, false),
		d.cleanTime("paused_until", &d.PausedUntil, false),
	); err != nil {
		return err
	}
	if d.Anchor != "" && !d.anchored() {
		return schemas.Invalid("anchor", d.Anchor, `it goes only with a timing that counts from the save (wait_first, months without start_at, or at "now"); remove it`)
	}
	if d.StartAt != "" && d.EndAt != "" && instant(d.EndAt) < instant(d.StartAt) {
		return schemas.Invalid("end_at", d.EndAt, "it is before start_at, "+d.StartAt)
	}
	return nil
}

func (d *draft) cleanAt() error {
	if strings.EqualFold(strings.TrimSpace(d.At), atNow) {
		d.At = atNow
		return nil
	}
	if d.At != "" && !d.rule.AfterGap {
		if _, missing, _ := parseTime("at", d.At, d.loc, false); missing {
			return schemas.Invalid("at", d.At, "a clock change in "+d.loc.String()+` removes that time; choose another, or set dst.missing to "shift"`)
		}
	}
	return d.cleanTime("at", &d.At, false)
}

func (d *draft) cleanTime(field string, text *string, isEnd bool) error {
	if *text == "" {
		return nil
	}
	t, err := ParseTime(field, *text, d.loc, isEnd)
	if err != nil {
		return err
	}
	if !isEnd && field != "anchor" {
		t = roundUp(t)
	}
	*text = formatTime(t)
	return nil
}
