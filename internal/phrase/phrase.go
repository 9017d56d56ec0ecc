// Package phrase reads what a person types on a command line for a timing: a
// cron expression, or English such as "every weekday at 07:30". A phrase is
// read whole or refused.
package phrase

import (
	"regexp"
	"strings"

	"github.com/belfry/belfry/internal/timing"
	"github.com/belfry/belfry/schemas"
	"github.com/belfry/belfry/windows"
)

const examples = `write a cron expression, or a phrase such as "every weekday at 07:30", "every 30 minutes" or "on the last day of each month at 18:00"`

var (
	cronStart = regexp.MustCompile(`^\s*(@|\w*TZ=|[\d*?][\d*,/-]*(\s+[\d*?,]|\s*$))`)
	meridiem  = regexp.MustCompile(`(\d) ?([ap])\.?m\b\.?`)
	dayRange  = regexp.MustCompile(`(^| )([a-z]+|\d[\d:]*[ap]m|\d+:\d\d) ?- ?([a-z]+|\d[\d:]*(?:[ap]m)?)\b`)
	spacing   = strings.NewReplacer(",", " and ", "&", " and ")
)

// Parse returns the schedule that text describes. It still has to be checked
// like any other.
func Parse(text string) (schemas.Schedule, error) {
	if cronStart.MatchString(text) {
		_, clean, err := timing.ParseCron(text)
		if err != nil {
			return schemas.Schedule{}, schemas.Invalid("cron", text, err.Error())
		}
		return schemas.Schedule{Timing: schemas.Timing{Cron: clean}}, nil
	}
	if len(text) > timing.MaxCronBytes {
		return schemas.Schedule{}, schemas.Invalid("phrase", text, "it is too long; "+examples)
	}
	r := &reader{words: split(text)}
	t, err := r.read()
	if err != nil {
		return schemas.Schedule{}, schemas.Invalid("phrase", text, err.Error())
	}
	return schemas.Schedule{Timing: t}, nil
}

// split returns the words in lower case, with "and" for a comma and "to" for
// the hyphen of a range.
func split(text string) []string {
	text = strings.TrimSuffix(meridiem.ReplaceAllString(windows.Tidy(text), "${1}${2}m"), ".")
	return strings.Fields(dayRange.ReplaceAllString(spacing.Replace(text), "$1$2 to $3"))
}
