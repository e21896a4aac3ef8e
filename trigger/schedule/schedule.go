// Package schedule turns the text of a schedule into the instants at which it runs.
//
// It reads no clock, and does no I/O beyond loading each time zone once. Every
// form of text compiles to a [Schedule], whose occurrences are whole
// milliseconds in the years 0 to 9999.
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
	series series
	zone   *time.Location
	// spreadSeconds is how many seconds runs are spread over; 0 pins them.
	spreadSeconds uint32
}

// Next returns the first occurrence strictly after the given time, in UTC and
// without spread. It reports false if none is left.
func (s *Schedule) Next(after time.Time) (time.Time, bool) {
	at, ok := s.series.first(milliAfter(after), horizon.UnixMilli())
	if !ok {
		return time.Time{}, false
	}
	return time.UnixMilli(at).UTC(), true
}

// Count returns the number of occurrences in (after, through]. Its cost follows
// the number of months in the range, whatever the number of occurrences.
func (s *Schedule) Count(after, through time.Time) int64 {
	from, to := milliAfter(after), milliAfter(through)
	if from >= to {
		return 0
	}
	return s.series.count(from, to)
}

// Once reports whether the schedule is an @at.
func (s *Schedule) Once() bool {
	_, once := s.series.(instant)
	return once
}

// Zone returns the name of the zone in effect, spelled as IANA spells it.
func (s *Schedule) Zone() string { return s.zone.String() }

// Location returns the zone in effect.
func (s *Schedule) Location() *time.Location { return s.zone }

// Description says when the schedule runs, such as "At 07:30 on weekdays".
func (s *Schedule) Description() string { return s.series.describe() }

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
