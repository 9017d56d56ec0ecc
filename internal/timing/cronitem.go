package timing

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/belfry/belfry/schemas"
	"github.com/belfry/belfry/windows"
)

// domains describes the values of each cron field.
var domains = [...]struct {
	name     string
	min, max int
	allowed  string
}{
	posSecond:     {"second", 0, 59, "0 to 59"},
	posMinute:     {"minute", 0, 59, "0 to 59"},
	posHour:       {"hour", 0, 23, "0 to 23"},
	posDayOfMonth: {"day-of-month", 1, 31, "1 to 31, or a form such as L, LW or 15W"},
	posMonth:      {"month", 1, 12, "1 to 12 or JAN to DEC"},
	posDayOfWeek:  {"day-of-week", 0, 6, "0 to 7 or SUN to SAT, or a form such as 5L or 1#2"},
}

// item is one member of a field's list, checked.
type item struct {
	clean   string // as stored
	segment string // in numbers, for gronx
	words   string // in English, if it has L, W or #
	uneven  bool
}

// parseItem reads one item, which is in upper case.
func parseItem(pos position, text string) (item, error) {
	isDay := pos == posDayOfMonth || pos == posDayOfWeek
	switch {
	case text == "*" || text == "?" && isDay:
		return item{clean: text, segment: "*"}, nil
	case strings.ContainsAny(text, "-/"):
		return parseRange(pos, text)
	case pos == posDayOfMonth && text == "L":
		return item{clean: text, segment: text, words: "the last day"}, nil
	case pos == posDayOfMonth && text == "LW":
		return item{clean: text, segment: text, words: "the last weekday"}, nil
	case pos == posDayOfMonth && len(text) > 1 && strings.HasSuffix(text, "W"):
		n, clean, err := parseValue(pos, text[:len(text)-1])
		return item{clean: clean + "W", segment: clean + "W", words: "the weekday nearest the " + humanize.Ordinal(n)}, err
	case pos == posDayOfWeek && len(text) > 1 && strings.HasSuffix(text, "L"):
		n, clean, err := parseValue(pos, text[:len(text)-1])
		return item{clean: clean + "L", segment: fmt.Sprint(n%7, "L"), words: "the last " + time.Weekday(n%7).String()}, err
	case pos == posDayOfWeek && strings.Contains(text, "#"):
		return parseNth(text)
	}
	n, clean, err := parseValue(pos, text)
	return item{clean: clean, segment: strconv.Itoa(n)}, err
}

// Ordinals names the weeks of a month.
var Ordinals = [...]string{1: "first", "second", "third", "fourth", "fifth"}

func parseNth(text string) (item, error) {
	weekday, week, _ := strings.Cut(text, "#")
	n, clean, err := parseValue(posDayOfWeek, weekday)
	if err != nil {
		return item{}, err
	}
	nth, ok := number(week)
	if !ok || nth < 1 || nth > 5 {
		return item{}, fmt.Errorf("%s needs a week from 1 to 5 after the #", schemas.Quote(text))
	}
	return item{
		clean: fmt.Sprint(clean, "#", nth), segment: fmt.Sprint(n%7, "#", nth),
		words: "the " + Ordinals[nth] + " " + time.Weekday(n%7).String(),
	}, nil
}

// number reads digits and nothing else.
func number(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 31)
	return int(n), err == nil
}

func parseValue(pos position, text string) (n int, clean string, err error) {
	d := domains[pos]
	if n, ok := number(text); ok && (n >= d.min && n <= d.max || pos == posDayOfWeek && n == 7) {
		return n, strconv.Itoa(n), nil
	}
	if m, ok := windows.ParseMonth(text); ok && pos == posMonth {
		return int(m), strings.ToUpper(m.String()[:3]), nil
	}
	if w, ok := windows.ParseWeekday(text); ok && pos == posDayOfWeek {
		return int(w), strings.ToUpper(w.String()[:3]), nil
	}
	if text == "" {
		return 0, "", errors.New("a value is missing: write " + d.allowed)
	}
	return 0, "", fmt.Errorf("%s is not allowed: write %s", schemas.Quote(text), d.allowed)
}

// parseRange reads a-b, a-b/step, a/step and */step.
func parseRange(pos position, text string) (item, error) {
	d := domains[pos]
	ends, stepText, stepped := strings.Cut(text, "/")
	size, step, suffix := d.max-d.min+1, 1, ""
	if stepped {
		var ok bool
		if step, ok = number(stepText); !ok || step < 1 || step > size {
			return item{}, fmt.Errorf(`the step in %s must be from 1 to %d; for a longer interval use "every"`, schemas.Quote(text), size)
		}
		suffix = "/" + strconv.Itoa(step)
	}
	from, to, clean, err := parseEnds(pos, ends, stepped)
	if err != nil {
		return item{}, err
	}
	if from > to {
		var list []string
		for n := from; n <= to+size; n += step {
			list = append(list, strconv.Itoa((n-d.min)%size+d.min))
		}
		if !stepped {
			list = []string{joinEnds(from, d.max), joinEnds(d.min, to)}
		}
		return item{}, fmt.Errorf("the range %s is reversed: write %s", text, strings.Join(list, ","))
	}
	return item{
		clean: clean + suffix, segment: fmt.Sprintf("%d-%d/%d", from, to, step),
		uneven: size%step != 0 && !strings.Contains(clean, "-"),
	}, nil
}

func joinEnds(from, to int) string {
	if from == to {
		return strconv.Itoa(from)
	}
	return fmt.Sprint(from, "-", to)
}

func parseEnds(pos position, text string, stepped bool) (from, to int, clean string, err error) {
	d := domains[pos]
	if text == "*" && stepped {
		return d.min, d.max, text, nil
	}
	first, last, closed := strings.Cut(text, "-")
	if from, clean, err = parseValue(pos, first); err != nil {
		return 0, 0, "", err
	}
	to = d.max
	if closed {
		if to, last, err = parseValue(pos, last); err != nil {
			return 0, 0, "", err
		}
		clean += "-" + last
	}
	// Sunday is 0 or 7, whichever makes the range run forward.
	switch {
	case pos != posDayOfWeek:
	case from == 7 && to != 7:
		from = 0
	case to == 0 && from > 0:
		to = 7
	}
	return from, to, clean, nil
}
