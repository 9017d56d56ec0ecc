package windows

import (
	"fmt"

	"github.com/belfry/belfry/internal/prose"
)

// Closures is everything that closes a schedule. A nil one closes nothing.
type Closures struct {
	Regions   []*Region
	Calendars []NamedCalendar
	// Weekends closes Saturday and Sunday too.
	Weekends bool
}

// NamedCalendar is a calendar with the name it is saved under.
type NamedCalendar struct {
	Name     string
	Calendar *Calendar
}

// On returns the closed seconds of a day.
func (c *Closures) On(day int64) Ranges {
	if c == nil {
		return nil
	}
	if c.Weekends && Weekend.Has(Weekday(day)) {
		return AllDay
	}
	var closed Ranges
	for _, named := range c.Calendars {
		if closed = either(closed, named.Calendar.on(day)); closed.Whole() {
			return closed
		}
	}
	year, yearDay := Date(day).Year(), Date(day).YearDay()
	for _, region := range c.Regions {
		if region.closed(year, yearDay) {
			return AllDay
		}
	}
	return closed
}

// Reason completes the sentence "This time is ...". It is empty for a time
// that is not closed.
func (c *Closures) Reason(day, second int64) string {
	if !c.On(day).Contains(second) {
		return ""
	}
	for _, region := range c.Regions {
		if name := region.holidayName(day); name != "" {
			return fmt.Sprintf("on a public holiday in %s, %s", region.Code, name)
		}
	}
	for _, named := range c.Calendars {
		if named.Calendar.on(day).Contains(second) {
			return "in a closure of the calendar " + named.Name
		}
	}
	return "on a " + Weekday(day).String()
}

// String lists what is closed: "weekends and public holidays in US".
func (c *Closures) String() string {
	var parts, codes, names []string
	for _, region := range c.Regions {
		codes = append(codes, region.Code)
	}
	for _, named := range c.Calendars {
		names = append(names, named.Name)
	}
	if c.Weekends {
		parts = append(parts, "weekends")
	}
	if codes != nil {
		parts = append(parts, "public holidays in "+prose.List(codes, "and"))
	}
	if names != nil {
		parts = append(parts, "closures in "+prose.List(names, "and"))
	}
	return prose.List(parts, "and")
}
