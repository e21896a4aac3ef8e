package schedule

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// maxListedTimes is the most times of day that a description gives one by one.
const maxListedTimes = 6

// Description says when the schedule runs, such as "At 07:30 on weekdays".
func (s *Schedule) Description() string {
	text := s.form.describe()
	if s.window != nil {
		text += s.window.describe()
	}
	if s.from > earliest.UnixMilli() {
		text += ", starting " + instant(s.from).String()
	}
	if s.to < horizon.UnixMilli() {
		text += ", until " + instant(s.to-1).String()
	}
	if s.spreadChosen && s.spreadSeconds > 1 {
		text += ", spread over " + durationWords(int64(s.spreadSeconds)*millisPerSecond)
	}
	return text
}

func (p *pattern) describe() string {
	text, days := p.times.describe(), p.days.describe()
	if days == "" && p.times.perDay() <= maxListedTimes {
		days = "every day"
	}
	if days != "" {
		text += " " + days
	}
	if p.days.months != monthField.every() {
		text += " in " + join(ranges(p.days.months, func(n int) string { return time.Month(n).String() }))
	}
	if p.yearWords != "" {
		text += " in " + p.yearWords
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

func (r timeRule) describe() string {
	if r.perDay() <= maxListedTimes {
		return "at " + join(r.clockTimes())
	}
	// The smallest unit that matters leads, and each larger one narrows it.
	lead, values := secondField, r.seconds
	if r.seconds == only(0) {
		lead, values = minuteField, r.minutes
	}
	text, repeats := describeLead(lead, values)
	if lead == secondField {
		switch {
		case r.minutes != minuteField.every():
			text, repeats = text+" of "+numbered("minute", r.minutes), false
		case !repeats:
			text, repeats = text+" of every minute", true
		}
	}
	return text + r.describeHours(repeats)
}

// describeLead also reports whether its words repeat of themselves, as "every 5 minutes" does.
func describeLead(f *field, values set) (text string, repeats bool) {
	switch step := evenStep(f, values); step {
	case 0:
		return "at " + numbered(f.name, values), false
	case 1:
		return "every " + f.name, true
	default:
		return fmt.Sprintf("every %d %ss", step, f.name), true
	}
}

func (r timeRule) describeHours(repeats bool) string {
	everyHour := " of every hour"
	if repeats {
		everyHour = ""
	}
	first, last := r.hours.lowest(), r.hours.highest()
	switch step := evenStep(hourField, r.hours); {
	case step == 1:
		return everyHour
	case step > 1:
		return " of every " + ordinal(step) + " hour"
	case r.hours == span(first, last):
		return fmt.Sprintf("%s from %02d:00 to %02d:59", everyHour, first, last)
	default:
		return " of " + numbered("hour", r.hours)
	}
}

func (r timeRule) clockTimes() []string {
	layout := time.TimeOnly
	if r.seconds == only(0) {
		layout = "15:04"
	}
	var times []string
	for t, ok := r.first(0); ok; t, ok = r.first(t + 1) {
		times = append(times, time.Unix(int64(t), 0).UTC().Format(layout))
	}
	return times
}

// describe returns "" if every day matches. It leaves out the months.
func (d *dayRule) describe() string {
	anyDate, anyWeekday := d.dates == dateField.every(), d.weekdays == weekdayField.every()
	switch {
	case anyDate && anyWeekday, d.either && (anyDate || anyWeekday):
		return ""
	case anyDate:
		return "on " + d.describeWeekdays()
	case anyWeekday:
		return "on " + d.describeDates()
	case d.either:
		return "on " + d.describeDates() + ", or on " + d.describeWeekdays()
	default:
		return "on " + d.describeDates() + ", but only on " + d.describeWeekdays()
	}
}

func (d *dayRule) describeDates() string {
	var parts []string
	if d.dates != 0 {
		parts = append(parts, numbered("day", d.dates))
	}
	for date := range d.nearestWorkday.all() {
		parts = append(parts, fmt.Sprintf("the weekday nearest day %d", date))
	}
	for n := range d.beforeLast.from(1).all() {
		parts = append(parts, "the "+ordinal(n+1)+"-to-last day")
	}
	if d.beforeLast.has(0) {
		parts = append(parts, "the last day")
	}
	if d.lastWorkday {
		parts = append(parts, "the last weekday")
	}
	return join(parts) + " of the month"
}

func (d *dayRule) describeWeekdays() string {
	name := func(n int) string { return time.Weekday(n % daysPerWeek).String() }
	var parts []string
	switch d.weekdays {
	case span(int(time.Monday), int(time.Friday)):
		parts = []string{"weekdays"}
	case only(int(time.Saturday)) | only(int(time.Sunday)):
		parts = []string{"weekends"}
	default:
		mondayFirst := d.weekdays.from(1) | d.weekdays.below(1)<<daysPerWeek
		parts = ranges(mondayFirst, name)
	}
	weekly := len(parts)
	for week, weekdays := range d.nthWeekdays {
		for weekday := range weekdays.all() {
			parts = append(parts, "the "+ordinal(week+1)+" "+name(weekday))
		}
	}
	for weekday := range d.lastWeekdays.all() {
		parts = append(parts, "the last "+name(weekday))
	}
	if len(parts) > weekly {
		return join(parts) + " of the month"
	}
	return join(parts)
}

// evenStep returns n if the values are */n and stay n apart as the field starts again, or else 0.
func evenStep(f *field, values set) int {
	step := f.size() / values.size()
	if values.size() > 1 && f.size()%step == 0 && values == stepped(f.low, f.high, step) {
		return step
	}
	return 0
}

// numbered gives words such as "minutes 1, 5 and 10 to 20".
func numbered(unit string, values set) string {
	return plural(unit, values.size()) + " " + join(ranges(values, strconv.Itoa))
}
