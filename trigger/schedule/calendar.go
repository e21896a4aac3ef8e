package schedule

import (
	"iter"
	"math"
	"time"
)

const (
	millisPerSecond = 1000
	millisPerDay    = secondsPerDay * millisPerSecond
	// longestShift exceeds any change of offset; the largest so far were of one day.
	longestShift = 2 * secondsPerDay

	// A search follows the zone's shifts for one lap, and then leaps to the next wall time
	// that matches. Only matches that the clocks skip use up laps. Zones' rules repeat every
	// 28 years, so a pattern that was skipped in all the laps always will be.
	lap     = 400 * millisPerDay
	maxLaps = 50
	// A pattern that names no years matches at least every 40, so its search ends sooner.
	recurrence = 60 * 366 * millisPerDay
)

// calendar is the series of instants at which a zone's clock matches a pattern.
type calendar struct {
	pattern
	zone *time.Location
	// followsClock runs whenever the clock reads a match: twice in a repeated hour
	// and never in a skipped one. Otherwise a match runs when the clock first
	// reaches or passes it.
	followsClock bool
}

// stretch is a range of Unix seconds over which the zone keeps one offset.
type stretch struct {
	start, end, offset int64
	// unread is the first wall time that the clock has not reached before this stretch. It is
	// before start+offset if the stretch makes up for a gap, and after it if the stretch
	// opens with times that have been read before.
	unread int64
}

func (c *calendar) first(from, to int64) (int64, bool) {
	if c.years == nil {
		to = min(to, from+recurrence)
	}
	for range maxLaps {
		near := min(to, from+lap)
		for s := range stretches(c.zone, from, near) {
			wallFrom := s.unread
			if c.followsClock {
				wallFrom = s.start + s.offset
			}
			if wall, ok := c.firstWall(wallFrom, s.end+s.offset); ok {
				return max(wall-s.offset, s.start) * millisPerSecond, true
			}
		}
		if near == to {
			break
		}
		wall, ok := c.firstWall(near/millisPerSecond-longestShift, to/millisPerSecond+longestShift)
		if !ok {
			break
		}
		from = max(near, (wall-longestShift)*millisPerSecond)
	}
	return 0, false
}

func (c *calendar) count(from, to int64) int64 { return union{c}.count(from, to) }

// stretches cuts the whole seconds in a range of Unix milliseconds wherever the
// offset may change.
func stretches(zone *time.Location, fromMilli, toMilli int64) iter.Seq[stretch] {
	from, to := ceilDiv(fromMilli, millisPerSecond), ceilDiv(toMilli, millisPerSecond)
	return func(yield func(stretch) bool) {
		// Begin early, to learn which wall times the clock has already read.
		start := from - longestShift
		unread := int64(math.MinInt64)
		for start < to {
			offset, end := offsetAt(zone, start)
			s := stretch{start: start, end: min(end, to), offset: offset, unread: unread}
			if start < from {
				s.start, s.unread = from, max(unread, from+offset)
			}
			if s.start < s.end && !yield(s) {
				return
			}
			start, unread = s.end, max(unread, s.end+offset)
		}
	}
}

// offsetAt returns the zone's offset at a Unix second, and a later second until which it holds.
func offsetAt(zone *time.Location, second int64) (offset, until int64) {
	t := time.Unix(second, 0).In(zone)
	_, east := t.Zone()
	_, end := t.ZoneBounds()
	switch {
	case end.IsZero():
		return int64(east), math.MaxInt64
	case end.After(t):
		return int64(east), end.Unix()
	default:
		// Past a zone's listed transitions, ZoneBounds ends each year after 365 days,
		// even when asked on the 366th.
		return int64(east), end.Unix() + secondsPerDay
	}
}
