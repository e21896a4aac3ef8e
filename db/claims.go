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
type Claimant struct {
	NodeID, Epoch int64
	// Snapshot is that of the last news that it read.
	Snapshot string
}

// Claim names a run, and tells one claim of it from the next, which follows an attempt.
type Claim struct {
	ID   uuid.UUID
	turn int32
}

// Returned reports whether a worker has had the run before, and may have started it.
func (c Claim) Returned() bool { return c.turn > 0 }

// Claimed is a pending run that belongs to one worker.
type Claimed struct {
	Claim
	TriggerID uuid.UUID
	Kind      trigger.Kind
	// Awaiting is true if the last attempt was accepted, and its completion or time-out is due.
	Awaiting bool
	// AfterNews is true if there is news that the claimant has not read, and that may be older than the run.
	AfterNews bool
	// LargeData is true if the event has data that was left out for its size.
	LargeData bool
	// Due is when the run was scheduled, and ReadyAt when its next attempt may start.
	Due, ReadyAt time.Time
	OrderKey     trigger.OrderKey
	Attempts     []trigger.Attempt
	// EventID is empty if it is the run's id, and Data is nil if it is the trigger's payload.
	EventID string
	Data    json.RawMessage
	// Stop has a reason if the run is to be cancelled.
	Stop trigger.Stop
}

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
	// Except lists triggers whose runs are passed over, unless they have made an attempt.
	Except []uuid.UUID
}

// Earliest returns when the first run in a span is ready, if there is one. It writes nothing.
func (s *Store) Earliest(ctx context.Context, span Span) (time.Time, bool, error) {
	times, err := s.q.PendingEarliest(ctx, query.PendingEarliestParams{
		Slots: span.Slots, ReadyFrom: span.From, FromID: span.FromID, ReadyBy: span.To, ExceptTriggers: nonNil(span.Except),
	})
	if len(times) == 0 {
		return time.Time{}, false, wrap("look for runs", err)
	}
	return times[0], true, nil
}

// Claim takes the first runs of a span, and returns them in order.
func (s *Store) Claim(ctx context.Context, c Claimant, span Span, limit int) ([]Claimed, error) {
	return toClaimed(s.q.PendingClaim(ctx, query.PendingClaimParams{
		NodeID: c.NodeID, Epoch: c.Epoch, Snapshot: c.Snapshot, MaxRows: int32(limit), MaxData: maxInline,
		Slots: span.Slots, ReadyFrom: span.From, FromID: span.FromID, ReadyBy: span.To, ExceptTriggers: nonNil(span.Except),
	}))
}

// ClaimParked takes the first runs that are parked on a workflow, and returns them in order.
func (s *Store) ClaimParked(ctx context.Context, c Claimant, slots []trigger.Slot, workflowID uuid.UUID, limit int) ([]Claimed, error) {
	return toClaimed(s.q.PendingClaimParked(ctx, query.PendingClaimParkedParams{
		NodeID: c.NodeID, Epoch: c.Epoch, Snapshot: c.Snapshot, MaxRows: int32(limit), MaxData: maxInline, Slots: slots, ParkedOn: workflowID,
	}))
}

// ClaimBacklog takes the first runs of one trigger that Claim has passed over: those after an
// id that are ready by a time. It returns them in order.
func (s *Store) ClaimBacklog(ctx context.Context, c Claimant, triggerID, after uuid.UUID, readyBy time.Time, limit int) ([]Claimed, error) {
	return toClaimed(s.q.PendingClaimBacklog(ctx, query.PendingClaimBacklogParams{
		NodeID: c.NodeID, Epoch: c.Epoch, Snapshot: c.Snapshot, MaxRows: int32(limit), MaxData: maxInline,
		TriggerID: triggerID, AfterID: after, BeforeID: trigger.IDAt(readyBy, uuid.Max), ReadyBy: readyBy,
	}))
}

// Unclaim gives runs back. If they are parked on a workflow, they stay out of the way of Claim
// until it has room.
func (s *Store) Unclaim(ctx context.Context, c Claimant, ids []uuid.UUID, parkedOn *uuid.UUID) error {
	return wrap("give runs back", s.q.PendingUnclaim(ctx, query.PendingUnclaimParams{NodeID: c.NodeID, Epoch: c.Epoch, ParkedOn: parkedOn, Ids: ids}))
}

// EventData returns the data of a pending run's event, whatever its size.
func (s *Store) EventData(ctx context.Context, runID uuid.UUID) (json.RawMessage, error) {
	data, err := s.q.PendingData(ctx, runID)
	return data, wrap("load event", err)
}

// Ahead is the earlier runs of a run's trigger that are not finished.
type Ahead struct {
	First uuid.UUID
	Count int
}

// Ahead counts up to limit earlier runs for each run.
func (s *Store) Ahead(ctx context.Context, ids []uuid.UUID, limit int) (map[uuid.UUID]Ahead, error) {
	rows, err := s.q.PendingAhead(ctx, int32(limit), ids)
	ahead := make(map[uuid.UUID]Ahead, len(rows))
	for _, row := range rows {
		ahead[row.ID] = Ahead{row.AheadFirst, int(row.Count)}
	}
	return ahead, wrap("count earlier runs", err)
}

// Whereabouts is where a pending run is: with a worker, or in the queue at ReadyAt.
type Whereabouts struct {
	Claimed, Attempted, Awaiting bool
	ReadyAt                      time.Time
	OrderKey                     *trigger.OrderKey
	Stop                         trigger.Stop
}

// Locate returns the whereabouts of those runs that are still pending.
func (s *Store) Locate(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]Whereabouts, error) {
	rows, err := s.q.PendingWhereabouts(ctx, ids)
	found := make(map[uuid.UUID]Whereabouts, len(rows))
	for _, row := range rows {
		found[row.ID] = Whereabouts{
			row.Claimed, row.Attempted, row.Awaiting, row.ReadyAt, row.OrderKey, trigger.Stop{Reason: orZero(row.StopReason), AtOnce: row.StopAtOnce},
		}
	}
	return found, wrap("locate runs", err)
}

// toClaimed also sorts what an UPDATE returned, which has no order of its own.
func toClaimed[Row query.PendingClaimRow | query.PendingClaimParkedRow | query.PendingClaimBacklogRow](rows []Row, err error) ([]Claimed, error) {
	runs, err := convert("claim runs", rows, err, func(claimed *Row) (Claimed, error) {
		row := query.PendingClaimRow(*claimed)
		attempts, err := toAttempts(row.Attempts)
		return Claimed{
			Claim: Claim{row.ID, row.Turn}, TriggerID: row.TriggerID, Kind: trigger.Kind(row.Kind), Awaiting: row.Awaiting, AfterNews: row.AfterNews,
			Due: row.DueAt.UTC(), ReadyAt: row.ReadyAt, OrderKey: orZero(row.OrderKey), Attempts: attempts,
			EventID: orZero(row.EventID), Data: row.Data, LargeData: leftOut(row.Data), Stop: trigger.Stop{Reason: orZero(row.StopReason)},
		}, err
	})
	slices.SortFunc(runs, func(a, b Claimed) int { return a.Compare(&b) })
	return runs, err
}

func toAttempts(stored []byte) ([]trigger.Attempt, error) {
	attempts := []trigger.Attempt{}
	if stored == nil {
		return attempts, nil
	}
	err := json.Unmarshal(stored, &attempts)
	return attempts, err
}
