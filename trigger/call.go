package trigger

import (
	"errors"
	"fmt"
	"regexp"
	"time"
)

// Call is what a target is given for one attempt.
type Call struct {
	Envelope *Envelope
	Now      time.Time
	// Token is the run token. It is empty unless the workflow's completion is callback.
	Token string
}

// Outcome is what came of one attempt.
type Outcome struct {
	// Error is empty if the attempt succeeded. It is valid UTF-8, without NUL and without secrets.
	Error     string
	Status    int
	Output    []byte
	OutputCut bool
	// Usage has passed CheckUsage.
	Usage map[string]int64
	// Final is the workflow's word that trying again is of no use.
	Final      bool
	RetryAfter time.Duration
	// Accepted is a 2xx under completion: callback. The work is not done yet.
	Accepted bool
	// Completed is true if the workflow had accepted the run, and this is its completion or time-out.
	Completed bool
	// Partial is true if the reply was a 207.
	Partial bool
}

// The causes with which a call's context ends, for errors.Is. Any other cause means that the
// worker is stopping or fenced, and that the attempt will be made again elsewhere.
var (
	// ErrCancelled asks the work to stop. The call returns when it has, or after CancelGrace.
	ErrCancelled = errors.New("cancelled")
	// ErrTerminated and ErrTimedOut end the work.
	ErrTerminated = errors.New("terminated")
	ErrTimedOut   = errors.New("timed out")
)

// CancelGrace is how long cancelled work is waited for.
const CancelGrace = 10 * time.Second

const maxUsageNames = 32

var usageName = regexp.MustCompile(`^[^\pC\x{FFFD}]{1,64}$`)

// CheckUsage refuses counts that the run log does not keep. Its error repeats no name.
func CheckUsage(usage map[string]int64) error {
	if len(usage) > maxUsageNames {
		return fmt.Errorf("it has %d names, and at most %d are kept", len(usage), maxUsageNames)
	}
	for name, count := range usage {
		if !usageName.MatchString(name) {
			return errors.New("a name is not 1 to 64 printable characters")
		}
		if count < 0 {
			return errors.New("a count is below 0")
		}
	}
	return nil
}
