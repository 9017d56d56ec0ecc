package timing

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/belfry/belfry/windows"
)

// MaxCronBytes limits a cron expression. Every value of every field fits.
const MaxCronBytes = 1000

var macros = map[string]string{
	"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
	"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *",
}

var (
	yearField   = regexp.MustCompile(`^\d{4}([-,/]\d+)*$`)
	spacedComma = regexp.MustCompile(` ?, ?`)
)

// ParseCron compiles a cron expression and returns its clean spelling. The
// error says what is allowed.
func ParseCron(text string) (p Pattern, clean string, err error) {
	if len(text) > MaxCronBytes {
		return p, "", fmt.Errorf("a cron expression is at most %d bytes", MaxCronBytes)
	}
	words := strings.Fields(text)
	if strings.Contains(text, ", ") || strings.Contains(text, " ,") {
		words = strings.Fields(spacedComma.ReplaceAllString(strings.Join(words, " "), ","))
	}
	if len(words) > 0 && words[0][0] == '@' {
		return parseMacro(windows.Tidy(text))
	}
	if err := checkFieldCount(words); err != nil {
		return p, "", err
	}
	fields := [6]*field{secondZero}
	for i, word := range words {
		pos := position(i + 6 - len(words))
		if fields[pos], err = compileField(pos, word); err != nil {
			return p, "", explainField(words, pos, err)
		}
		words[i] = fields[pos].clean
	}
	p = Pattern{
		kind: kindCron, sixFields: len(words) == 6,
		seconds: fields[posSecond].values, minutes: fields[posMinute].values,
		hours: uint32(fields[posHour].values), months: uint16(fields[posMonth].values),
		dates:      combine(fields[posDayOfMonth], fields[posDayOfWeek]),
		unevenStep: fields[posSecond].uneven || fields[posMinute].uneven || fields[posHour].uneven || fields[posDayOfMonth].uneven,
	}
	if p.months&p.dates.possibleMonths == 0 {
		return Pattern{}, "", errors.New("that date never comes: none of its months has such a day")
	}
	return p, strings.Join(words, " "), nil
}

func parseMacro(name string) (Pattern, string, error) {
	switch {
	case macros[name] != "":
		p, _, err := ParseCron(macros[name])
		return p, name, err
	case strings.HasPrefix(name, "@every"):
		return Pattern{}, "", errors.New(`an interval goes in the field "every", as in {"every": "5m"}`)
	case name == "@reboot":
		return Pattern{}, "", errors.New(`to fire when Belfry starts, set "run_on_start"`)
	}
	return Pattern{}, "", errors.New("the macros are @yearly, @annually, @monthly, @weekly, @daily, @midnight and @hourly")
}

const (
	fieldOrder = "5 fields (minute, hour, day of month, month, day of week), or 6 with seconds first"
	noYears    = "there is no year field: write " + fieldOrder + ", and bound the years with start_at and end_at"
)

func checkFieldCount(words []string) error {
	switch n := len(words); {
	case n > 0 && strings.Contains(words[0], "TZ="):
		return errors.New(`the zone goes in the field "timezone"`)
	case n == 7:
		return errors.New("it has 7 fields, and " + noYears)
	case n != 5 && n != 6:
		return fmt.Errorf("write %s, not %d", fieldOrder, n)
	}
	return nil
}

func explainField(words []string, pos position, err error) error {
	switch {
	case len(words) == 5:
		return fmt.Errorf("in the %s field, %w", domains[pos].name, err)
	case yearField.MatchString(words[5]):
		return errors.New(noYears)
	}
	return fmt.Errorf("in the %s field (six fields start with seconds), %w", domains[pos].name, err)
}

// cronDates is the two day fields taken together.
type cronDates struct {
	dayOfMonth, dayOfWeek *field
	// either is set if one of the two fields is enough.
	either         bool
	byShape        shapes
	possibleMonths uint16
}

var datesCache = NewCache[[2]*field, *cronDates]()

// NewCache returns a cache that stays small however many schedules come and go.
func NewCache[K comparable, V any]() *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](4096) // fails only for a size below 1
	return cache
}

func combine(dayOfMonth, dayOfWeek *field) *cronDates {
	key := [2]*field{dayOfMonth, dayOfWeek}
	if dates, ok := datesCache.Get(key); ok {
		return dates
	}
	dates := &cronDates{dayOfMonth: dayOfMonth, dayOfWeek: dayOfWeek, either: !dayOfMonth.starred() && !dayOfWeek.starred()}
	for shape, sample := range sampleMonths {
		days := dayOfMonth.byShape[shape] & dayOfWeek.byShape[shape]
		if dates.either {
			days = dayOfMonth.byShape[shape] | dayOfWeek.byShape[shape]
		}
		if dates.byShape[shape] = days; days != 0 {
			dates.possibleMonths |= monthsOfLength[sample.length]
		}
	}
	datesCache.Add(key, dates)
	return dates
}

var monthsOfLength = map[int]uint16{
	28: 1 << time.February,
	29: 1 << time.February,
	30: 1<<time.April | 1<<time.June | 1<<time.September | 1<<time.November,
	31: 1<<time.January | 1<<time.March | 1<<time.May | 1<<time.July | 1<<time.August | 1<<time.October | 1<<time.December,
}
