package schedule

import (
	"fmt"
	"strings"
	"time"
)

// interval is the series start, start+period, and so on, in Unix milliseconds.
type interval struct{ start, period int64 }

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
	units := []struct {
		name   string
		millis int64
	}{{"hour", 3_600_000}, {"minute", 60_000}, {"second", 1000}, {"millisecond", 1}}
	var parts []string
	rest := v.period
	for _, unit := range units {
		if v.period == unit.millis {
			return "Every " + unit.name
		}
		if n := rest / unit.millis; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, plural(unit.name, int(n))))
		}
		rest %= unit.millis
	}
	return "Every " + join(parts)
}
