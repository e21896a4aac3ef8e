package api

import (
	"context"
	"time"

	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
	"github.com/belfry/belfry/trigger/schedule"
)

// PreviewRequest is the body of PreviewSchedule.
type PreviewRequest struct {
	schedule.Timing
	After *time.Time `json:"after" doc:"Default: now"`
	Count int        `json:"count" minimum:"1" maximum:"1000" default:"5"`
}

// PreviewSchedule describes a schedule and lists its next times, without spread.
func (s *Service) PreviewSchedule(_ context.Context, c Caller, body []byte) (schedule.Preview, error) {
	if err := c.need(trigger.Viewer); err != nil {
		return schedule.Preview{}, err
	}
	in, problems := input.New[PreviewRequest](body)
	if in.After == nil {
		in.After = new(s.now())
	}
	compiled, err := in.Compile(*in.After)
	if trigger.AddScheduleProblems(err, &problems); len(problems) > 0 {
		return schedule.Preview{}, problems
	}
	return compiled.Preview(*in.After, in.Count)
}
