package schedule

import (
	"fmt"
	"strings"
	"time"
)

// interval is the series start, start+period, and so on, in Unix milliseconds.
type interval struct {
	start, period int64
	// offset is how far a spec moves the series from the Unix epoch. Only words use it.
	offset int64
}

func parseEvery(args []string, anchor time.Time) (series, error) {
	const fix = "write one duration in h, m and s with no spaces, such as @every 1h30m (a day is 24h)"
	if len(args) == 0 {
		return nil, refuse("@every has no duration", fix)
	}
	text := strings.Join(args, " ")
	period, err := time.ParseDuration(strings.ToLower(text))
	switch {
	case err != nil:
		return nil, refuse(fmt.Sprintf("@every %q is not a duration, or is over 292 years", text), fix)
	case period < time.Second:
		return nil, refuse(fmt.Sprintf("@every %q is shorter than a second", text), "use 1s or more")
	case period%time.Millisecond != 0:
		return nil, refuse(fmt.Sprintf("@every %q is not a whole number of milliseconds", text), "round it to milliseconds")
	}
	// Rounding the anchor down keeps the phase when storage drops its nanoseconds.
	return interval{start: anchor.UnixMilli() + period.Milliseconds(), period: period.Milliseconds()}, nil
}

// before returns the number of occurrences before t.
func (v interval) before(t int64) int64 { return max(0, ceilDiv(t-v.start, v.period)) }

func (v interval) first(from, to int64) (int64, bool) {
	at := v.start + v.before(from)*v.period
	return at, at < to
}

func (v interval) count(from, to int64) int64 { return v.before(to) - v.before(from) }

func (v interval) describe() string {
	words := durationWords(v.period)
	if unit, one := strings.CutPrefix(words, "1 "); one && !strings.Contains(unit, " ") {
		words = unit
	}
	if v.offset != 0 {
		words += ", offset by " + durationWords(v.offset)
	}
	return "Every " + words
}
