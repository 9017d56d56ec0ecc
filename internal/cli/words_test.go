package cli

import (
	"testing"
	"time"
)

func TestRelative(t *testing.T) {
	now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	for want, at := range map[string]time.Time{
		"now":              now.Add(-999 * time.Millisecond),
		"in 45 s":          now.Add(45 * time.Second),
		"in 3 min":         now.Add(200 * time.Second),
		"5 h ago":          now.Add(-5 * time.Hour),
		"in 2 days":        now.AddDate(0, 0, 2),
		"in 12 months":     now.AddDate(1, 0, 0),
		"in 2 years":       now.AddDate(2, 0, 0),
		"in the year 9027": now.AddDate(7000, 0, 0),
	} {
		if got := relative(at, now); got != want {
			t.Errorf("%s: got %q, want %q", at, got, want)
		}
	}
}
