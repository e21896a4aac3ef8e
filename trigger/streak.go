package trigger

import "time"

const (
	// HoldAfter is how many attempts must fail in a row for a trigger to hold its runs.
	HoldAfter     = 20
	firstProbeGap = time.Second
	maxProbeGap   = 30 * time.Second
)

// Streak counts a trigger's failed attempts in a row, so that a workflow's outage does not
// use up the attempts of a whole backlog. The zero value is a healthy workflow.
type Streak struct {
	failures int
	gap      time.Duration
	// late is true if the workflow accepted the last run that failed. Then its accepting more shows nothing.
	late bool
	// NextProbe is when a holding trigger may try one run again.
	NextProbe time.Time
}

// Holding reports whether only probes may go out.
func (s Streak) Holding() bool { return s.failures >= HoldAfter }

// After returns the streak after an attempt's reply, or after its completion. probe says that the
// attempt went out as one.
func (s Streak) After(o *Outcome, probe bool, now time.Time) Streak {
	switch {
	case o.Accepted && s.late:
	case o.Error == "" || o.Final || o.Partial:
		return Streak{}
	default:
		s.failures, s.late = s.failures+1, o.Completed
	}
	switch {
	case s.Holding() && s.gap == 0:
		s.gap = firstProbeGap
	case probe && s.Holding():
		s.gap = min(2*s.gap, maxProbeGap)
	default:
		return s
	}
	s.NextProbe = now.Add(s.gap)
	return s
}
