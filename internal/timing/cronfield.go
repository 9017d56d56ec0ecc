package timing

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/adhocore/gronx"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/belfry/belfry/windows"
)

// position is a field's place in a six-field cron, as gronx numbers it.
type position int

const (
	posSecond position = iota
	posMinute
	posHour
	posDayOfMonth
	posMonth
	posDayOfWeek
)

// A month's shape is its length and the weekday it starts on. Which days a
// day field matches depends on nothing else.
type shapes [28]uint32

func shapeOf(m month) int { return (m.length-28)*7 + int(windows.Weekday(m.first)) }

// sampleMonths has a real month of each shape.
var sampleMonths = func() (samples [28]month) {
	for d := int64(0); d < 28*366; d += 28 {
		samples[shapeOf(monthOf(d))] = monthOf(d)
	}
	return samples
}()

// field is one compiled cron field.
type field struct {
	clean string
	// values has the plain values. In the day-of-week field Sunday is 0.
	values uint64
	// For day fields: the items with L, W or # in words, and all matching days.
	special []string
	byShape *shapes
	// uneven marks a step over the whole field that does not divide it.
	uneven bool
}

func (f *field) starred() bool { return f.clean[0] == '*' || f.clean[0] == '?' }

var secondZero = &field{values: 1}

type fieldKey struct {
	pos  position
	text string
}

var (
	// One for each position, since a plain string is the quickest key.
	fieldCaches = func() (caches [posDayOfWeek + 1]*lru.Cache[string, *field]) {
		for pos := range caches {
			caches[pos] = NewCache[string, *field]()
		}
		return caches
	}()
	specialCache = NewCache[fieldKey, *shapes]()
)

// compileField checks a field's syntax, then asks gronx which values match.
// gronx is right about each field in UTC, but slow and lax about syntax.
func compileField(pos position, text string) (*field, error) {
	if f, ok := fieldCaches[pos].Get(text); ok {
		return f, nil
	}
	f := &field{}
	if pos == posDayOfMonth || pos == posDayOfWeek {
		f.byShape = new(shapes)
	}
	var clean []string
	for word := range strings.SplitSeq(strings.ToUpper(windows.Tidy(text)), ",") {
		it, err := parseItem(pos, word)
		if err == nil && !slices.Contains(clean, it.clean) {
			clean, err = append(clean, it.clean), f.add(pos, it)
		}
		if err != nil {
			return nil, err
		}
	}
	f.clean = strings.Join(clean, ",")
	if f.byShape != nil {
		f.spreadValues(pos)
	}
	fieldCaches[pos].Add(strings.Clone(text), f)
	return f, nil
}

func (f *field) add(pos position, it item) error {
	if it.words == "" {
		f.uneven = it.uneven
		for value := domains[pos].min; value <= domains[pos].max; value++ {
			due, err := isDue(it.segment, pos, timeWith(pos, value))
			if err != nil {
				return err
			}
			f.values |= due << value
		}
		return nil
	}
	days, err := specialDays(pos, it.segment)
	if err != nil {
		return err
	}
	for shape := range days {
		f.byShape[shape] |= days[shape]
	}
	f.special = append(f.special, it.words)
	return nil
}

// spreadValues adds a day field's plain values to every shape of month.
func (f *field) spreadValues(pos position) {
	for shape, m := range sampleMonths {
		if pos == posDayOfWeek {
			f.byShape[shape] |= weekdaysIn(m, windows.Weekdays(f.values))
		} else {
			f.byShape[shape] |= uint32(f.values>>1) & (1<<m.length - 1)
		}
	}
}

// weekdaysIn returns the days of a month that fall on the given weekdays.
func weekdaysIn(m month, days windows.Weekdays) uint32 {
	const sixWeeks = 1 | 1<<7 | 1<<14 | 1<<21 | 1<<28 | 1<<35
	return uint32(uint64(days) * sixWeeks >> windows.Weekday(m.first) & (1<<m.length - 1))
}

func specialDays(pos position, segment string) (*shapes, error) {
	key := fieldKey{pos, segment}
	if days, ok := specialCache.Get(key); ok {
		return days, nil
	}
	days := new(shapes)
	for shape, m := range sampleMonths {
		// gronx has no LW: it is the weekday nearest this month's last day.
		inMonth := strings.Replace(segment, "LW", strconv.Itoa(m.length)+"W", 1)
		for n := range int64(m.length) {
			due, err := isDue(inMonth, pos, windows.Date(m.first+n))
			if err != nil {
				return nil, err
			}
			days[shape] |= uint32(due) << n
		}
	}
	specialCache.Add(key, days)
	return days, nil
}

// isDue returns 1 if the segment matches the time, else 0.
func isDue(segment string, pos position, at time.Time) (uint64, error) {
	var checker gronx.SegmentChecker
	checker.SetRef(at)
	due, err := checker.CheckDue(segment, int(pos))
	if err != nil {
		return 0, fmt.Errorf("evaluate %s: %w", segment, err)
	}
	if due {
		return 1, nil
	}
	return 0, nil
}

// timeWith returns a time whose field at pos has the value.
func timeWith(pos position, value int) time.Time {
	v := [6]int{posDayOfMonth: 1, posMonth: 1} // 2023 began on a Sunday
	v[pos] = value
	return time.Date(2023, time.Month(v[posMonth]), v[posDayOfMonth]+v[posDayOfWeek], v[posHour], v[posMinute], v[posSecond], 0, time.UTC)
}
