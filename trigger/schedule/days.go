package schedule

import "time"

const daysPerWeek = 7

// month is all that a day rule needs to know of a month.
type month struct {
	number time.Month
	length int
	// opensOn is the weekday of day 1.
	opensOn int
}

// firstDate returns the date of the month's first such weekday.
func (m month) firstDate(weekday int) int {
	return 1 + (weekday-m.opensOn+daysPerWeek)%daysPerWeek
}

// workdayNear returns the Monday to Friday of this month that is nearest to a date.
func (m month) workdayNear(date int) int {
	switch time.Weekday((m.opensOn + date - 1) % daysPerWeek) {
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
}

// in returns the dates that match in a month.
func (d *dayRule) in(m month) set {
	if !d.months.has(int(m.number)) {
		return 0
	}
	if d.either {
		return (d.byDate(m) | d.byWeekday(m)) & span(1, m.length)
	}
	return d.byDate(m) & d.byWeekday(m) & span(1, m.length)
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
	const weekly set = 1 | 1<<7 | 1<<14 | 1<<21 | 1<<28
	var dates set
	for weekday := range d.weekdays.all() {
		dates |= weekly << m.firstDate(weekday)
	}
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

func monthLength(year int, number time.Month) int {
	return time.Date(year, number+1, 0, 0, 0, 0, 0, time.UTC).Day()
}
