package schedule

import (
	"fmt"
	"strings"
	"time"
)

const (
	fieldsWithoutSeconds = 5
	fieldsWithSeconds    = 6
)

// parseCron compiles the fields of a cron expression.
func parseCron(words []string, zone *time.Location) (*calendar, error) {
	second := "0"
	switch len(words) {
	case fieldsWithoutSeconds:
	case fieldsWithSeconds:
		second, words = words[0], words[1:]
	default:
		return nil, refuse(fmt.Sprintf("%q has %d %s", strings.Join(words, " "), len(words), plural("field", len(words))),
			"write 5 (minute, hour, day of month, month, day of week), or 6 with seconds first")
	}
	minute, hour, date, month, weekday := words[0], words[1], words[2], words[3], words[4]

	c := &calendar{pattern: pattern{open: wholeWeek}, zone: zone, followsClock: isOpen(minute) || isOpen(hour)}
	c.days.either = !isOpen(date) && !isOpen(weekday)
	var err error
	if c.times.seconds, err = secondField.parse(second, nil); err != nil {
		return nil, err
	}
	if c.times.minutes, err = minuteField.parse(minute, nil); err != nil {
		return nil, err
	}
	if c.times.hours, err = hourField.parse(hour, nil); err != nil {
		return nil, err
	}
	if c.days.dates, err = dateField.parse(date, c.days.parseSpecialDate); err != nil {
		return nil, err
	}
	if c.days.months, err = monthField.parse(month, nil); err != nil {
		return nil, err
	}
	if c.days.weekdays, err = weekdayField.parse(weekday, c.days.parseSpecialWeekday); err != nil {
		return nil, err
	}
	if !c.days.everComes() {
		return nil, refuse(fmt.Sprintf("day of month %q, month %q and day of week %q name a date that never comes", date, month, weekday),
			"choose a day that the month has, or L for its last day")
	}
	return c, nil
}

// parseSpecialDate takes L, L-n, LW and nW.
func (d *dayRule) parseSpecialDate(item string) (bool, *Error) {
	before, isNearest := cutLetter(item, "W")
	switch {
	case strings.EqualFold(item, "L"):
		d.beforeLast |= only(0)
	case strings.EqualFold(item, "LW"):
		d.lastWorkday = true
	case strings.HasPrefix(item, "L-") || strings.HasPrefix(item, "l-"):
		n, isNumber := number(item[len("L-"):])
		if !isNumber || n >= dateField.high {
			return true, &Error{Cause: fmt.Sprintf("%q is not a number of days before the last", item), Fix: "use L-0 to L-30, with no step"}
		}
		d.beforeLast |= only(n)
	case isNearest:
		date, problem := dateField.value(before)
		if problem != nil {
			return true, &Error{Cause: fmt.Sprintf("%q does not have one day before W", item), Fix: "use 1W to 31W, or LW"}
		}
		d.nearestWorkday |= only(date)
	default:
		return false, nil
	}
	return true, nil
}

// parseSpecialWeekday takes nL and n#k.
func (d *dayRule) parseSpecialWeekday(item string) (bool, *Error) {
	name, weekText, isNth := strings.Cut(item, "#")
	if !isNth {
		var isLast bool
		if name, isLast = cutLetter(item, "L"); !isLast {
			return false, nil
		}
	}
	weekday, problem := weekdayField.value(name)
	if problem != nil {
		return true, &Error{Cause: fmt.Sprintf("%q does not begin with one day of the week", item), Fix: "write it as FRIL or 5L, FRI#2 or 5#2"}
	}
	weekday %= daysPerWeek
	if !isNth {
		d.lastWeekdays |= only(weekday)
		return true, nil
	}
	week, isNumber := number(weekText)
	if !isNumber || week < 1 || week > len(d.nthWeekdays) {
		return true, &Error{Cause: fmt.Sprintf("%q is not a week of the month", weekText), Fix: "use #1 to #5, with no step"}
	}
	d.nthWeekdays[week-1] |= only(weekday)
	return true, nil
}

// cutLetter takes a final letter, in either case, off the text.
func cutLetter(text, letter string) (string, bool) {
	last := len(text) - 1
	if last < 0 || !strings.EqualFold(text[last:], letter) {
		return text, false
	}
	return text[:last], true
}
