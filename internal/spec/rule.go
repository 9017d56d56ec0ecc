package spec

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/belfry/belfry/internal/prose"
	"github.com/belfry/belfry/internal/timing"
	"github.com/belfry/belfry/schemas"
	"github.com/belfry/belfry/windows"
)

// Limits on the lists in holidays.
const (
	MaxRegions   = 32
	MaxCalendars = 16
)

// buildRule compiles a timing and returns its clean spelling, without an
// anchor. With no cron, every or recurring, it is the rule of a one-off.
func buildRule(in schemas.Timing, shared Shared) (rule timing.Rule, clean schemas.Timing, err error) {
	if rule.Pattern, err = buildPattern(in, &clean); err != nil {
		return rule, clean, err
	}
	if rule.Zone, err = loadZone("timezone", cmp.Or(in.Timezone, "UTC")); err != nil {
		return rule, clean, err
	}
	clean.Timezone = rule.Zone.Location().String()
	if clean.DST, err = applyDST(&rule, in.DST); err != nil {
		return rule, clean, err
	}
	if rule.Windows, clean.Windows, err = windows.ParseWeek(in.Windows); err != nil {
		return rule, clean, err
	}
	if clean.Holidays, err = applyHolidays(&rule, in.Holidays, shared); err != nil {
		return rule, clean, err
	}
	return rule, clean, nil
}

func buildPattern(in schemas.Timing, clean *schemas.Timing) (p timing.Pattern, err error) {
	switch {
	case in.Cron != "":
		if p, clean.Cron, err = timing.ParseCron(in.Cron); err != nil {
			return p, schemas.Invalid("cron", in.Cron, err.Error())
		}
		return p, nil
	case in.Recurring != nil:
		p, clean.Recurring, err = timing.ParseRecurring(*in.Recurring)
		return p, err
	case in.Every == "":
		return timing.OneOff(), nil
	}
	v, err := parseInterval("every", in.Every)
	if err != nil {
		return p, err
	}
	clean.Every, clean.WaitFirst = v.clean, in.WaitFirst
	// An anchor is the save, which is never an occurrence.
	wait := in.WaitFirst || in.Anchor != ""
	if v.months != 0 {
		return timing.Months(v.months, wait), nil
	}
	// Less than a second is below any minimum interval, and will be raised.
	if v.length > time.Second && v.length%time.Second != 0 {
		return p, schemas.Invalid("every", string(in.Every), "an interval is a whole number of seconds")
	}
	return timing.Every(max(int64(v.length/time.Second), 1), wait), nil
}

// choice reads one of a few words in any letter case. It returns "" for the
// default, which is given first and may be "".
func choice(field, text string, words ...string) (string, error) {
	if text == "" {
		return "", nil
	}
	switch i := slices.IndexFunc(words, func(w string) bool { return strings.EqualFold(w, strings.TrimSpace(text)) }); i {
	case -1:
		allowed := slices.DeleteFunc(slices.Clone(words), func(w string) bool { return w == "" })
		return "", schemas.Invalid(field, text, "write "+prose.List(allowed, "or"))
	case 0:
		return "", nil
	default:
		return words[i], nil
	}
}

func applyDST(rule *timing.Rule, in *schemas.DST) (*schemas.DST, error) {
	if in == nil {
		return nil, nil
	}
	repeated, errRepeated := choice("dst.repeated", in.Repeated, "first", "both")
	missing, errMissing := choice("dst.missing", in.Missing, "skip", "shift")
	if err := cmp.Or(errRepeated, errMissing); err != nil || repeated == "" && missing == "" {
		return nil, err
	}
	rule.BothPasses, rule.AfterGap = repeated != "", missing != ""
	return &schemas.DST{Repeated: repeated, Missing: missing}, nil
}

var shifts = map[string]int8{"next": 1, "previous": -1}

func applyHolidays(rule *timing.Rule, in *schemas.Holidays, shared Shared) (*schemas.Holidays, error) {
	if in == nil {
		return nil, nil
	}
	shift, errShift := choice("holidays.shift", in.Shift, "", "next", "previous")
	regions, errRegions := findRegions(in.Regions)
	calendars, errCalendars := findCalendars(in.Calendars, shared)
	if err := cmp.Or(errShift, errRegions, errCalendars); err != nil || shift == "" && len(regions)+len(calendars) == 0 {
		return nil, err
	}
	rule.Shift = shifts[shift]
	rule.Closures = &windows.Closures{Regions: regions, Calendars: calendars, Weekends: shift != ""}
	clean := &schemas.Holidays{Shift: shift}
	for _, region := range regions {
		clean.Regions = append(clean.Regions, region.Code)
	}
	for _, calendar := range calendars {
		clean.Calendars = append(clean.Calendars, calendar.Name)
	}
	return clean, nil
}

func findRegions(codes []string) ([]*windows.Region, error) {
	const field = "holidays.regions"
	if len(codes) > MaxRegions {
		return nil, schemas.CodeTooLarge.Errorf(field, "%s: %d regions are too many: at most %d", field, len(codes), MaxRegions)
	}
	var regions []*windows.Region
	for _, code := range codes {
		region, err := windows.FindRegion(code)
		if err != nil {
			return nil, schemas.Invalid(field, code, err.Error())
		}
		regions = append(regions, region)
	}
	slices.SortFunc(regions, func(a, b *windows.Region) int { return strings.Compare(a.Code, b.Code) })
	return slices.Compact(regions), nil
}

func findCalendars(names []string, shared Shared) ([]windows.NamedCalendar, error) {
	const field = "holidays.calendars"
	if len(names) > MaxCalendars {
		return nil, schemas.CodeTooLarge.Errorf(field, "%s: %d calendars are too many: at most %d", field, len(names), MaxCalendars)
	}
	var calendars []windows.NamedCalendar
	for _, name := range names {
		name = strings.TrimSpace(name)
		calendar, err := findShared(field, "calendar", name, shared, Shared.Calendar)
		if err != nil {
			return nil, err
		}
		calendars = append(calendars, windows.NamedCalendar{Name: name, Calendar: calendar})
	}
	slices.SortFunc(calendars, func(a, b windows.NamedCalendar) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(calendars), nil
}

func findShared[T any](field, kind, name string, shared Shared, find func(Shared, string) (*T, bool)) (*T, error) {
	if err := schemas.CheckName(field, name); err != nil {
		return nil, err
	}
	if shared == nil {
		return nil, schemas.Invalid(field, name, "a saved "+kind+" can be read only through a server")
	}
	found, ok := find(shared, name)
	if !ok {
		return nil, schemas.Invalid(field, name, "there is no "+kind+" of that name; save it first")
	}
	return found, nil
}
