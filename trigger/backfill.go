package trigger

import (
	"fmt"
	"time"

	"github.com/belfry/belfry/trigger/input"
)

// Past returns the occurrences from one time to another, both included, if the trigger's
// backfill settings allow that many. It counts them before it lists any.
func (tl Timeline) Past(from, to, now time.Time) ([]Occurrence, error) {
	limits, before := tl.trigger.Backfill, from.Add(-time.Nanosecond)
	switch {
	case to.Before(from):
		return nil, input.Refuse("to", "it is before from", "swap them")
	case to.After(now):
		return nil, input.Refuse("to", "it is in the future", "backfill only times that have passed")
	case to.Sub(from) > time.Duration(limits.MaxWindowSeconds)*time.Second:
		return nil, input.Refuse("from", fmt.Sprintf("the range is longer than backfill.maxWindowSeconds, which is %d", limits.MaxWindowSeconds),
			"split it, or raise the limit")
	}
	count := tl.Schedule.Count(before, to)
	if count > int64(limits.MaxActions) {
		return nil, input.Refuse("from", fmt.Sprintf("the range has %d occurrences, and backfill.maxActions is %d", count, limits.MaxActions),
			"split it, or raise the limit")
	}
	past := make([]Occurrence, 0, count)
	for at := tl.next(before); !at.IsZero() && !at.After(to); at = tl.next(at) {
		past = append(past, Occurrence{At: at, Due: earlier(tl.due(at), now)})
	}
	return past, nil
}
