package schedule

import (
	"fmt"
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
	if cron, ok := s.series.(*calendar); ok && cron.days.either {
		warnings = append(warnings, "day of month and day of week are both restricted, so the schedule runs on days "+
			"that match either one; set one of them to *, or write MON#1 for a day such as the first Monday")
	}
	if _, ok := s.Next(now); ok {
		return warnings
	}
	if at, ok := s.series.(instant); ok {
		return append(warnings, fmt.Sprintf("%s has already passed, so the schedule will not run", at))
	}
	return append(warnings, fmt.Sprintf("no matching time comes in %s before the year 10000, so the schedule will not run", s.Zone()))
}
