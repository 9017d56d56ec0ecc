package windows

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	clockPattern = regexp.MustCompile(`^(\d{1,2})(?::(\d\d)(?::00)?)?\s*(am|pm)?$`)
	dashes       = strings.NewReplacer("–", "-", "—", "-", "‑", "-", "−", "-")

	errClock = errors.New(`a time of day is HH:MM from 00:00 to 23:59, such as "09:30"`)
	errHours = errors.New(`a range is two times of day from 00:00 to 23:59, such as "09:00-17:00"`)
)

// Tidy removes what does not matter in typed text: letter case, extra spaces,
// and the dashes that word processors put for a hyphen.
func Tidy(text string) string {
	return strings.ToLower(strings.Join(strings.Fields(dashes.Replace(text)), " "))
}

// ParseClock reads a time of day in whole minutes: "09:30", "9:30" or "5pm".
func ParseClock(text string) (second int64, err error) {
	m := clockPattern.FindStringSubmatch(Tidy(text))
	if m == nil || m[2] == "" && m[3] == "" {
		return 0, errClock
	}
	hour, _ := strconv.ParseInt(m[1], 10, 64)
	minute, _ := strconv.ParseInt("0"+m[2], 10, 64)
	if hour > 23 || minute > 59 || m[3] != "" && (hour < 1 || hour > 12) {
		return 0, errClock
	}
	switch m[3] {
	case "am":
		hour %= 12
	case "pm":
		hour = hour%12 + 12
	}
	return hour*3600 + minute*60, nil
}

// FormatClock writes a time of day as HH:MM, or HH:MM:SS if it has seconds.
func FormatClock(second int64) string {
	if second%60 != 0 {
		return fmt.Sprintf("%02d:%02d:%02d", second/3600, second/60%60, second%60)
	}
	return fmt.Sprintf("%02d:%02d", second/3600, second/60%60)
}

// Hours is a range as people write it: its first and its last minute, in
// seconds since midnight. If Last is before First, it runs past midnight.
type Hours struct{ First, Last int64 }

// ParseHours reads a range such as "09:00-17:00". An end of 24:00 is 23:59.
func ParseHours(text string) (Hours, error) {
	from, to, _ := strings.Cut(Tidy(text), "-")
	if strings.TrimSpace(to) == "24:00" {
		to = "23:59"
	}
	first, errFirst := ParseClock(from)
	last, errLast := ParseClock(to)
	if errFirst != nil || errLast != nil {
		return Hours{}, errHours
	}
	return Hours{first, last}, nil
}

func (h Hours) String() string { return FormatClock(h.First) + "-" + FormatClock(h.Last) }

// split returns the seconds covered on the day it starts, and on the next.
// The last minute counts whole, and equal ends cover nothing.
func (h Hours) split() (today, tomorrow Ranges) {
	switch {
	case h.First < h.Last:
		return Ranges{{h.First, h.Last + 60}}, nil
	case h.First > h.Last:
		return Ranges{{h.First, Day}}, Ranges{{0, h.Last + 60}}
	}
	return nil, nil
}
