package cli

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

var magnitudes = []humanize.RelTimeMagnitude{
	{D: 90 * time.Second, Format: "%d s", DivBy: time.Second},
	{D: 2 * time.Hour, Format: "%d min", DivBy: time.Minute},
	{D: 2 * humanize.Day, Format: "%d h", DivBy: time.Hour},
	{D: 3 * humanize.Month, Format: "%d days", DivBy: humanize.Day},
	{D: 731 * humanize.Day, Format: "%d months", DivBy: 730 * time.Hour},
	{D: math.MaxInt64, Format: "%d years", DivBy: 8766 * time.Hour},
}

// relative gives "in 3 min" or "2 h ago".
func relative(t, now time.Time) string {
	distance := humanize.CustomRelTime(t, now, "", "", magnitudes)
	switch gap := t.Sub(now); {
	case gap.Abs() < time.Second:
		return "now"
	case gap.Abs() == math.MaxInt64:
		return fmt.Sprintf("in the year %d", t.Year())
	case gap < 0:
		return distance + " ago"
	}
	return "in " + distance
}

// fromNow is relative for a table's cell, with "-" for no time.
func fromNow(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return relative(t, time.Now())
}

// wall gives a time in its own zone. Without the weekday it can be typed back in.
func wall(t time.Time) string { return t.Format("Mon " + time.RFC3339) }

// moment gives a time both ways, or "" for no time.
func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return fmt.Sprintf("%s (%s)", wall(t), fromNow(t))
}

func moments(times []time.Time) []string {
	if len(times) == 0 {
		return []string{"none"}
	}
	lines := make([]string, len(times))
	for i, t := range times {
		lines[i] = moment(t)
	}
	return lines
}

func first(times []time.Time) time.Time {
	if len(times) == 0 {
		return time.Time{}
	}
	return times[0]
}

// counted gives "1 schedule" or "2,000 schedules".
func counted(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

// ifAny is counted, or "" for none.
func ifAny(n int, noun string) string {
	if n == 0 {
		return ""
	}
	return counted(n, noun)
}

// clauses joins the parts that are not empty.
func clauses(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, ", ")
}

// sample lists the first few items.
func sample(items []string) string {
	const most = 3
	if len(items) > most {
		return fmt.Sprintf("%s and %s more", strings.Join(items[:most], ", "), humanize.Comma(int64(len(items)-most)))
	}
	return strings.Join(items, ", ")
}
