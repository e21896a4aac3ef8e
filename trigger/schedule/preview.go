package schedule

import (
	"fmt"
	"slices"
	"time"
)

const (
	// DefaultPreview is the number of occurrences to show when none is asked for.
	DefaultPreview = 5
	// MaxPreview is the most occurrences that one preview lists.
	MaxPreview = 1000
)

// Preview shows what a schedule will do. Its slices are never nil.
type Preview struct {
	Description string      `json:"description"`
	Next        []time.Time `json:"next"`
	Warnings    []string    `json:"warnings"`
}

// CheckPreviewCount returns the [*Error] that [Schedule.Preview] gives for a count out of range.
func CheckPreviewCount(count int) error {
	if count >= 1 && count <= MaxPreview {
		return nil
	}
	return &Error{
		Field: inCount,
		Cause: fmt.Sprintf("count %d is out of range", count),
		Fix:   fmt.Sprintf("ask for 1 to %d times", MaxPreview),
	}
}

// Preview lists up to count occurrences after the given time, without spread.
func (s *Schedule) Preview(after time.Time, count int) (Preview, error) {
	if err := CheckPreviewCount(count); err != nil {
		return Preview{}, err
	}
	preview := Preview{Description: s.Description(), Next: make([]time.Time, 0, count), Warnings: s.Warnings(after)}
	for range count {
		next, ok := s.Next(after)
		if !ok {
			break
		}
		preview.Next = append(preview.Next, next)
		after = next
	}
	return preview, nil
}

// Warnings lists what is valid but probably not what the author meant. It is never nil.
func (s *Schedule) Warnings(now time.Time) []string {
	warnings := []string{}
	written := calendarsOf(s.form)
	if slices.ContainsFunc(written, func(c *calendar) bool { return c.days.either }) {
		warnings = append(warnings, "day of month and day of week are both restricted, so the schedule runs on days "+
			"that match either one; set one of them to *, or write MON#1 for a day such as the first Monday")
	}
	for i, c := range written {
		if !slices.Contains(calendarsOf(s.runs), c) {
			warnings = append(warnings, fmt.Sprintf("no time of %s falls in the window, so it adds no runs", item(inExpressions, i)))
		}
	}
	if _, ok := s.Next(now); !ok {
		warnings = append(warnings, s.whyOver(now)+", so the schedule will not run")
	}
	return warnings
}

// whyOver says why no occurrence follows now.
func (s *Schedule) whyOver(now time.Time) string {
	at, once := s.form.(instant)
	switch ends := s.to < horizon.UnixMilli(); {
	case once && int64(at) < milliAfter(now):
		return fmt.Sprintf("%s has already passed", at)
	case ends && s.to <= milliAfter(now):
		return fmt.Sprintf("endAt %s has already passed", instant(s.to-1))
	case ends:
		return fmt.Sprintf("no occurrence is left before endAt %s", instant(s.to-1))
	case s.window != nil:
		return "no further occurrence was found in the window"
	default:
		return fmt.Sprintf("no matching time comes in %s from now on", s.Zone())
	}
}
