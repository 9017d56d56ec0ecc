package windows

import (
	"errors"
	"regexp"
	"sort"
	"strings"
	"time"

	"github.com/belfry/belfry/schemas"
)

// MaxClosures limits the entries of a calendar.
const MaxClosures = 5000

var (
	closurePattern = regexp.MustCompile(`^((?:\d{4}-)?\d\d?-\d\d?)(?: ?/ ?((?:\d{4}-)?\d\d?-\d\d?)|[ t](.+))?$`)

	errClosure = errors.New(`a closure is a date "2027-12-24", a month and day "12-31", a span "2027-08-02/2027-08-13" or part of a day "2027-11-26 12:00-18:00"`)
)

// Calendar is a compiled list of closures.
type Calendar struct {
	spans Ranges           // whole days, counted in days rather than seconds
	parts map[int64]Ranges // by day

	// What comes every year is keyed by its day in leapYear.
	yearly   map[int64]Ranges
	mornings map[int64]Ranges // what runs over into the next day
}

// leapYear stands for every year, since it has every date.
const leapYear = 2000

// ParseCalendar compiles closures and returns their clean spelling.
func ParseCalendar(closed []string) (*Calendar, []string, error) {
	if len(closed) > MaxClosures {
		return nil, nil, schemas.CodeTooLarge.Errorf("closed", "closed: %d entries are too many: at most %d", len(closed), MaxClosures)
	}
	c := &Calendar{parts: map[int64]Ranges{}, yearly: map[int64]Ranges{}, mornings: map[int64]Ranges{}}
	clean := make([]string, len(closed))
	for i, text := range closed {
		var err error
		if clean[i], err = c.add(text); err != nil {
			return nil, nil, schemas.Invalid("closed", text, err.Error())
		}
	}
	c.spans = Ranges{}.Union(c.spans)
	for _, byDay := range []map[int64]Ranges{c.parts, c.yearly, c.mornings} {
		for day, ranges := range byDay {
			byDay[day] = Ranges{}.Union(ranges)
		}
	}
	return c, clean, nil
}

// date is a day of one year, or of every year.
type date struct {
	day    int64
	yearly bool
}

func parseDate(text string) (date, error) {
	yearly := strings.Count(text, "-") == 1
	if yearly {
		text = "2000-" + text
	}
	t, err := time.Parse("2006-1-2", text)
	if err != nil {
		return date{}, errors.New("there is no such date; the month comes before the day")
	}
	return date{DayOf(t), yearly}, nil
}

func (d date) String() string {
	if d.yearly {
		return Date(d.day).Format("01-02")
	}
	return Date(d.day).Format(time.DateOnly)
}

func (c *Calendar) add(text string) (clean string, err error) {
	m := closurePattern.FindStringSubmatch(Tidy(text))
	if m == nil {
		return "", errClosure
	}
	first, err := parseDate(m[1])
	if err != nil {
		return "", err
	}
	if m[3] != "" {
		return c.addPart(first, m[3])
	}
	if m[2] == "" {
		return first.String(), c.addSpan(first, first)
	}
	last, err := parseDate(m[2])
	if err != nil {
		return "", err
	}
	return first.String() + "/" + last.String(), c.addSpan(first, last)
}

func (c *Calendar) addSpan(first, last date) error {
	switch {
	case first.yearly != last.yearly:
		return errors.New("give the year at both ends of a span, or at neither")
	case first.yearly:
		end := inLeapYear(time.December, 31)
		for day := first.day; day != last.day; {
			c.yearly[day] = AllDay
			if day++; day > end {
				day -= 366
			}
		}
		c.yearly[last.day] = AllDay
	case last.day < first.day:
		return errors.New("the span ends before it starts")
	default:
		c.spans = append(c.spans, Range{first.day, last.day + 1})
	}
	return nil
}

func (c *Calendar) addPart(d date, text string) (clean string, err error) {
	hours, err := ParseHours(text)
	if err != nil {
		return "", err
	}
	if hours.First == hours.Last {
		return "", errors.New("the range is empty; to close the whole day give the date alone")
	}
	today, tomorrow := hours.split()
	if d.yearly {
		c.yearly[d.day] = append(c.yearly[d.day], today...)
		c.mornings[d.day] = append(c.mornings[d.day], tomorrow...)
	} else {
		c.parts[d.day] = append(c.parts[d.day], today...)
		c.parts[d.day+1] = append(c.parts[d.day+1], tomorrow...)
	}
	return d.String() + " " + hours.String(), nil
}

func inLeapYear(month time.Month, day int) int64 {
	return time.Date(leapYear, month, day, 0, 0, 0, 0, time.UTC).Unix() / Day
}

// on returns the closed seconds of a day.
func (c *Calendar) on(day int64) Ranges {
	i := sort.Search(len(c.spans), func(i int) bool { return c.spans[i].To > day })
	if i < len(c.spans) && c.spans[i].From <= day {
		return AllDay
	}
	return either(c.parts[day], either(everyYear(c.yearly, day), everyYear(c.mornings, day-1)))
}

func everyYear(byDay map[int64]Ranges, day int64) Ranges {
	if len(byDay) == 0 {
		return nil
	}
	_, month, dayOfMonth := Date(day).Date()
	return byDay[inLeapYear(month, dayOfMonth)]
}

// either is Union for two sets that are in order, and seldom allocates.
func either(a, b Ranges) Ranges {
	if len(a) == 0 || b.Whole() {
		return b
	}
	return a.Union(b)
}
