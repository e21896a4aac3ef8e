package api

import (
	"bytes"
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// RunView is a run as users see it.
type RunView struct {
	trigger.Run
	StartedAt    time.Time        `json:"startedAt,omitzero" doc:"Of the first attempt"`
	Usage        map[string]int64 `json:"usage,omitempty" doc:"The sum over its attempts"`
	Output       json.RawMessage  `json:"output,omitempty" doc:"The last reply: itself if it is JSON, or else as a string"`
	OutputBase64 []byte           `json:"outputBase64,omitempty" doc:"The last reply, if it is not text"`
}

// LogQuery chooses runs or dead letters.
type LogQuery struct {
	ProjectPaging
	TriggerID  string `query:"triggerId"`
	WorkflowID string `query:"workflowId"`
	Period
}

// Period chooses by time.
type Period struct {
	Since string `query:"since" doc:"RFC 3339, inclusive. A run's time is when it came due or was accepted."`
	Until string `query:"until" doc:"RFC 3339, exclusive"`
}

// RunQuery chooses runs.
type RunQuery struct {
	LogQuery
	State trigger.State `query:"state" enum:"scheduled,running,retrying,succeeded,failed,cancelled,skipped,missed"`
}

func showRun(run *trigger.Run) (RunView, string) {
	view := RunView{Run: *run}
	view.Output, view.OutputBase64 = trigger.Present(run.Output)
	if len(run.Attempts) > 0 {
		view.StartedAt = run.Attempts[0].StartedAt
	}
	for _, attempt := range run.Attempts {
		for name, count := range attempt.Usage {
			if view.Usage == nil {
				view.Usage = map[string]int64{}
			}
			view.Usage[name] += min(count, math.MaxInt64-view.Usage[name])
		}
	}
	return view, run.ID.String()
}

// GetRun returns one run.
func (s *Service) GetRun(ctx context.Context, c Caller, id string) (RunView, error) {
	role, only := c.reading()
	if err := c.need(role); err != nil {
		return RunView{}, err
	}
	run, err := s.store.Run(ctx, input.ID(id))
	if err == nil && only != nil && (run.StartedBy == nil || *run.StartedBy != *only) {
		err = db.ErrNotFound
	}
	view, _ := showRun(&run)
	return view, c.found("run", id, run.ProjectID, err)
}

// ListRuns lists runs, newest first. Those that are planned and not yet due are left out,
// unless the state or until asks for them.
func (s *Service) ListRuns(ctx context.Context, c Caller, q RunQuery) (Page[RunView], error) {
	if q.Until == "" && q.State == "" {
		// The margin is for a run that was accepted just now, by a replica whose clock is a little ahead.
		q.Until = s.now().Add(50 * time.Millisecond).Format(time.RFC3339Nano)
	}
	role, only := c.reading()
	filter, err := s.logFilter(ctx, c, role, q.LogQuery)
	filter.StartedBy = only
	if err != nil {
		return Page[RunView]{}, err
	}
	rows, err := s.store.Runs(ctx, filter, q.State)
	return pageOf(q.Paging, rows, showRun), err
}

// ListDeadLetters lists dead letters, newest first.
func (s *Service) ListDeadLetters(ctx context.Context, c Caller, q LogQuery) (Page[trigger.DeadLetter], error) {
	filter, err := s.logFilter(ctx, c, trigger.Viewer, q)
	if err != nil {
		return Page[trigger.DeadLetter]{}, err
	}
	rows, err := s.store.DeadLetters(ctx, filter)
	return pageOf(q.Paging, rows, func(l *trigger.DeadLetter) (trigger.DeadLetter, string) { return *l, l.ID.String() }), err
}

// logFilter turns times and the cursor into a range of ids, which sort by time.
func (s *Service) logFilter(ctx context.Context, c Caller, role trigger.Role, q LogQuery) (db.LogFilter, error) {
	projectID, before, err := s.listing(ctx, c, role, q.ProjectPaging)
	if err != nil {
		return db.LogFilter{}, err
	}
	var problems input.Problems
	bound := func(field, text string, otherwise uuid.UUID) uuid.UUID {
		if text == "" {
			return otherwise
		}
		// The + of an offset that was not escaped in the query arrives as a space.
		at, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1))
		if err != nil {
			problems.Add(field, input.Quote(text)+" is not a time", "write it like 2027-03-01T02:30:00Z")
		}
		return trigger.IDAt(at, uuid.Nil)
	}
	filter := db.LogFilter{
		From: bound("since", q.Since, uuid.Nil), Before: bound("until", q.Until, uuid.Max),
		TriggerID: optionalID(q.TriggerID), WorkflowID: optionalID(q.WorkflowID), Limit: q.fetch(),
	}
	if before != uuid.Nil {
		filter.Before = slices.MinFunc([]uuid.UUID{before, filter.Before}, func(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) })
	}
	filter.ProjectID = q.narrowedBy(c, projectID, filter.TriggerID, filter.WorkflowID)
	return filter, problems.Err()
}
