package timing

import (
	"testing"
	"time"
)

func TestSpansAgreeWithPackageTime(t *testing.T) {
	index, err := zoneIndex()
	if err != nil {
		t.Fatal(err)
	}
	for key, entry := range index {
		if key != entry.name {
			continue
		}
		zone, err := entry.load()
		if err != nil {
			t.Fatal(err)
		}
		for _, year := range []int{1970, 2011, 2027, 2037, 2040, 2099, 2499, 2500, 2899, 2900, 9998} {
			for at, n := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).Unix(), 0; n < 12; n++ {
				s := zone.spanAt(at)
				if s.start > at || s.end <= at || s.offset != offsetAt(zone.loc, at) || max(s.offset, -s.offset) >= maxOffset ||
					s.end < latest && (s.offset != offsetAt(zone.loc, s.end-1) || s.offset+zone.spanAt(s.end).jump != offsetAt(zone.loc, s.end)) {
					t.Fatalf("%s at %d: %+v", key, at, s)
				}
				at += 33 * day
			}
		}
	}
}

func TestDenseSpansAreCounted(t *testing.T) {
	pattern, _, err := ParseCron("* * * * * *")
	if err != nil {
		t.Fatal(err)
	}
	zone, err := LoadZone("europe/madrid")
	if err != nil {
		t.Fatal(err)
	}
	from := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	// The second pass of one hour does not fire.
	if got := (&Rule{Pattern: pattern, Zone: zone}).From(0).Count(from, from+365*day); got != 365*day-3600 {
		t.Errorf("got %d", got)
	}
}

func TestExtremeArguments(t *testing.T) {
	var zero Timing
	if _, ok := zero.Next(NoStart); ok || zero.Count(NoStart, NoEnd) != 0 || zero.Last(NoStart, NoEnd, 1) != nil || zero.Location() != time.UTC {
		t.Error("the zero Timing has occurrences")
	}
	hourly := (&Rule{Pattern: Every(3600, false), Zone: UTC}).From(0).Between(0, day)
	if _, ok := hourly.Next(NoEnd); ok || hourly.Count(NoStart, NoEnd) != 25 || hourly.Count(NoEnd, NoStart) != 0 || len(hourly.Last(NoStart, NoEnd, 99)) != 25 {
		t.Error("a day of hours is not 25 occurrences")
	}
}
