package schedule

const (
	secondsPerMinute = 60
	secondsPerHour   = 60 * secondsPerMinute
	secondsPerDay    = 24 * secondsPerHour
)

// timeRule picks times of day, which it counts in seconds from midnight. None of its sets is empty.
type timeRule struct{ hours, minutes, seconds set }

func splitTime(t int) (hour, minute, second int) {
	return t / secondsPerHour, t % secondsPerHour / secondsPerMinute, t % secondsPerMinute
}

func joinTime(hour, minute, second int) int {
	return hour*secondsPerHour + minute*secondsPerMinute + second
}

// first returns the first match at t or later in the day.
func (r timeRule) first(t int) (int, bool) {
	hour, minute, second := splitTime(t)
	if r.hours.has(hour) {
		if later := r.seconds.from(second); later != 0 && r.minutes.has(minute) {
			return joinTime(hour, minute, later.lowest()), true
		}
		if later := r.minutes.from(minute + 1); later != 0 {
			return joinTime(hour, later.lowest(), r.seconds.lowest()), true
		}
	}
	later := r.hours.from(hour + 1)
	return joinTime(later.lowest(), r.minutes.lowest(), r.seconds.lowest()), later != 0
}

func (r timeRule) perDay() int { return r.hours.size() * r.minutes.size() * r.seconds.size() }
