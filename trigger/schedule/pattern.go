package schedule

import "time"

// pattern picks wall times, and knows nothing of zones. A wall time is what a
// clock reads, given as the Unix second at which a clock in UTC reads the same.
// A range holds from but not to.
type pattern struct {
	days  dayRule
	times timeRule
}

// page is one month of a pattern: its wall times and the dates that match.
type page struct {
	start, end int64
	dates      set
}

// pageAt returns the month that holds a wall time.
func (p *pattern) pageAt(wall int64) page {
	year, number, _ := time.Unix(wall, 0).UTC().Date()
	opening := time.Date(year, number, 1, 0, 0, 0, 0, time.UTC)
	m := month{number: number, length: monthLength(year, number), opensOn: int(opening.Weekday())}
	return page{start: opening.Unix(), end: opening.Unix() + int64(m.length)*secondsPerDay, dates: p.days.in(m)}
}

// locate returns the date and time of day of a wall time in the page or at its end.
func (g page) locate(wall int64) (date, timeOfDay int) {
	elapsed := int(wall - g.start)
	return 1 + elapsed/secondsPerDay, elapsed % secondsPerDay
}

func (p *pattern) firstWall(from, to int64) (int64, bool) {
	for from < to {
		g := p.pageAt(from)
		today, timeOfDay := g.locate(from)
		for date := range g.dates.from(today).all() {
			if date > today {
				timeOfDay = 0
			}
			if t, ok := p.times.first(timeOfDay); ok {
				wall := g.start + int64((date-1)*secondsPerDay+t)
				return wall, wall < to
			}
		}
		from = g.end
	}
	return 0, false
}

func (p *pattern) countWall(from, to int64) int64 {
	var n int64
	for from < to {
		g := p.pageAt(from)
		n += int64(p.before(g, min(to, g.end)) - p.before(g, from))
		from = g.end
	}
	return n
}

// before returns the number of matches in the page that are earlier than a wall time.
func (p *pattern) before(g page, wall int64) int {
	date, timeOfDay := g.locate(wall)
	n := g.dates.below(date).size() * p.times.perDay()
	if g.dates.has(date) {
		n += p.times.before(timeOfDay)
	}
	return n
}
