package schedule

import (
	"slices"
	"time"
)

const (
	daysPerWeek = 7
	// weekly is five dates a week apart, counted from 0.
	weekly set = 1 | 1<<7 | 1<<14 | 1<<21 | 1<<28
)

// month is all that a day rule needs to know of a month.
type month struct {
	number time.Month
	length int
	// opensOn is the weekday of day 1.
	opensOn int
}

func monthOf(year int, number time.Month) month {
	opening := time.Date(year, number, 1, 0, 0, 0, 0, time.UTC)
	return month{number: number, length: monthLength(year, number), opensOn: int(opening.Weekday())}
}

func (m month) weekday(date int) int { return (m.opensOn + date - 1) % daysPerWeek }

// datesOn returns the dates that fall on the weekdays, and some past the month's end.
func (m month) datesOn(weekdays set) set {
	var dates set
	for weekday := range weekdays.all() {
		dates |= weekly << m.firstDate(weekday)
	}
	return dates
}

// firstDate returns the date of the month's first such weekday.
func (m month) firstDate(weekday int) int {
	return 1 + (weekday-m.opensOn+daysPerWeek)%daysPerWeek
}

// workdayNear returns the Monday to Friday of this month that is nearest to a date.
func (m month) workdayNear(date int) int {
	switch time.Weekday(m.weekday(date)) {
	case time.Saturday:
		if date == 1 {
			return date + 2
		}
		return date - 1
	case time.Sunday:
		if date == m.length {
			return date - 2
		}
		return date + 1
	default:
		return date
	}
}

// dayRule picks days: the month, day of month and day of week of a schedule.
type dayRule struct {
	months set

	dates          set
	beforeLast     set // L is 0, L-n is n.
	nearestWorkday set // nW
	lastWorkday    bool

	weekdays     set    // Sunday is 0.
	lastWeekdays set    // nL
	nthWeekdays  [5]set // n#k, at k-1

	// either takes a day that matches by date or by weekday; otherwise both must.
	either bool
	// barred are weekdays that never match, whatever the rest says.
	barred set
}

// in returns the dates that match in a month.
func (d *dayRule) in(m month) set {
	if !d.months.has(int(m.number)) {
		return 0
	}
	dates := span(1, m.length) &^ m.datesOn(d.barred)
	if d.either {
		return (d.byDate(m) | d.byWeekday(m)) & dates
	}
	return d.byDate(m) & d.byWeekday(m) & dates
}

func (d *dayRule) byDate(m month) set {
	dates := d.dates
	for n := range d.beforeLast.below(m.length).all() {
		dates |= only(m.length - n)
	}
	for date := range d.nearestWorkday.below(m.length + 1).all() {
		dates |= only(m.workdayNear(date))
	}
	if d.lastWorkday {
		dates |= only(m.workdayNear(m.length))
	}
	return dates
}

func (d *dayRule) byWeekday(m month) set {
	dates := m.datesOn(d.weekdays)
	for weekday := range d.lastWeekdays.all() {
		dates |= (weekly << m.firstDate(weekday)).from(m.length - daysPerWeek + 1)
	}
	for week, weekdays := range &d.nthWeekdays {
		for weekday := range weekdays.all() {
			dates |= only(m.firstDate(weekday) + week*daysPerWeek)
		}
	}
	return dates
}

// everComes reports whether any day matches. Over the years each month opens on
// every weekday, at each of its lengths.
func (d *dayRule) everComes() bool {
	const commonYear, leapYear = 2023, 2024
	for n := range d.months.all() {
		for _, year := range [...]int{commonYear, leapYear} {
			m := month{number: time.Month(n), length: monthLength(year, time.Month(n))}
			for m.opensOn = range daysPerWeek {
				if d.in(m) != 0 {
					return true
				}
			}
		}
	}
	return false
}

// yearsWithDays drops the years in which no day matches.
func (d *dayRule) yearsWithDays(years []int) []int {
	// A year's February tells the length and the opening weekday of all its months.
	empty := map[month]bool{}
	return slices.DeleteFunc(years, func(year int) bool {
		shape := monthOf(year, time.February)
		none, known := empty[shape]
		if !known {
			none = true
			for n := range d.months.all() {
				none = none && d.in(monthOf(year, time.Month(n))) == 0
			}
			empty[shape] = none
		}
		return none
	})
}

func monthLength(year int, number time.Month) int {
	return time.Date(year, number+1, 0, 0, 0, 0, 0, time.UTC).Day()
}
