package schedule

import "strings"

// union is the instants that any of several calendars has. They share a zone and a window.
type union []*calendar

// calendarsOf returns nil for a series that is not made of calendars.
func calendarsOf(s series) union {
	if c, ok := s.(*calendar); ok {
		return union{c}
	}
	u, _ := s.(union)
	return u
}

func (u union) first(from, to int64) (int64, bool) {
	// Look close by first, so that a rare member costs little while another is frequent.
	if near := from + lap; near < to {
		if at, ok := u.earliest(from, near); ok {
			return at, true
		}
	}
	return u.earliest(from, to)
}

func (u union) earliest(from, to int64) (int64, bool) {
	best := to
	for _, c := range u {
		if at, ok := c.first(from, best); ok {
			best = at
		}
	}
	return best, best < to
}

func (u union) count(from, to int64) int64 {
	var following set
	for i, c := range u {
		if c.followsClock {
			following |= only(i)
		}
	}
	walls := newCensus(u)
	var n int64
	for s := range stretches(u[0].zone, from, to) {
		// The matches in a gap and on the second that ends it are one run.
		if _, ok := u.earliest(s.start*millisPerSecond, s.start*millisPerSecond+1); ok {
			n++
		}
		pastOpening, end := s.start+s.offset+1, s.end+s.offset
		n += walls.between(following, pastOpening, min(s.unread, end)).count
		n += walls.between(u.everyone(), max(s.unread, pastOpening), end).count
	}
	return n
}

func (u union) everyone() set { return span(0, len(u)-1) }

func (u union) describe() string {
	parts := make([]string, len(u))
	for i, c := range u {
		if parts[i] = c.describe(); i > 0 {
			parts[i] = strings.ToLower(parts[i][:1]) + parts[i][1:]
		}
	}
	return strings.Join(parts, "; and ")
}
