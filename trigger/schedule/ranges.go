package schedule

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

const maxRanges = 60

var yearField = &field{name: "year", low: 1970, high: 9999}

// Range is some values of one field of a calendar.
type Range struct {
	Start int  `json:"start" required:"true" minimum:"0" maximum:"9999" doc:"The first value"`
	End   *int `json:"end,omitempty" minimum:"0" maximum:"9999" doc:"The last value, inclusive. Default: start, or with a step over 1 the field's last value"`
	Step  *int `json:"step,omitempty" minimum:"1" maximum:"9999" doc:"Default: 1"`
}

// steps is a [Range] that has been checked, with its defaults filled in.
type steps struct{ start, end, step int }

func (p *Spec) calendar(zone *time.Location, r *refusals) *calendar {
	before := len(*r)
	minutes, hours := minuteField.read(p.Minute, "minute", r), hourField.read(p.Hour, "hour", r)
	c := &calendar{zone: zone, followsClock: minuteField.spannedBy(minutes) || hourField.spannedBy(hours)}
	c.times = timeRule{
		seconds: secondField.values(secondField.read(p.Second, "second", r), only(0)),
		minutes: minuteField.values(minutes, only(0)),
		hours:   hourField.values(hours, only(0)),
	}
	c.days = dayRule{
		dates:    dateField.values(dateField.read(p.DayOfMonth, "dayOfMonth", r), dateField.every()),
		months:   monthField.values(monthField.read(p.Month, "month", r), monthField.every()),
		weekdays: weekdayField.values(weekdayField.read(p.DayOfWeek, "dayOfWeek", r), weekdayField.every()),
	}
	c.years, c.yearWords = listYears(yearField.read(p.Year, "year", r))
	if len(*r) == before && !c.narrow(wholeWeek) {
		r.add(inSpec, "dayOfMonth, month, year and dayOfWeek name a date that never comes", "choose values that one date has together")
	}
	return c
}

// read checks the ranges of the field that a spec calls name.
func (f *field) read(ranges []Range, name string, r *refusals) []steps {
	if len(ranges) > maxRanges {
		r.add(inSpec+"."+name, fmt.Sprintf("there are %d ranges", len(ranges)), fmt.Sprintf("give at most %d", maxRanges))
		return nil
	}
	high := f.high
	if f.week {
		high = daysPerWeek
	}
	var all []steps
	for i, given := range ranges {
		s := steps{given.Start, given.Start, 1}
		if given.Step != nil && *given.Step != 1 {
			s.end, s.step = max(s.start, f.high), *given.Step
		}
		if given.End != nil {
			s.end = *given.End
		}
		path := item(inSpec+"."+name, i)
		if r.within(path+".start", s.start, f.low, high) && r.within(path+".end", s.end, s.start, high) && r.within(path+".step", s.step, 1, f.size()) {
			all = append(all, s)
		}
	}
	return all
}

// values returns what the ranges hold, or unset if there are none.
func (f *field) values(ranges []steps, unset set) set {
	if len(ranges) == 0 {
		return unset
	}
	var values set
	for _, s := range ranges {
		values |= f.stepped(s.start, s.end, s.step)
	}
	return values
}

// spannedBy reports whether a range goes from one end of the field to the other, as * does in cron.
func (f *field) spannedBy(ranges []steps) bool {
	return slices.ContainsFunc(ranges, func(s steps) bool { return s.start == f.low && s.end == f.high })
}

// listYears returns the years in order, and in words. They are nil if there are no ranges.
func listYears(ranges []steps) (years []int, words string) {
	if len(ranges) == 0 {
		return nil, ""
	}
	chosen, parts := make([]bool, yearField.high+1), make([]string, len(ranges))
	for i, s := range ranges {
		for year := s.start; year <= s.end; year += s.step {
			chosen[year] = true
		}
		if parts[i] = strconv.Itoa(s.start); s.start+s.step <= s.end {
			if parts[i] += " to " + strconv.Itoa(s.end); s.step > 1 {
				parts[i] += fmt.Sprintf(" (every %d years)", s.step)
			}
		}
	}
	for year, ok := range chosen {
		if ok {
			years = append(years, year)
		}
	}
	return years, join(parts)
}
