package phrase

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

var env = spec.Env{Now: time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)}

var understood = map[string]string{
	"30 7 * * mon-fri":                 "At 07:30, Monday to Friday, UTC",
	" @Daily":                          "At 00:00, every day, UTC",
	"every weekday at 07:30":           "At 07:30, Monday to Friday, UTC",
	"Every  Monday at 9:00.":           "At 09:00, on Monday, UTC",
	"every 30 minutes":                 "Every 30 minutes, UTC",
	"every second":                     "Every second, UTC",
	"every 1 hour 30 minutes":          "Every 1 hour 30 minutes, UTC",
	"every 90s":                        "Every 1 minute 30 seconds, UTC",
	"every other hour":                 "Every 2 hours, UTC",
	"every 3 months":                   "Every 3 months on the 4th at 00:00, starting 2027-04-04, UTC",
	"hourly":                           "Every hour, UTC",
	"daily at noon":                    "At 12:00, every day, UTC",
	"at 12 a.m. and 5:30 PM every day": "At 00:00 and 17:30, every day, UTC",
	"9am on Tuesdays, Thursdays, and Saturdays":     "At 09:00, on Tuesday, Thursday and Saturday, UTC",
	"mon–wed at 8am in europe/berlin":               "At 08:00, Monday to Wednesday, Europe/Berlin",
	"at 8am, America/Port-au-Prince":                "At 08:00, every day, America/Port-au-Prince",
	"weekends at midnight UTC":                      "At 00:00, on Saturday and Sunday, UTC",
	"every week on friday at 17:00":                 "At 17:00, on Friday, UTC",
	"on the last day of each month at 18:00":        "At 18:00, on the last day of each month, UTC",
	"on the 15th and the last day of every month":   "At 00:00, on the 15th and the last day of each month, UTC",
	"monthly on the 1st at 06:00":                   "At 06:00, on the 1st of each month, UTC",
	"on the last day of the quarter":                "At 00:00, on the last day of each quarter, UTC",
	"on the first and third Monday of each month":   "At 00:00, on the first Monday and the third Monday of the month, UTC",
	"every second Tuesday of the month at 10:00":    "At 10:00, on the second Tuesday of the month, UTC",
	"on the last weekday of each month at 9am, 5pm": "At 09:00 and 17:00, on the last weekday of the month, UTC",
	"every year on March 1st at 08:15":              "At 08:15, on the 1st of the month, only in March, UTC",
	"every 25 December":                             "At 00:00, on the 25th of the month, only in December, UTC",
	"every 15 minutes from 9am-5pm on weekdays":     "Every 15 minutes, UTC; only within Monday to Friday 09:00-17:00",
	"every 2 hours between 09:00 and 17:00":         "Every 2 hours from 09:00 to 17:00, every day, UTC",
}

var refused = map[string]string{
	"":                                          "ends too soon",
	"every":                                     "ends too soon",
	"every weekday at 07:30 sharp":              `"sharp"`,
	"every weekday except friday":               `"except"`,
	"every business day":                        `"business"`,
	"every day at 9":                            `"9" is not understood as a time`,
	"every day at 25:00":                        `"25:00"`,
	"every day at 9am CST":                      `"cst"`,
	"every day at 9am in CST":                   "America/Chicago",
	"every other Monday":                        "start_at",
	"every second Tuesday":                      "of the month",
	"every 2 days at 09:00":                     "start_at",
	"every 2 weeks on monday":                   "start_at",
	"every 0 minutes":                           "positive",
	"every 5":                                   "unit",
	"every month":                               "which day",
	"on the 15th":                               "of each month",
	"every month on Monday":                     "do not go with",
	"monday at 09:00 and friday at 17:00":       "twice",
	"at 9am on monday and at 5pm":               "twice",
	"on the 1st day and last Friday of January": "mixes",
	"on the first Monday of each quarter":       "of each month",
	"on 1 May at 09:15 and 17:45":               "share their minutes",
	"from 09:00 to 17:00":                       "needs an interval",
	"every 5 minutes every 10 minutes":          "two intervals",
	"0 9 * *":                                   "5 fields",
	strings.Repeat("daily ", 200):               "too long",
}

func TestUnderstood(t *testing.T) {
	for text, want := range understood {
		s, err := Parse(text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		if got, err := spec.Preview(schemas.PreviewRequest{Schedule: s}, env); err != nil || got.Summary != want {
			t.Errorf("%q: got %q, %v; want %q", text, got.Summary, err, want)
		}
	}
}

func TestRefused(t *testing.T) {
	for text, want := range refused {
		_, err := Parse(text)
		if !errors.Is(err, schemas.CodeInvalid) {
			t.Errorf("%q: got %v; want it refused", text, err)
		} else if _, cause, _ := strings.Cut(err.Error(), "is not valid"); !strings.Contains(cause, want) {
			t.Errorf("%q: got %v; want a message with %s", text, err, want)
		}
	}
}

func TestAStrangeWordIsRefusedWhereverItStands(t *testing.T) {
	for text := range understood {
		words := strings.Fields(text)
		for i := range len(words) + 1 {
			spoiled := strings.Join(words[:i], " ") + " perhaps " + strings.Join(words[i:], " ")
			if s, err := Parse(spoiled); err == nil {
				t.Errorf("%q was read as %+v", spoiled, s.Timing)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, texts := range []map[string]string{understood, refused} {
		for text := range texts {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text)
		if err == nil {
			_, err = spec.Preview(schemas.PreviewRequest{Schedule: s}, env)
		}
		if err != nil && !errors.Is(err, schemas.CodeInvalid) {
			t.Fatalf("%q: %v is not a refusal", text, err)
		}
	})
}
