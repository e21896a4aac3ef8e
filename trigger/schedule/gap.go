package schedule

import "time"

// How far past its first occurrence MinGap follows a schedule. Dates and weekdays
// repeat after 28 years.
const (
	calendarReach = 28 * 366 * millisPerDay
	windowReach   = 5 * 366 * millisPerDay
)

// MinGap returns the shortest gap between two consecutive occurrences after the given
// time, leaving out gaps that only a daylight-saving shift makes. It reports false if
// there are fewer than two. It looks at 28 years of a cron or a calendar, and at 5
// years of a period in a window.
func (s *Schedule) MinGap(after time.Time) (gap time.Duration, ok bool) {
	first, ok := s.first(milliAfter(after), s.to)
	if !ok {
		return 0, false
	}
	second, ok := s.first(first+1, s.to)
	if !ok {
		return 0, false
	}
	least := second - first
	if u := calendarsOf(s.runs); u != nil {
		// On the wall, every day has 24 hours.
		last := min(s.to-1, first+calendarReach)
		if t := newCensus(u).between(u.everyone(), s.wallAt(first), s.wallAt(last)+1); t.count > 1 {
			least = t.gap * millisPerSecond
		}
	} else if every, periodic := s.form.(interval); periodic {
		for at := second; least > every.period; {
			next, ok := s.first(at+1, first+windowReach)
			if !ok {
				break
			}
			least, at = min(least, next-at), next
		}
	}
	// Sub holds a gap of centuries at the longest Duration.
	return time.UnixMilli(least).Sub(time.UnixMilli(0)), true
}

func (s *Schedule) wallAt(milli int64) int64 {
	second := floorDiv(milli, millisPerSecond)
	offset, _ := offsetAt(s.zone, second)
	return second + offset
}
