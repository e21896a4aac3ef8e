package schedule

import (
	"errors"
	"fmt"
	"strconv"
)

// The inputs that an [Error] can name, with the parts of spec and window below them.
const (
	inSchedule    = "schedule"
	inSpec        = "spec"
	inExpressions = "spec.expressions"
	inTimezone    = "timezone"
	inStartAt     = "startAt"
	inEndAt       = "endAt"
	inWindow      = "window"
	inSpread      = "spreadSeconds"
	inCount       = "count"
)

// Error is a refusal. Field is a JSON path in a [Timing], such as "schedule" or
// "spec.expressions[2]"; from [Schedule.Preview] it is "count".
type Error struct{ Field, Cause, Fix string }

func (e *Error) Error() string { return e.Cause + "; " + e.Fix }

// refuse returns a refusal of the schedule's text.
func refuse(cause, fix string) error {
	return &Error{Field: inSchedule, Cause: cause, Fix: fix}
}

// refusals collects what is wrong with one [Timing].
type refusals []error

func (r *refusals) add(field, cause, fix string) { *r = append(*r, &Error{field, cause, fix}) }

// within reports whether a number is from low to high, and refuses it if not.
func (r *refusals) within(field string, n, low, high int) bool {
	if n < low || n > high {
		r.add(field, fmt.Sprintf("%d is out of range", n), fmt.Sprintf("use %d to %d", low, high))
	}
	return low <= n && n <= high
}

func (r refusals) err() error {
	if len(r) == 1 {
		return r[0]
	}
	return errors.Join(r...)
}

func item(list string, i int) string { return list + "[" + strconv.Itoa(i) + "]" }
