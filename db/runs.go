package db

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

// LogFilter chooses runs or dead letters whose ids are at least From and less than Before.
// Any other field chooses all if it is zero.
type LogFilter struct {
	From, Before          uuid.UUID
	ProjectID             string
	TriggerID, WorkflowID *uuid.UUID
	// StartedBy is the key that asked for the runs.
	StartedBy *uuid.UUID
	Limit     int
}

// Runs lists runs, finished or not, newest first: those in one state, or all if it is empty.
func (s *Store) Runs(ctx context.Context, f LogFilter, state trigger.State) ([]trigger.Run, error) {
	params := query.RunListParams{
		FromID: f.From, BeforeID: f.Before, ProjectID: f.ProjectID, TriggerID: f.TriggerID, WorkflowID: f.WorkflowID,
		StartedBy: f.StartedBy, State: string(state), MaxRows: int32(f.Limit),
	}
	// Pending runs are read first, so one that finishes meanwhile is seen twice, not never.
	var pending, logged []trigger.Run
	var err error
	if state == "" || !state.Finished() {
		if pending, err = s.pendingRuns(ctx, query.PendingListParams(params)); err != nil {
			return nil, err
		}
	}
	if state == "" || state.Finished() {
		rows, err := s.q.RunList(ctx, params)
		if logged, err = convert("list runs", rows, err, toLoggedRun); err != nil {
			return nil, err
		}
	}
	runs := slices.Concat(logged, pending)
	slices.SortStableFunc(runs, func(a, b trigger.Run) int { return bytes.Compare(b.ID[:], a.ID[:]) })
	runs = slices.CompactFunc(runs, func(a, b trigger.Run) bool { return a.ID == b.ID })
	return runs[:min(len(runs), f.Limit)], nil
}

// Run returns one run, finished or not.
func (s *Store) Run(ctx context.Context, id uuid.UUID) (trigger.Run, error) {
	run, err := first(s.pendingRuns(ctx, query.PendingListParams{FromID: id, BeforeID: successor(id), MaxRows: 1}))
	if !errors.Is(err, ErrNotFound) {
		return run, err
	}
	row, err := s.q.RunGet(ctx, id)
	return first(convert("get run", []query.Run{row}, err, toLoggedRun))
}

// LastRun is the latest finished run of a trigger, in brief.
type LastRun struct {
	ID          uuid.UUID     `json:"id"`
	State       trigger.State `json:"state"`
	ScheduledAt time.Time     `json:"scheduledAt"`
	FinishedAt  time.Time     `json:"finishedAt"`
	Error       string        `json:"error,omitempty"`
}

// LastRuns returns the last run of each trigger that has one in the log.
func (s *Store) LastRuns(ctx context.Context, triggerIDs []uuid.UUID) (map[uuid.UUID]*LastRun, error) {
	rows, err := s.q.RunsLatest(ctx, triggerIDs)
	last := make(map[uuid.UUID]*LastRun, len(rows))
	for _, row := range rows {
		last[row.TriggerID] = &LastRun{row.ID, trigger.State(row.State), trigger.Stamp(row.ScheduledAt), trigger.Stamp(row.FinishedAt), row.Error}
	}
	return last, wrap("get last runs", err)
}

// RecentStarts returns when the finished runs began that still count towards the triggers'
// rate limits, in no order.
func (s *Store) RecentStarts(ctx context.Context, limits map[uuid.UUID]*trigger.RateLimit, now time.Time) (map[uuid.UUID][]time.Time, error) {
	if len(limits) == 0 {
		return nil, nil
	}
	var ids []uuid.UUID
	var sinces []time.Time
	var counts []int32
	for id, limit := range limits {
		ids, sinces, counts = append(ids, id), append(sinces, now.Add(-limit.Period())), append(counts, int32(limit.Runs))
	}
	rows, err := s.q.RunsRecent(ctx, ids, sinces, counts)
	starts := map[uuid.UUID][]time.Time{}
	for _, row := range rows {
		if attempts, _ := toAttempts(row.Attempts); len(attempts) > 0 {
			starts[row.TriggerID] = append(starts[row.TriggerID], attempts[0].StartedAt)
		}
	}
	return starts, wrap("list recent runs", err)
}

// toInput returns a run's events, if its row has them.
func toInput(runID uuid.UUID, eventID *string, data []byte) []trigger.Event {
	if data == nil {
		return nil
	}
	return []trigger.Event{{ID: cmp.Or(orZero(eventID), runID.String()), Data: data}}
}

func (s *Store) pendingRuns(ctx context.Context, params query.PendingListParams) ([]trigger.Run, error) {
	rows, err := s.q.PendingList(ctx, params)
	return convert("list pending runs", rows, err, func(row *query.PendingListRow) (trigger.Run, error) {
		attempts, err := toAttempts(row.Attempts)
		run := trigger.Run{
			ID: row.ID, ProjectID: row.ProjectID, TriggerID: row.TriggerID, WorkflowID: row.WorkflowID,
			State: trigger.Scheduled, ScheduledAt: trigger.Stamp(row.DueAt), Attempts: attempts,
			Input: toInput(row.ID, row.EventID, row.Data), StartedBy: row.StartedBy,
		}
		if row.Awaiting {
			run.State = trigger.Running
		} else if row.RunningSince != nil {
			run.State = trigger.Running
			run.Attempts = append(run.Attempts, trigger.Attempt{Worker: orZero(row.Worker), StartedAt: trigger.Stamp(*row.RunningSince)})
		} else if len(attempts) > 0 {
			run.State, run.RetryAt, run.Error = trigger.Retrying, trigger.Stamp(row.ReadyAt), attempts[len(attempts)-1].Error
		}
		return run, err
	})
}

func toLoggedRun(row *query.Run) (trigger.Run, error) {
	attempts, err := toAttempts(row.Attempts)
	return trigger.Run{
		ID: row.ID, ProjectID: row.ProjectID, TriggerID: row.TriggerID, WorkflowID: row.WorkflowID, State: trigger.State(row.State),
		ScheduledAt: trigger.Stamp(row.ScheduledAt), FinishedAt: trigger.Stamp(row.FinishedAt), Attempts: attempts,
		Input: toInput(row.ID, row.EventID, row.Data), StartedBy: row.StartedBy,
		Output: row.Output, OutputCut: row.OutputCut, Error: row.Error, Count: row.Count,
	}, err
}

// successor returns the next id in order. That of uuid.Max is uuid.Nil, which no id is below.
func successor(id uuid.UUID) uuid.UUID {
	for i := len(id) - 1; i >= 0; i-- {
		if id[i]++; id[i] != 0 {
			break
		}
	}
	return id
}
