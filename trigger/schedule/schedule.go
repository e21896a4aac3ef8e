// Package schedule turns a trigger's [Timing] into the instants at which it runs.
//
// It reads no clock, and does no I/O beyond loading each time zone once. Every
// form compiles to a [Schedule], whose occurrences are whole milliseconds in the
// years 0 to 9999.
package schedule

import "time"

// The instants that RFC 3339 can write.
var (
	earliest = time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC)
	horizon  = time.Date(10000, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// series is a set of instants. Arguments and results are Unix milliseconds, and
// a range holds from but not to.
type series interface {
	first(from, to int64) (int64, bool)
	count(from, to int64) int64
	describe() string
}

// Schedule is a compiled schedule. It never changes, so goroutines may share it.
type Schedule struct {
	// form is what the text or the spec says, and runs is the part of it in the window.
	form, runs series
	zone       *time.Location
	// window is nil if there is none.
	window *window
	// from and to are startAt and endAt, as a range of Unix milliseconds.
	from, to int64
	// spreadSeconds is how many seconds runs are spread over; 0 pins them.
	spreadSeconds uint32
	spreadChosen  bool
}

// Next returns the first occurrence strictly after the given time, in UTC and
// without spread. It reports false if none is left, or if a search that cannot
// be exact gives up; see maxLaps and maxMisses.
func (s *Schedule) Next(after time.Time) (time.Time, bool) {
	at, ok := s.first(milliAfter(after), s.to)
	if !ok {
		return time.Time{}, false
	}
	return time.UnixMilli(at).UTC(), true
}

// first returns the first occurrence in a range.
func (s *Schedule) first(from, to int64) (int64, bool) {
	if from, to = max(from, s.from), min(to, s.to); from >= to {
		return 0, false
	}
	return s.runs.first(from, to)
}

// Count returns the number of occurrences in (after, through]. Its cost follows
// the number of days in the range, whatever the number of occurrences.
func (s *Schedule) Count(after, through time.Time) int64 {
	from, to := max(milliAfter(after), s.from), min(milliAfter(through), s.to)
	if from >= to {
		return 0
	}
	return s.runs.count(from, to)
}

// Once reports whether the schedule is an @at.
func (s *Schedule) Once() bool {
	_, once := s.form.(instant)
	return once
}

// Zone returns the name of the zone in effect, spelled as IANA spells it.
func (s *Schedule) Zone() string { return s.zone.String() }

// Location returns the zone in effect.
func (s *Schedule) Location() *time.Location { return s.zone }

// milliAfter returns the first whole millisecond after t, held between earliest and horizon.
func milliAfter(t time.Time) int64 {
	switch {
	case t.Before(earliest):
		return earliest.UnixMilli()
	case t.Before(horizon):
		return t.UnixMilli() + 1
	default:
		return horizon.UnixMilli()
	}
}

// ceilDiv divides by a positive number, rounding up.
func ceilDiv(n, by int64) int64 {
	if n%by > 0 {
		return n/by + 1
	}
	return n / by
}

// floorDiv divides by a positive number, rounding down.
func floorDiv(n, by int64) int64 { return -ceilDiv(-n, by) }
