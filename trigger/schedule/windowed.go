package schedule

// maxMisses is how many occurrences outside the window a search for one inside it tries.
// After each it waits for the window to open again, so it covers over ten years.
const maxMisses = 4000

// confine returns the part of a series that is in the window, or nil if it is plain that
// there is none. Calendars are judged by the wall time that they name, so that a window
// never loses a run that daylight saving moves. They are narrowed in place.
func (w *window) confine(form series) series {
	written := calendarsOf(form)
	if written == nil {
		return &windowed{form, w}
	}
	var left union
	for _, c := range written {
		if c.narrow(&w.open) {
			left = append(left, c)
		}
	}
	if left == nil {
		return nil
	}
	return left
}

// windowed is the instants of a series at which the zone's clock reads a time in the window.
type windowed struct {
	series
	window *window
}

func (s *windowed) first(from, to int64) (int64, bool) {
	clock := s.window.clock()
	for range maxMisses {
		at, ok := s.series.first(from, to)
		if !ok {
			break
		}
		open, until := clock.state(at)
		if open {
			return at, true
		}
		from = until
	}
	return 0, false
}

func (s *windowed) count(from, to int64) int64 {
	var n int64
	for clock := s.window.clock(); from < to; {
		open, until := clock.state(from)
		if open {
			n += s.series.count(from, min(until, to))
		}
		from = until
	}
	return n
}

// closes returns the first instant in a range at which the window is shut, or else its end.
func (w *window) closes(from, to int64) int64 {
	for clock := w.clock(); from < to; {
		open, until := clock.state(from)
		if !open {
			return from
		}
		from = until
	}
	return to
}

// windowClock reads a window at instants that never go back. It remembers the zone's
// offset, and the Unix second at which that may change.
type windowClock struct {
	*window
	offset, shift int64
}

func (w *window) clock() windowClock {
	return windowClock{window: w, shift: earliest.Unix()}
}

// state reports whether the window is open at a Unix millisecond, and a later one until
// which that holds.
func (c *windowClock) state(at int64) (open bool, until int64) {
	const epochWeekday = 4 // 1 January 1970 was a Thursday.
	second := floorDiv(at, millisPerSecond)
	if second >= c.shift {
		c.offset, c.shift = offsetAt(c.zone, second)
	}
	wall := second + c.offset
	for day := floorDiv(wall, secondsPerDay); ; day++ {
		for _, h := range c.open[(day%daysPerWeek+daysPerWeek+epochWeekday)%daysPerWeek] {
			opens, closes := day*secondsPerDay+int64(h.from), day*secondsPerDay+int64(h.to)
			switch {
			case wall < opens:
				return false, min(opens-c.offset, c.shift) * millisPerSecond
			case wall < closes:
				return true, min(closes-c.offset, c.shift) * millisPerSecond
			}
		}
	}
}
