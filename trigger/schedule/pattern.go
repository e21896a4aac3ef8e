package schedule

import (
	"slices"
	"time"
)

// pattern picks wall times, and knows nothing of zones. A wall time is what a
// clock reads, given as the Unix second at which a clock in UTC reads the same.
// A range holds from but not to.
type pattern struct {
	days  dayRule
	times timeRule
	// years are in order, and each has a day that matches. nil is every year.
	years     []int
	yearWords string
	// open is the part of the week that may match.
	open *week
}

// page is one month, with its range of wall times.
type page struct {
	month
	year       int
	start, end int64
}

// pageAt returns the month that holds a wall time.
func pageAt(wall int64) page {
	year, number, date := time.Unix(wall, 0).UTC().Date()
	m := monthOf(year, number)
	start := (floorDiv(wall, secondsPerDay) - int64(date-1)) * secondsPerDay
	return page{month: m, year: year, start: start, end: start + int64(m.length)*secondsPerDay}
}

// midnight returns the wall time at which a date begins.
func (g page) midnight(date int) int64 { return g.start + int64(date-1)*secondsPerDay }

func (g page) dateAt(wall int64) int { return 1 + int(wall-g.start)/secondsPerDay }

// yearFrom returns the first of the pattern's years that is the given one or later.
func (p *pattern) yearFrom(year int) (int, bool) {
	if p.years == nil {
		return year, true
	}
	if i, _ := slices.BinarySearch(p.years, year); i < len(p.years) {
		return p.years[i], true
	}
	return 0, false
}

// dates returns the dates that match in a month.
func (p *pattern) dates(g page) set {
	if year, ok := p.yearFrom(g.year); !ok || year != g.year {
		return 0
	}
	return p.days.in(g.month)
}

func (p *pattern) firstWall(from, to int64) (int64, bool) {
	for from < to {
		g := pageAt(from)
		switch year, ok := p.yearFrom(g.year); {
		case !ok:
			return 0, false
		case year > g.year:
			from = time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC).Unix()
			continue
		}
		for date := range p.days.in(g.month).from(g.dateAt(from)).all() {
			midnight := g.midnight(date)
			if t, ok := p.firstTime(g.weekday(date), int(max(0, from-midnight))); ok {
				return midnight + int64(t), midnight+int64(t) < to
			}
		}
		from = g.end
	}
	return 0, false
}

// firstTime returns the first match on a weekday at the time of day from, or later.
func (p *pattern) firstTime(weekday, from int) (int, bool) {
	for _, h := range p.open[weekday] {
		if t, ok := p.times.first(max(from, h.from)); ok && t < h.to {
			return t, true
		}
	}
	return 0, false
}

// narrow confines the pattern to a part of the week, and reports whether it still matches
// anything. Afterwards every day that matches has a time that does, which keeps searches short.
func (p *pattern) narrow(open *week) bool {
	p.open = open
	for weekday := range daysPerWeek {
		if _, ok := p.firstTime(weekday, 0); !ok {
			p.days.barred |= only(weekday)
		}
	}
	if p.years == nil {
		return p.days.everComes()
	}
	p.years = p.days.yearsWithDays(p.years)
	return len(p.years) > 0
}
