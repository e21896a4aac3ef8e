package db

import (
	"bytes"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

// CreateStart stores a start, unless its trigger has one under the key. It returns the id of
// whichever is stored, or fails with ErrOtherRequest if that came from another request.
func (s *Store) CreateStart(ctx context.Context, start *trigger.Start, key string, request []byte) (uuid.UUID, error) {
	requestHash := hashOf(request)
	row, err := s.q.StartInsert(ctx, query.StartInsertParams{
		ID: start.ID, TriggerID: start.TriggerID, RunID: start.RunID, StartedBy: start.StartedBy, StartAt: start.StartAt,
		CreatedAt: start.CreatedAt, Slot: trigger.SlotOf(start.TriggerID), ProjectID: start.ProjectID, Reference: start.Reference,
		KeyHash: hashOf([]byte(key)), RequestHash: requestHash, Data: start.Data,
	})
	if err == nil && !bytes.Equal(row.RequestHash, requestHash) {
		return uuid.Nil, ErrOtherRequest
	}
	return row.ID, wrap("create scheduled start", err)
}

// Starts lists scheduled starts, newest first. An empty reference or state chooses all.
func (s *Store) Starts(ctx context.Context, f LogFilter, reference, state string) ([]trigger.Start, error) {
	rows, err := s.q.StartList(ctx, query.StartListParams{
		FromID: f.From, BeforeID: f.Before, ProjectID: f.ProjectID, TriggerID: f.TriggerID, StartedBy: f.StartedBy,
		Reference: reference, State: state, MaxRows: int32(f.Limit),
	})
	return convert("list scheduled starts", rows, err, func(row *query.Start) (trigger.Start, error) {
		start := trigger.Start{
			ID: row.ID, ProjectID: row.ProjectID, TriggerID: row.TriggerID, StartAt: row.StartAt.UTC(), Data: row.Data,
			Reference: row.Reference, State: row.State, Version: row.Version, CreatedAt: row.CreatedAt.UTC(), StartedBy: row.StartedBy,
		}
		if row.State == trigger.StartStarted {
			start.RunID = row.RunID
		}
		return start, nil
	})
}

// Start returns one scheduled start.
func (s *Store) Start(ctx context.Context, id uuid.UUID) (trigger.Start, error) {
	return first(s.Starts(ctx, LogFilter{From: id, Before: successor(id), Limit: 1}, "", ""))
}

// LockStart returns a start that nobody else can change or queue until the transaction ends.
func (s *Store) LockStart(ctx context.Context, id uuid.UUID) (trigger.Start, error) {
	if err := s.q.StartLock(ctx, id); err != nil {
		return trigger.Start{}, wrap("lock scheduled start", err)
	}
	return s.Start(ctx, id)
}

// ChangeStart gives a locked start the state, time and run id of start, and its next version.
// It reports false, and changes nothing, if a worker has got to its run.
func (s *Store) ChangeStart(ctx context.Context, start *trigger.Start) (bool, error) {
	stage := "waiting"
	if start.State == trigger.StartCancelled {
		stage = "cancelled"
	}
	changed, err := s.q.StartChange(ctx, query.StartChangeParams{ID: start.ID, Stage: stage, StartAt: start.StartAt, RunID: start.RunID})
	return changed > 0, wrap("change scheduled start", err)
}

// QueueStarts makes runs of the starts that are due within trigger.PlanAhead: of all, or of
// only one. The hint is about those that cannot wait for a poll.
func (s *Store) QueueStarts(ctx context.Context, only *uuid.UUID, now time.Time, limit int) (queued int, urgent Hint, err error) {
	rows, err := s.q.StartsQueue(ctx, query.StartsQueueParams{
		Kind: int16(trigger.KindStart), DueBy: now.Add(trigger.PlanAhead), ID: only, MaxRows: int32(limit),
	})
	for _, row := range rows {
		if row.ReadyAt.Before(now.Add(trigger.EditGrace)) {
			urgent = urgent.With(RunsHint(row.Slot))
		}
	}
	return len(rows), urgent, wrap("queue scheduled starts", err)
}
