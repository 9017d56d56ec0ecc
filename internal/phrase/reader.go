package phrase

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/internal/timing"
	"github.com/belfry/belfry/schemas"
	"github.com/belfry/belfry/windows"
)

// reader consumes words clause by clause. Clauses come in any order.
type reader struct {
	words []string
	meaning
}

var (
	ordinalNumber = regexp.MustCompile(`^([1-9]\d{0,2})(st|nd|rd|th)$`)

	periodAdverbs = map[string]string{"daily": "day", "weekly": "week", "monthly": "month", "quarterly": "quarter", "yearly": "year", "annually": "year"}
	periodNouns   = []string{"day", "week", "month", "quarter", "year"}
	namedTimes    = map[string]string{"noon": "12:00", "midday": "12:00", "midnight": "00:00"}
)

func (r *reader) peek(n int) string {
	if n < len(r.words) {
		return r.words[n]
	}
	return ""
}

func (r *reader) take() string {
	word := r.peek(0)
	r.words = r.words[min(1, len(r.words)):]
	return word
}

// accept consumes the next word if it is one of these.
func (r *reader) accept(words ...string) bool {
	if !slices.Contains(words, r.peek(0)) {
		return false
	}
	r.take()
	return true
}

func (r *reader) unknown() error {
	if len(r.words) == 0 {
		return errors.New("it ends too soon; " + examples)
	}
	return fmt.Errorf("the word %s is not understood here; %s", schemas.Quote(r.words[0]), examples)
}

func (r *reader) read() (schemas.Timing, error) {
	for {
		r.accept("and")
		if err := r.clause(); err != nil {
			return schemas.Timing{}, err
		}
		if len(r.words) == 0 {
			return r.timing()
		}
	}
}

func (r *reader) clause() error {
	switch word := r.peek(0); {
	case r.accept("every", "each"):
		return r.every()
	case r.accept("hourly"):
		return setOnce(&r.interval, "1h", "intervals")
	case periodAdverbs[word] != "":
		return r.setPeriod(periodAdverbs[r.take()])
	case r.accept("at"), isClock(word):
		return r.clockList()
	case (word == "from" || word == "between") && isClock(r.peek(1)):
		return r.hourRange()
	case word == "utc", strings.Contains(word, "/"):
		return r.zone()
	case r.accept("in"):
		return r.zone()
	}
	r.accept("on", "from")
	return r.days()
}

func setOnce[T comparable](slot *T, value T, what string) error {
	var zero T
	if *slot != zero {
		return fmt.Errorf("it has two %s; make two schedules", what)
	}
	*slot = value
	return nil
}

func (r *reader) setPeriod(period string) error {
	if r.period == period {
		return nil
	}
	return setOnce(&r.period, period, "periods")
}

func (r *reader) zone() error {
	if len(r.words) == 0 {
		return r.unknown()
	}
	word := r.take()
	zone, err := timing.LoadZone(word)
	if err != nil {
		return fmt.Errorf("%s is not a time zone: %w", schemas.Quote(word), err)
	}
	return setOnce(&r.timezone, zone.Location().String(), "time zones")
}

// every reads what follows "every": a period, an interval or days.
func (r *reader) every() error {
	if slices.Contains(periodNouns, r.peek(0)) {
		return r.setPeriod(r.take())
	}
	if _, isDay := weekdayOf(r.peek(1)); isDay && (r.peek(0) == "other" || ordinalOf(r.peek(0)) > 1) && r.peek(2) != "of" {
		return errors.New(`that could mean every few weeks, which needs a first day: use {"every": "2w", "start_at": "2027-01-04 09:00"}; or add "of the month"`)
	}
	if r.peek(0) == "other" {
		r.words[0] = "2"
	}
	if _, isDay := weekdayOf(r.peek(1)); r.peek(0) == "second" && !isDay || r.peek(0) == "minute" || r.peek(0) == "hour" {
		r.words = slices.Insert(r.words, 0, "1")
	}
	// The longest run of words that is a duration: "90s", "1 hour 30 minutes".
	for n := min(len(r.words), 6); n > 0; n-- {
		text := strings.Join(r.words[:n], " ")
		if clean, ok := spec.CleanInterval(text); ok && strings.ContainsAny(text, "smhdw") {
			r.words = r.words[n:]
			return setOnce(&r.interval, clean, "intervals")
		}
	}
	if _, err := strconv.Atoi(r.peek(0)); err == nil {
		if _, isMonth := windows.ParseMonth(r.peek(1)); !isMonth {
			return fmt.Errorf(`%s is not an interval: write a positive number and a unit from seconds to months, as in "every 30 minutes"`, schemas.Quote(strings.TrimSpace(r.peek(0)+" "+r.peek(1))))
		}
	}
	return r.days()
}

func clockOf(word string) (int64, error) {
	if named, ok := namedTimes[word]; ok {
		word = named
	}
	second, err := windows.ParseClock(word)
	if err != nil {
		return 0, fmt.Errorf("%s is not understood as a time: %w", schemas.Quote(word), err)
	}
	return second, nil
}

func isClock(word string) bool {
	_, err := clockOf(word)
	return err == nil || strings.Contains(word, ":")
}

func (r *reader) clockList() error {
	if r.times != nil {
		return errors.New(`it gives times twice; list them together, as in "at 09:00 and 17:00", or make two schedules`)
	}
	for more := true; more; {
		second, err := clockOf(r.take())
		if err != nil {
			return err
		}
		r.times = append(r.times, second)
		more = r.continues(func(n int) bool { return isClock(r.peek(n)) }, "at")
	}
	return nil
}

// continues consumes "and", and any fillers, if another member of a list follows.
func (r *reader) continues(member func(n int) bool, fillers ...string) bool {
	n := 0
	for r.peek(n) == "and" || n > 0 && slices.Contains(fillers, r.peek(n)) {
		n++
	}
	if n == 0 || !member(n) {
		return false
	}
	r.words = r.words[n:]
	return true
}

func (r *reader) hourRange() error {
	r.take()
	first, err := clockOf(r.take())
	if err != nil {
		return err
	}
	if !r.accept("to", "and", "until", "through") {
		return r.unknown()
	}
	last, err := clockOf(r.take())
	if err != nil {
		return err
	}
	if first == last {
		return errors.New("the range of hours is empty")
	}
	return setOnce(&r.hours, windows.Hours{First: first, Last: last}, "ranges of hours")
}

func weekdayOf(word string) (time.Weekday, bool) {
	return windows.ParseWeekday(strings.TrimSuffix(word, "s"))
}

// ordinalOf reads "15th" or "second". It returns 0 for any other word.
func ordinalOf(word string) int {
	if m := ordinalNumber.FindStringSubmatch(word); m != nil {
		n, _ := strconv.Atoi(m[1])
		return n
	}
	return max(slices.Index(timing.Ordinals[:], word), 0)
}
