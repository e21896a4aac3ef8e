package schedule

// The inputs that an [Error] can name.
const (
	inSchedule = "schedule"
	inTimezone = "timezone"
	inCount    = "count"
)

// Error is a refusal. Field is "schedule", "timezone" or, from
// [Schedule.Preview], "count".
type Error struct{ Field, Cause, Fix string }

func (e *Error) Error() string { return e.Cause + "; " + e.Fix }

// refuse returns a refusal of the schedule's text.
func refuse(cause, fix string) error {
	return &Error{Field: inSchedule, Cause: cause, Fix: fix}
}
