package db

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

// Claimant is a worker as the fence knows it. Its statements do nothing once its row is
// gone or has a higher epoch.
type Claimant struct{ NodeID, Epoch int64 }

// Claimed is a pending run that belongs to one worker.
type Claimed struct {
	ID, TriggerID uuid.UUID
	ProjectID     string
	// Due is when the run was scheduled, and ReadyAt when its next attempt may start.
	Due, ReadyAt time.Time
	Attempts     []trigger.Attempt
}

// Claim tells one claim of a run from the next, which follows a failed attempt.
type Claim struct {
	runID    uuid.UUID
	attempts int
}

// Claim returns the claim under which the run was read.
func (c *Claimed) Claim() Claim { return Claim{c.ID, len(c.Attempts)} }

// Compare orders runs as the queue does.
func (c *Claimed) Compare(other *Claimed) int {
	if order := c.ReadyAt.Compare(other.ReadyAt); order != 0 {
		return order
	}
	return bytes.Compare(c.ID[:], other.ID[:])
}

// Span is a stretch of the queue: the unclaimed runs of some slots that are ready between two times.
type Span struct {
	Slots    []trigger.Slot
	From, To time.Time
	// FromID is the first id to read of those that are ready at From.
	FromID uuid.UUID
}

// Earliest returns when the first run in a span is ready, if there is one. It writes nothing.
func (s *Store) Earliest(ctx context.Context, span Span) (time.Time, bool, error) {
	times, err := s.q.PendingEarliest(ctx, query.PendingEarliestParams{Slots: span.Slots, ReadyFrom: span.From, FromID: span.FromID, ReadyBy: span.To})
	if len(times) == 0 {
		return time.Time{}, false, wrap("look for runs", err)
	}
	return times[0], true, nil
}

// Claim takes the first runs of a span, and returns them in order.
func (s *Store) Claim(ctx context.Context, c Claimant, span Span, limit int) ([]Claimed, error) {
	rows, err := s.q.PendingClaim(ctx, query.PendingClaimParams{
		NodeID: c.NodeID, Epoch: c.Epoch, MaxRows: int32(limit),
		Slots: span.Slots, ReadyFrom: span.From, FromID: span.FromID, ReadyBy: span.To,
	})
	return inOrder(convert("claim runs", rows, err, toClaimed))
}

// Park gives claimed runs back, out of the way of Claim, until their workflow has room.
func (s *Store) Park(ctx context.Context, c Claimant, workflowID uuid.UUID, ids []uuid.UUID) error {
	return wrap("park runs", s.q.PendingPark(ctx, query.PendingParkParams{NodeID: c.NodeID, Epoch: c.Epoch, ParkedOn: workflowID, Ids: ids}))
}

// Ahead returns for each run the first of its trigger's earlier runs that are not finished.
func (s *Store) Ahead(ctx context.Context, ids []uuid.UUID, limit int) (map[uuid.UUID][]uuid.UUID, error) {
	rows, err := s.q.PendingAhead(ctx, int32(limit), ids)
	ahead := make(map[uuid.UUID][]uuid.UUID, len(rows))
	for _, row := range rows {
		ahead[row.ID] = row.Ahead
	}
	return ahead, wrap("list earlier runs", err)
}

// ClaimParked takes the first runs that are parked on a workflow, and returns them in order.
func (s *Store) ClaimParked(ctx context.Context, c Claimant, slots []trigger.Slot, workflowID uuid.UUID, limit int) ([]Claimed, error) {
	rows, err := s.q.PendingClaimParked(ctx, query.PendingClaimParkedParams{
		NodeID: c.NodeID, Epoch: c.Epoch, Slots: slots, ParkedOn: workflowID, MaxRows: int32(limit),
	})
	return inOrder(convert("claim parked runs", rows, err, func(row *query.PendingClaimParkedRow) (Claimed, error) {
		return toClaimed((*query.PendingClaimRow)(row))
	}))
}

// Whereabouts is where a pending run is: with a worker, or in the queue at ReadyAt.
type Whereabouts struct {
	Claimed bool
	ReadyAt time.Time
}

// Locate returns the whereabouts of those runs that are still pending.
func (s *Store) Locate(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]Whereabouts, error) {
	rows, err := s.q.PendingWhereabouts(ctx, ids)
	found := make(map[uuid.UUID]Whereabouts, len(rows))
	for _, row := range rows {
		found[row.ID] = Whereabouts{row.Claimed, row.ReadyAt}
	}
	return found, wrap("locate runs", err)
}

func toClaimed(row *query.PendingClaimRow) (Claimed, error) {
	attempts, err := toAttempts(row.Attempts)
	return Claimed{row.ID, row.TriggerID, row.ProjectID, row.DueAt.UTC(), row.ReadyAt, attempts}, err
}

func toAttempts(stored []byte) ([]trigger.Attempt, error) {
	attempts := []trigger.Attempt{}
	if stored == nil {
		return attempts, nil
	}
	err := json.Unmarshal(stored, &attempts)
	return attempts, err
}

// inOrder sorts what an UPDATE returned, which has no order of its own.
func inOrder(runs []Claimed, err error) ([]Claimed, error) {
	slices.SortFunc(runs, func(a, b Claimed) int { return a.Compare(&b) })
	return runs, err
}
