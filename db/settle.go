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
	Claim
	// State is Running for a run that waits for its completion.
	State      trigger.State
	WorkflowID uuid.UUID
	OrderKey   trigger.OrderKey
	Attempts   []trigger.Attempt
	// At is when the run finished, or else when it is to be claimed again.
	At    time.Time
	Error string
	// LetterID is for the dead letter of a failed run.
	LetterID uuid.UUID
	// Payload is the trigger's, if the workflow was given that as the event's data.
	Payload   json.RawMessage
	Output    []byte
	OutputCut bool
}

// Settle moves finished runs to the log and the events of failed ones to the dead letters,
// and gives the others back to the queue. It is safe to repeat, and does nothing once the
// node is fenced.
func (s *Store) Settle(ctx context.Context, nodeID int64, results []Result) error {
	const op = "settle runs"
	finished := query.PendingSettleParams{NodeID: nodeID}
	deferred := query.PendingDeferParams{NodeID: nodeID}
	for i := range results {
		r := &results[i]
		attempts, err := trigger.EncodeAttempts(r.Attempts)
		if err != nil {
			return fmt.Errorf("%s: %w", op, err)
		}
		if r.State.Finished() {
			addFinished(&finished, r, attempts)
		} else {
			addDeferred(&deferred, r, attempts)
		}
	}

	if len(deferred.Ids) > 0 {
		if err := s.q.PendingDefer(ctx, deferred); err != nil {
			return wrap(op, err)
		}
	}
	if len(finished.Ids) == 0 {
		return nil
	}
	return s.logging(ctx, func() error { return wrap(op, s.q.PendingSettle(ctx, finished)) })
}

func addDeferred(p *query.PendingDeferParams, r *Result, attempts []byte) {
	p.Ids = append(p.Ids, r.ID)
	p.Turns = append(p.Turns, r.turn)
	p.Attempts = append(p.Attempts, string(attempts))
	p.ReadyAts = append(p.ReadyAts, r.At)
	p.Awaitings = append(p.Awaitings, r.State == trigger.Running)
	p.OrderKeys = append(p.OrderKeys, r.OrderKey)
}

func addFinished(p *query.PendingSettleParams, r *Result, attempts []byte) {
	p.Ids = append(p.Ids, r.ID)
	p.WorkflowIds = append(p.WorkflowIds, r.WorkflowID)
	p.FinishedAts = append(p.FinishedAts, r.At)
	p.OutputCuts = append(p.OutputCuts, r.OutputCut)
	p.States = append(p.States, string(r.State))
	p.Errors = append(p.Errors, r.Error)
	p.Attempts = append(p.Attempts, attempts)
	p.Payloads = append(p.Payloads, r.Payload)
	p.Outputs = append(p.Outputs, r.Output)
	if r.State == trigger.Failed {
		p.FailedIds = append(p.FailedIds, r.ID)
		p.LetterIds = append(p.LetterIds, r.LetterID)
	}
}

// Mark says that an attempt of a claimed run is under way.
type Mark struct {
	RunID    uuid.UUID
	Since    time.Time
	OrderKey trigger.OrderKey
}

// MarkRunning records marks.
func (s *Store) MarkRunning(ctx context.Context, nodeID int64, marks []Mark) error {
	p := query.PendingMarkRunningParams{NodeID: nodeID}
	for _, m := range marks {
		p.Ids, p.Sinces, p.OrderKeys = append(p.Ids, m.RunID), append(p.Sinces, m.Since), append(p.OrderKeys, m.OrderKey)
	}
	return wrap("mark runs as running", s.q.PendingMarkRunning(ctx, p))
}

// Holds lists the triggers whose runs a worker is holding back.
type Holds struct{ TargetDown, RateLimited []uuid.UUID }

// PublishHolds replaces a worker's holds.
func (s *Store) PublishHolds(ctx context.Context, nodeID int64, h Holds) error {
	return wrap("publish holds", s.q.HoldsPut(ctx, h.TargetDown, h.RateLimited, nodeID))
}

// HoldsOf reports whether any worker is holding back a trigger's runs, and why.
func (s *Store) HoldsOf(ctx context.Context, triggerID uuid.UUID) (targetDown, rateLimited bool, err error) {
	row, err := s.q.HoldsOf(ctx, triggerID)
	return row.TargetDown, row.RateLimited, wrap("read holds", err)
}
