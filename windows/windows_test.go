package windows

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func dayOf(t *testing.T, date string) int64 {
	t.Helper()
	parsed, err := time.Parse(time.DateOnly, date)
	if err != nil {
		t.Fatal(err)
	}
	return DayOf(parsed)
}

func TestRangesAgainstMembership(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func() (rs Ranges) {
		for range rng.IntN(5) {
			from := rng.Int64N(24)
			rs = rs.Union(Ranges{{from * 3600, (from + 1 + rng.Int64N(24-from)) * 3600}})
		}
		return rs
	}
	for range 2000 {
		a, b := random(), random()
		for second := int64(0); second < Day; second += 1800 {
			inA, inB := a.Contains(second), b.Contains(second)
			if a.Union(b).Contains(second) != (inA || inB) || a.Intersect(b).Contains(second) != (inA && inB) || a.Without(b).Contains(second) != (inA && !inB) {
				t.Fatalf("%v and %v at %d", a, b, second)
			}
		}
	}
}

func TestPublicHolidays(t *testing.T) {
	for _, c := range []struct{ region, date, name string }{
		{"US", "2027-12-31", "New Year's Day (observed)"},
		{"US", "2027-11-26", ""},
		{"gb", "2027-12-28", "Boxing Day (observed)"},
		{"DE-BY", "2027-05-27", "Fronleichnam"},
		{"DE", "2027-05-27", ""},
		{"NZ", "2027-06-25", "Matariki"},
		{"JP", "2028-03-20", "Vernal Equinox Day"},
	} {
		region, err := FindRegion(c.region)
		if err != nil {
			t.Fatal(err)
		}
		got := (&Closures{Regions: []*Region{region}}).Reason(dayOf(t, c.date), 0)
		if !strings.HasSuffix(got, c.name) || (got == "") != (c.name == "") {
			t.Errorf("%s on %s: got %q, want %q", c.region, c.date, got, c.name)
		}
	}
}

func TestEveryRegionHasHolidaysInEveryYear(t *testing.T) {
	var wg sync.WaitGroup
	for _, region := range regions {
		for _, date := range []string{"1970-01-01", "2027-01-01", "2053-01-01", "2200-01-01", "9998-01-01"} {
			first := dayOf(t, date)
			wg.Go(func() {
				for day := first; !(&Closures{Regions: []*Region{region}}).On(day).Whole(); day++ {
					if day > first+365 {
						t.Errorf("%s has no holiday in the year from %s", region.Code, date)
						return
					}
				}
			})
		}
	}
	wg.Wait()
}

func TestTheManualListsEveryRegion(t *testing.T) {
	page, err := os.ReadFile("../docs/holidays.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, code := range RegionCodes() {
		if !strings.Contains(string(page), "`"+code+"`") {
			t.Errorf("%s is not listed", code)
		}
	}
}

func TestCalendar(t *testing.T) {
	c, clean, err := ParseCalendar([]string{" 2027-3-5 ", "12-30 / 1-2", "02-29", "2027-08-02/2027-08-13", "2027-11-26T9:00 - 5pm", "02-28 22:00-06:00"})
	want := []string{"2027-03-05", "12-30/01-02", "02-29", "2027-08-02/2027-08-13", "2027-11-26 09:00-17:00", "02-28 22:00-06:00"}
	if err != nil || !slices.Equal(clean, want) {
		t.Fatalf("got %q, %v", clean, err)
	}
	for date, want := range map[string]Ranges{
		"2027-03-05": AllDay, "2028-03-05": nil,
		"2031-12-29": nil, "2031-12-31": AllDay, "2032-01-02": AllDay, "2032-01-03": nil,
		"2027-08-13": AllDay, "2027-08-14": nil,
		"2027-11-26": {{9 * 3600, 17*3600 + 60}},
		"2027-02-28": {{22 * 3600, Day}}, "2027-03-01": {{0, 6*3600 + 60}}, "2028-02-29": AllDay, "2028-03-01": nil,
	} {
		if got := c.on(dayOf(t, date)); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", date, got, want)
		}
	}
}

func TestBadClosures(t *testing.T) {
	for text, want := range map[string]string{
		"2027-02-29":             "no such date",
		"31-12":                  "month comes before the day",
		"03/04/2027":             "2027-12-24",
		"2027-08-13/2027-08-02":  "ends before",
		"2027-12-24/12-31":       "both ends",
		"2027-11-26 12:00":       "two times",
		"2027-11-26 12:00-12:00": "date alone",
	} {
		if _, _, err := ParseCalendar([]string{text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if _, _, err := ParseCalendar(slices.Repeat([]string{"12-31"}, MaxClosures+1)); err == nil || !strings.Contains(err.Error(), "at most 5000") {
		t.Errorf("too many closures: %v", err)
	}
}
