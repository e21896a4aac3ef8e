package trigger

import "time"

const (
	// MaxRetryAfter caps the delay that a workflow may ask for.
	MaxRetryAfter = time.Hour
	// MaxInterruptions stops a run that takes down every worker that starts it.
	MaxInterruptions = 10
	// SuspectAfter is the number of interruptions from which a run may be their cause.
	SuspectAfter = 3
)

// Retry says whether, and how soon, a run is tried again after the last of its attempts failed.
func (r *Rules) Retry(attempts []Attempt, last Outcome) (delay time.Duration, again bool) {
	failures := len(attempts) - Interruptions(attempts)
	if last.Final || failures >= r.MaxAttempts {
		return 0, false
	}
	backoff := time.Duration(r.RetryDelayMs) * time.Millisecond << (failures - 1)
	return max(backoff, min(last.RetryAfter, MaxRetryAfter)), true
}

// Interruptions counts the attempts that Belfry itself cut short.
func Interruptions(attempts []Attempt) int {
	count := 0
	for _, attempt := range attempts {
		if attempt.Interrupted {
			count++
		}
	}
	return count
}
