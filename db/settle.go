package db

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

// Result is a claimed run after an attempt, or after the decision not to make one.
type Result struct {
	trigger.Run
	Claim Claim
	// Letters are the events of a failed run.
	Letters []trigger.DeadLetter
}

// Settle moves finished runs to the log, and gives retrying ones back to the queue until
// their RetryAt. It is safe to repeat, and does nothing once the node is fenced.
func (s *Store) Settle(ctx context.Context, nodeID int64, results []Result) error {
	const op = "settle runs"
	finished := query.PendingSettleParams{NodeID: nodeID}
	retrying := query.PendingDeferParams{NodeID: nodeID}
	for i := range results {
		r := &results[i]
		attempts, err := json.Marshal(r.Attempts)
		if err != nil {
			return fmt.Errorf("%s: %w", op, err)
		}
		if r.State.Finished() {
			addFinished(&finished, r, attempts)
			continue
		}
		retrying.Ids = append(retrying.Ids, r.ID)
		retrying.Attempts = append(retrying.Attempts, string(attempts))
		retrying.ReadyAts = append(retrying.ReadyAts, r.RetryAt)
	}

	if len(retrying.Ids) > 0 {
		if err := s.q.PendingDefer(ctx, retrying); err != nil {
			return wrap(op, err)
		}
	}
	if len(finished.Ids) == 0 {
		return nil
	}
	return s.logging(ctx, func() error { return wrap(op, s.q.PendingSettle(ctx, finished)) })
}

func addFinished(p *query.PendingSettleParams, r *Result, attempts []byte) {
	p.Ids = append(p.Ids, r.ID)
	p.TriggerIds = append(p.TriggerIds, r.TriggerID)
	p.WorkflowIds = append(p.WorkflowIds, orZero(r.WorkflowID))
	p.ScheduledAts = append(p.ScheduledAts, r.ScheduledAt)
	p.FinishedAts = append(p.FinishedAts, r.FinishedAt)
	p.OutputCuts = append(p.OutputCuts, r.OutputCut)
	p.ProjectIds = append(p.ProjectIds, r.ProjectID)
	p.States = append(p.States, string(r.State))
	p.Errors = append(p.Errors, r.Error)
	p.Attempts = append(p.Attempts, attempts)
	p.Inputs = append(p.Inputs, r.Input)
	p.Outputs = append(p.Outputs, r.Output)
	for _, letter := range r.Letters {
		p.DeadIds = append(p.DeadIds, letter.ID)
		p.DeadRunIds = append(p.DeadRunIds, letter.RunID)
		p.DeadTriggerIds = append(p.DeadTriggerIds, letter.TriggerID)
		p.DeadWorkflowIds = append(p.DeadWorkflowIds, orZero(letter.WorkflowID))
		p.DeadCreatedAts = append(p.DeadCreatedAts, letter.CreatedAt)
		p.DeadProjectIds = append(p.DeadProjectIds, letter.ProjectID)
		p.DeadErrors = append(p.DeadErrors, letter.Error)
		p.DeadEvents = append(p.DeadEvents, letter.Event.Append(nil))
	}
}

// MarkRunning records that attempts of claimed runs are under way, and since when.
func (s *Store) MarkRunning(ctx context.Context, nodeID int64, ids []uuid.UUID, since []time.Time) error {
	return wrap("mark runs as running", s.q.PendingMarkRunning(ctx, since, ids, nodeID))
}
