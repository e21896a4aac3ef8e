package schedule

import "math"

// tally sums up some wall times. Only count means anything if there are none.
type tally struct {
	count, first, last int64
	// gap is the least distance between two of them.
	gap int64
}

// add takes in the times of next, moved by shift, which must all be later than t's.
func (t *tally) add(next tally, shift int64) {
	switch {
	case next.count == 0:
		return
	case t.count == 0:
		t.first, t.gap = next.first+shift, next.gap
	default:
		t.gap = min(t.gap, next.gap, next.first+shift-t.last)
	}
	t.count, t.last = t.count+next.count, next.last+shift
}

// unitSeconds is the length of a day, an hour, a minute and a second: the levels of a census.
var unitSeconds = [...]int{secondsPerDay, secondsPerHour, secondsPerMinute, 1}

const levels = len(unitSeconds) - 1

// census tallies the wall times of a union without visiting them. What a day, an hour or a
// minute holds depends only on which members match it, so each such set is worked out once.
// A set of members holds their indexes in the union.
type census struct {
	union union
	// matching gives the members that match each hour, minute and second.
	matching [levels][secondsPerMinute]set
	// whole remembers full units, by level and members.
	whole [levels][]tally
	// partial remembers parts of days.
	partial map[dayPart]tally
}

type dayPart struct {
	members set
	hours
}

func newCensus(u union) *census {
	c := &census{union: u, partial: map[dayPart]tally{}}
	for level := range levels {
		c.whole[level] = make([]tally, 1<<len(u))
	}
	for i, member := range u {
		for level, values := range [levels]set{member.times.hours, member.times.minutes, member.times.seconds} {
			for n := range values.all() {
				c.matching[level][n] |= only(i)
			}
		}
	}
	return c
}

// between tallies what the members match in a range of wall times.
func (c *census) between(members set, from, to int64) tally {
	var total tally
	for members != 0 && from < to {
		g := pageAt(from)
		var byDate [32]set
		for i := range members.all() {
			for date := range c.union[i].dates(g).all() {
				byDate[date] |= only(i)
			}
		}
		for date := g.dateAt(from); date <= g.length && g.midnight(date) < to; date++ {
			midnight := g.midnight(date)
			for _, h := range c.union[0].open[g.weekday(date)] {
				h = hours{int(max(int64(h.from), from-midnight)), int(min(int64(h.to), to-midnight))}
				total.add(c.ofDay(dayPart{byDate[date], h}), midnight)
			}
		}
		from = g.end
	}
	return total
}

func (c *census) ofDay(part dayPart) tally {
	if part.members == 0 || part.hours == allDay {
		return c.within(0, part.members, part.from, part.to)
	}
	t, known := c.partial[part]
	if !known {
		t = c.within(0, part.members, part.from, part.to)
		c.partial[part] = t
	}
	return t
}

// within tallies a range of seconds in one unit that all the members match.
func (c *census) within(level int, members set, from, to int) tally {
	switch {
	case members == 0 || from >= to:
		return tally{}
	case level == levels:
		return tally{count: 1, gap: math.MaxInt64}
	}
	whole := to-from == unitSeconds[level]
	if whole && c.whole[level][members].count > 0 {
		return c.whole[level][members]
	}
	var t tally
	size := unitSeconds[level+1]
	for n := from / size; n*size < to; n++ {
		if inner := members & c.matching[level][n]; inner != 0 {
			t.add(c.within(level+1, inner, max(0, from-n*size), min(size, to-n*size)), int64(n*size))
		}
	}
	if whole {
		c.whole[level][members] = t
	}
	return t
}
