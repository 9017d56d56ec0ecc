package spec

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/internal/timing"
	"github.com/belfry/belfry/schemas"
	"github.com/belfry/belfry/windows"
)

const timeForm = `write "2027-03-04 09:30" or "2027-03-04", which are read in the schedule's zone, or add an offset, as in "2027-03-04T09:30:00Z"`

var (
	timePattern = regexp.MustCompile(`^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[ t](\d\d?:\d\d)(?::(\d\d)([.,]\d{1,9})?)? ?(am|pm)? ?(z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?$`)
	yearLast    = regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d\d`)
	zoneLetters = regexp.MustCompile(`:\d\d ?([ap]m )?[a-z]{3,}[a-z_/]*$`)
)

// ParseZone finds an IANA zone, in any letter case, in the built-in data.
func ParseZone(field, name string) (*time.Location, error) {
	zone, err := loadZone(field, name)
	if err != nil {
		return nil, err
	}
	return zone.Location(), nil
}

func loadZone(field, name string) (*timing.Zone, error) {
	zone, err := timing.LoadZone(name)
	if err != nil {
		return nil, schemas.Invalid(field, name, err.Error())
	}
	return zone, nil
}

// ParseTime reads a time, in loc unless it has an offset, and returns it in
// loc. A date alone is that day's first second, or its last with endOfDay. A
// wall time that comes twice is its first pass. One that does not exist is the
// end of the gap, or with endOfDay the second before it.
func ParseTime(field, text string, loc *time.Location, endOfDay bool) (time.Time, error) {
	t, _, err := parseTime(field, text, loc, endOfDay)
	return t, err
}

// parseTime also reports a time of day that a clock change removes.
func parseTime(field, text string, loc *time.Location, endOfDay bool) (t time.Time, missing bool, err error) {
	t, err = time.Parse(time.RFC3339, text)
	if err != nil {
		var problem string
		if t, missing, problem = readTime(windows.Tidy(text), loc, endOfDay); problem != "" {
			return time.Time{}, false, schemas.Invalid(field, text, problem)
		}
	}
	if t.Unix() < -windows.Day {
		return time.Time{}, false, schemas.Invalid(field, text, "times start in 1970")
	}
	// People write the end of 9999 for "never". Keep it writable in any zone.
	if t = t.In(loc); t.Year() > 9999 {
		t = time.Date(9999, time.December, 31, 23, 59, 59, 0, loc)
	}
	return t, missing, nil
}

func readTime(text string, loc *time.Location, endOfDay bool) (t time.Time, missing bool, problem string) {
	m := timePattern.FindStringSubmatch(text)
	switch {
	case m != nil:
	case yearLast.MatchString(text):
		return t, false, "the order of day and month is ambiguous; put the year first: " + timeForm
	case zoneLetters.MatchString(text):
		return t, false, `a zone's name or abbreviation cannot follow a time, and may be ambiguous; set "timezone" and ` + timeForm
	default:
		return t, false, timeForm
	}
	date, err := time.Parse("2006-1-2", strings.Join(m[1:4], "-"))
	if err != nil {
		return t, false, "there is no such date; the order is year, month, day"
	}
	if m[4] == "" {
		if endOfDay {
			next, _ := timing.Instant(loc, date.Unix()+windows.Day)
			return time.Unix(next-1, 0), false, ""
		}
		first, _ := timing.Instant(loc, date.Unix())
		return time.Unix(first, 0), false, ""
	}
	clock, err := windows.ParseClock(m[4] + m[7])
	seconds, _ := time.ParseDuration("0" + m[5] + strings.Replace(m[6], ",", ".", 1) + "s")
	if err != nil || seconds >= time.Minute {
		return t, false, "a time of day runs from 00:00:00 to 23:59:59"
	}
	wall := date.Add(time.Duration(clock)*time.Second + seconds)
	if m[8] != "" {
		offset, problem := readOffset(m[8])
		return wall.Add(-offset), false, problem
	}
	at, exists := timing.Instant(loc, wall.Unix())
	if exists {
		return time.Unix(at, int64(wall.Nanosecond())), false, ""
	}
	if endOfDay {
		at--
	}
	return time.Unix(at, 0), true, ""
}

func readOffset(text string) (offset time.Duration, problem string) {
	if text[0] != '+' && text[0] != '-' {
		return 0, ""
	}
	hours, _ := strconv.Atoi(text[1:3])
	minutes, _ := strconv.Atoi(strings.TrimPrefix(text[3:], ":"))
	if hours > 23 || minutes > 59 {
		return 0, "an offset runs from -23:59 to +23:59"
	}
	offset = time.Duration(hours)*time.Hour + time.Duration(minutes)*time.Minute
	if text[0] == '-' {
		offset = -offset
	}
	return offset, ""
}

// formatTime writes a time in whole seconds, rounding down.
func formatTime(t time.Time) string {
	if _, offset := t.Zone(); offset%60 != 0 {
		t = t.UTC() // RFC 3339 cannot write such an offset
	}
	return t.Format(time.RFC3339)
}

// roundUp returns the first whole second from t on, so that nothing is early.
func roundUp(t time.Time) time.Time {
	if up := t.Add(time.Second - 1).Truncate(time.Second); up.Year() <= 9999 {
		return up
	}
	return t
}

// storedTime reads a time that formatTime wrote, or returns absent.
func storedTime(field, text string, absent int64) (int64, error) {
	if text == "" {
		return absent, nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return 0, schemas.Invalid(field, text, "a stored time is RFC 3339")
	}
	return t.Unix(), nil
}
