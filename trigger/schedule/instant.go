package schedule

import (
	"fmt"
	"strings"
	"time"
)

// instant is a series of one occurrence, in Unix milliseconds.
type instant int64

func parseAt(args []string) (series, error) {
	const fix = "write a real date and time in RFC 3339, with Z or an offset, such as @at 2027-03-01T02:00:00Z"
	if len(args) == 0 {
		return nil, refuse("@at has no time", fix)
	}
	text := strings.Join(args, " ")
	at, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	if err != nil {
		return nil, refuse(fmt.Sprintf("@at %q is not a valid time", text), fix)
	}
	at = roundUp(at)
	if !writable(at) {
		return nil, refuse(fmt.Sprintf("@at %q is outside the years 0 to 9999 in UTC", text), "choose a time within them")
	}
	return instant(at.UnixMilli()), nil
}

// roundUp goes to a whole millisecond in UTC, so that a run never starts early.
func roundUp(t time.Time) time.Time { return roundDown(t.Add(time.Millisecond - 1)) }

func roundDown(t time.Time) time.Time { return t.Truncate(time.Millisecond).UTC() }

func writable(t time.Time) bool { return !t.Before(earliest) && t.Before(horizon) }

func (at instant) first(from, to int64) (int64, bool) {
	return int64(at), from <= int64(at) && int64(at) < to
}

func (at instant) count(from, to int64) int64 {
	if _, ok := at.first(from, to); ok {
		return 1
	}
	return 0
}

func (at instant) describe() string { return "Once, at " + at.String() }

func (at instant) String() string { return time.UnixMilli(int64(at)).UTC().Format(time.RFC3339Nano) }
