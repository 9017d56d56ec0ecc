package spec

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/internal/timing"
	"github.com/belfry/belfry/schemas"
	"github.com/belfry/belfry/windows"
)

const (
	day = 24 * time.Hour
	// maxDuration is 100 years, the stretch that a search for an occurrence covers.
	maxDuration = 36500 * day
	maxMonths   = 1188

	durationForm = `a duration is a positive number of seconds, or a string such as "90s", "15m", "1h30m", "1d" or "1w"`
)

var (
	durationTerm = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+) ?([a-z]+) ?`)
	plainNumber  = regexp.MustCompile(`^\d+(\.\d+)?(e[-+]?\d\d?)?$`)
	capitalM     = regexp.MustCompile(`^\s*\d+\s*M\s*$`)

	unitLengths = map[string]time.Duration{"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day}
	unitNames   = map[string]string{
		"ms": "ms", "millisecond": "ms", "s": "s", "sec": "s", "second": "s", "m": "m", "min": "m", "minute": "m",
		"h": "h", "hr": "h", "hour": "h", "d": "d", "day": "d", "w": "w", "wk": "w", "week": "w", "mo": "mo", "month": "mo",
	}
)

// interval is a length of elapsed time or a number of calendar months.
type interval struct {
	length time.Duration
	months int64
}

type spelledInterval struct {
	interval
	clean schemas.Duration
}

var intervalCache = timing.NewCache[schemas.Duration, spelledInterval]()

// ParseDuration reads a positive length of elapsed time.
func ParseDuration(field string, d schemas.Duration) (time.Duration, error) {
	v, err := parseElapsed(field, d)
	return v.length, err
}

// CleanInterval returns the clean spelling of text, if it is a value for every.
func CleanInterval(text string) (schemas.Duration, bool) {
	v, problem := readInterval(text)
	return v.clean, problem == ""
}

func parseElapsed(field string, d schemas.Duration) (spelledInterval, error) {
	v, err := parseInterval(field, d)
	if v.months != 0 {
		return spelledInterval{}, schemas.Invalid(field, string(d), `months vary in length; write days, such as "30d"`)
	}
	return v, err
}

func parseInterval(field string, d schemas.Duration) (spelledInterval, error) {
	if v, ok := intervalCache.Get(d); ok {
		return v, nil
	}
	v, problem := readInterval(string(d))
	if problem != "" {
		return spelledInterval{}, schemas.Invalid(field, string(d), problem)
	}
	intervalCache.Add(d, v)
	return v, nil
}

func readInterval(text string) (v spelledInterval, problem string) {
	if len(text) > 64 {
		return v, durationForm
	}
	if capitalM.MatchString(text) {
		return v, `"M" could be minutes or months: write "m" or "mo"`
	}
	rest := windows.Tidy(text)
	if plainNumber.MatchString(rest) {
		seconds, _ := strconv.ParseFloat(rest, 64)
		rest = strconv.FormatFloat(seconds, 'f', -1, 64) + "s"
	}
	total := new(big.Rat)
	for rest != "" {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil {
			return v, durationForm
		}
		rest = rest[len(term[0]):]
		unit := unitNames[term[2]]
		if unit == "" {
			unit = unitNames[strings.TrimSuffix(term[2], "s")]
		}
		if unit == "mo" {
			return readMonths(term[1], v.clean == "" && rest == "")
		}
		if unit == "" {
			return v, durationForm
		}
		amount, _ := new(big.Rat).SetString(term[1])
		total.Add(total, amount.Mul(amount, big.NewRat(int64(unitLengths[unit]), 1)))
		v.clean += schemas.Duration(term[1] + unit)
	}
	switch {
	case total.Cmp(big.NewRat(int64(maxDuration), 1)) > 0:
		return v, "a duration is at most 36500d"
	case total.Sign() == 0:
		return v, durationForm
	case !total.IsInt() || total.Num().Int64()%int64(time.Millisecond) != 0:
		return v, "a duration is a whole number of milliseconds"
	}
	v.length = time.Duration(total.Num().Int64())
	return v, ""
}

func readMonths(amount string, alone bool) (v spelledInterval, problem string) {
	n, err := strconv.ParseInt(amount, 10, 64)
	if err != nil || n < 1 || n > maxMonths || !alone {
		return v, `months stand alone, as a whole number from "1mo" to "` + strconv.Itoa(maxMonths) + `mo"`
	}
	return spelledInterval{interval{months: n}, schemas.Duration(strconv.FormatInt(n, 10) + "mo")}, ""
}

// spell writes whole seconds in the largest unit that divides them.
func spell(d time.Duration) schemas.Duration {
	unit := "s"
	for _, larger := range []string{"m", "h", "d"} {
		if d%unitLengths[larger] == 0 {
			unit = larger
		}
	}
	return schemas.Duration(strconv.FormatInt(int64(d/unitLengths[unit]), 10) + unit)
}
