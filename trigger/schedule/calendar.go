package schedule

import (
	"iter"
	"math"
	"time"
)

const (
	millisPerSecond = 1000
	// longestShift exceeds any change of offset; the largest so far were of one day.
	longestShift = 2 * secondsPerDay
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
	// wallFrom is the first wall time that this stretch answers for. It is before
	// start+offset if the stretch makes up for a gap, and after it if the stretch
	// opens with times that have been read before.
	wallFrom int64
}

func (c *calendar) first(from, to int64) (int64, bool) {
	for s := range c.stretches(from, to) {
		if wall, ok := c.firstWall(s.wallFrom, s.end+s.offset); ok {
			return max(wall-s.offset, s.start) * millisPerSecond, true
		}
	}
	return 0, false
}

func (c *calendar) count(from, to int64) int64 {
	var n int64
	for s := range c.stretches(from, to) {
		// The matches in a gap and on the second that ends it are one run.
		pastOpening := s.start + s.offset + 1
		n += min(1, c.countWall(s.wallFrom, pastOpening))
		n += c.countWall(max(s.wallFrom, pastOpening), s.end+s.offset)
	}
	return n
}

// stretches cuts the whole seconds in a range of Unix milliseconds wherever the
// offset may change. It alone holds the daylight-saving rule.
func (c *calendar) stretches(fromMilli, toMilli int64) iter.Seq[stretch] {
	from, to := ceilDiv(fromMilli, millisPerSecond), ceilDiv(toMilli, millisPerSecond)
	return func(yield func(stretch) bool) {
		// Begin early, to learn which wall times the clock has already read.
		start := from - longestShift
		unread := int64(math.MinInt64)
		for start < to {
			offset, end := offsetAt(c.zone, start)
			s := stretch{start: start, end: min(end, to), offset: offset, wallFrom: unread}
			if c.followsClock {
				s.wallFrom = start + offset
			}
			if start < from {
				s.start, s.wallFrom = from, max(s.wallFrom, from+offset)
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
