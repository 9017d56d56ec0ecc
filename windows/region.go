package windows

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rickar/cal/v2"

	"github.com/belfry/belfry/internal/prose"
)

// Region is the public holidays of a country or a part of one.
type Region struct {
	// Code is the ISO 3166 code, such as "US" or "DE-BY".
	Code     string
	holidays []*cal.Holiday
	years    sync.Map // year to *yearSet, filled on demand
}

// yearSet has a bit for each day of a year.
type yearSet [6]uint64

var regions = map[string]*Region{}

// calculating guards the library, whose rule for Japan's equinox writes to a
// shared value.
var calculating sync.Mutex

func init() {
	// The default is the host's zone, where a midnight may not exist.
	cal.DefaultLoc = time.UTC
	for code, holidays := range holidaysByRegion {
		regions[code] = &Region{Code: code, holidays: holidays}
	}
}

// RegionCodes lists the known regions in order.
func RegionCodes() []string { return slices.Sorted(maps.Keys(regions)) }

// FindRegion looks a code up in any letter case. The error offers near matches.
func FindRegion(code string) (*Region, error) {
	code = strings.ToUpper(strings.ReplaceAll(Tidy(code), "_", "-"))
	if region := regions[code]; region != nil {
		return region, nil
	}
	return nil, errors.New(`a region is a known code such as "US" or "DE-BY"; put other holidays in a calendar` + prose.Suggest(nearRegions(code)))
}

// countryNames holds what people write for a country that is far from its code.
var countryNames = map[string]string{
	"UK": "GB", "ENGLAND": "GB", "UNITED KINGDOM": "GB", "USA": "US", "UNITED STATES": "US",
	"GERMANY": "DE", "JAPAN": "JP", "SPAIN": "ES", "SWEDEN": "SE", "SWITZERLAND": "CH", "AUSTRIA": "AT",
	"POLAND": "PL", "PORTUGAL": "PT", "MEXICO": "MX", "IRELAND": "IE", "NETHERLANDS": "NL", "DENMARK": "DK",
}

func nearRegions(code string) []string {
	if meant, ok := countryNames[code]; ok {
		return []string{meant}
	}
	country := code[:min(2, len(code))]
	family := slices.DeleteFunc(RegionCodes(), func(c string) bool { return c[:2] != country })
	if len(family) == 0 {
		return prose.Nearest(code, RegionCodes(), 1)
	}
	if near := prose.Nearest(code, family, 1); len(near) > 0 {
		return near
	}
	return family
}

// around yields the actual and observed days that may fall in a year, with
// their names. A holiday can be observed in the year before or after its own.
func (r *Region) around(year int) iter.Seq2[time.Time, string] {
	return func(yield func(time.Time, string) bool) {
		calculating.Lock()
		defer calculating.Unlock()
		for y := year - 1; y <= year+1; y++ {
			for _, h := range r.holidays {
				if y != year && h.Observed == nil {
					continue
				}
				actual, observed := h.Calc(y)
				if actual.Year() == year && !yield(actual, h.Name) {
					return
				}
				if observed.Year() == year && !observed.Equal(actual) && !yield(observed, h.Name+" (observed)") {
					return
				}
			}
		}
	}
}

// closed reports whether the nth day of a year is a holiday.
func (r *Region) closed(year, n int) bool {
	set, ok := r.years.Load(year)
	if !ok {
		days := new(yearSet)
		for holiday := range r.around(year) {
			days[holiday.YearDay()/64] |= 1 << (holiday.YearDay() % 64)
		}
		set, _ = r.years.LoadOrStore(year, days)
	}
	return set.(*yearSet)[n/64]>>(n%64)&1 != 0
}

func (r *Region) holidayName(day int64) string {
	for holiday, name := range r.around(Date(day).Year()) {
		if DayOf(holiday) == day {
			return name
		}
	}
	return ""
}
