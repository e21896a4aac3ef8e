package trigger

import "time"

// RateLimit lets no more than Runs start in any PerSeconds.
type RateLimit struct {
	Runs       int `json:"runs" required:"true" minimum:"1" maximum:"10000"`
	PerSeconds int `json:"perSeconds" required:"true" minimum:"1" maximum:"86400"`
}

// Period is the length of the limit's window.
func (l *RateLimit) Period() time.Duration { return time.Duration(l.PerSeconds) * time.Second }

// Opens returns when the next run may start, given the earlier starts, oldest first.
func (l *RateLimit) Opens(starts []time.Time) time.Time {
	if len(starts) < l.Runs {
		return time.Time{}
	}
	return starts[len(starts)-l.Runs].Add(l.Period())
}

// Record adds a start, and drops those that no longer count.
func (l *RateLimit) Record(starts []time.Time, now time.Time) []time.Time {
	for len(starts) >= l.Runs || len(starts) > 0 && now.Sub(starts[0]) > l.Period() {
		starts = starts[1:]
	}
	return append(starts, now)
}
