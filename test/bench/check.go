package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// window is a span of due times in Unix nanoseconds, without its end.
type window struct{ from, to int64 }

// untimed holds the runs that have no scheduledAt.
var untimed = window{0, 1}

func between(from, to time.Time) window { return window{from.UnixNano(), to.UnixNano()} }

func (w window) holds(a arrival) bool { return w.from <= a.Due && a.Due < w.to }

// checkSound refuses a run that is unreadable, early or repeated, among n triggers or jobs.
func checkSound(arrivals []arrival, n int) error {
	type occurrence struct {
		seq int
		due int64
	}
	seen := make(map[occurrence]bool, len(arrivals))
	for _, a := range arrivals {
		key := occurrence{a.Seq, a.Due}
		switch {
		case a.Seq < 0 || a.Seq >= n:
			return fmt.Errorf("a request lacks the data or the scheduledAt that it should have: %+v", a)
		case a.At < a.Due:
			return fmt.Errorf("run %d arrived %v early", a.Seq, time.Duration(a.Due-a.At))
		case seen[key]:
			return fmt.Errorf("run %d arrived twice", a.Seq)
		}
		seen[key] = true
	}
	return nil
}

// checkOnce requires exactly one run for each due time, with that time and not before it.
func checkOnce(arrivals []arrival, due []time.Time) error {
	if err := checkSound(arrivals, len(due)); err != nil {
		return err
	}
	for _, a := range arrivals {
		if a.Due != due[a.Seq].UnixNano() {
			return fmt.Errorf("run %d was due at %v but says %v", a.Seq, due[a.Seq], time.Unix(0, a.Due))
		}
	}
	if len(arrivals) != len(due) {
		return fmt.Errorf("only %d of %d runs arrived", len(arrivals), len(due))
	}
	return nil
}

// checkEvents requires exactly one untimed run for each event, none before from[seq], which
// becomes its due time.
func checkEvents(arrivals []arrival, from []time.Time) error {
	for i, a := range arrivals {
		if !untimed.holds(a) {
			return fmt.Errorf("the run of event %d has a scheduledAt", a.Seq)
		}
		if a.Seq >= 0 && a.Seq < len(from) {
			arrivals[i].Due = from[a.Seq].UnixNano()
		}
	}
	return checkOnce(arrivals, from)
}

// checkMinutely requires of each of n triggers one run for each minute of the window, and returns
// those runs.
func checkMinutely(arrivals []arrival, n int, w window) ([]arrival, error) {
	if err := checkSound(arrivals, n); err != nil {
		return nil, err
	}
	inside := slices.DeleteFunc(slices.Clone(arrivals), func(a arrival) bool { return !w.holds(a) })
	due := make([][]int64, n)
	for _, a := range inside {
		due[a.Seq] = append(due[a.Seq], a.Due)
	}
	minutes := int(time.Duration(w.to-w.from) / time.Minute)
	for seq, times := range due {
		if len(times) != minutes {
			return nil, fmt.Errorf("trigger %d ran %d times in %d minutes", seq, len(times), minutes)
		}
		for _, at := range times {
			if time.Duration(at-times[0])%time.Minute != 0 {
				return nil, fmt.Errorf("two runs of trigger %d were due %v apart", seq, time.Duration(at-times[0]).Abs())
			}
		}
	}
	return inside, nil
}

// span is the time of the first arrival and of the last.
func span(arrivals []arrival) (first, last time.Time) {
	byTime := func(a, b arrival) int { return cmp.Compare(a.At, b.At) }
	return time.Unix(0, slices.MinFunc(arrivals, byTime).At), time.Unix(0, slices.MaxFunc(arrivals, byTime).At)
}

// lateness is a percentile of arrival minus due time in milliseconds, by nearest rank.
func lateness(arrivals []arrival, percentile int) float64 {
	late := make([]int64, len(arrivals))
	for i, a := range arrivals {
		late[i] = a.At - a.Due
	}
	slices.Sort(late)
	return float64(late[(len(late)*percentile+99)/100-1]) / float64(time.Millisecond)
}
