package db

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

// News is what a worker must learn before it may go on starting runs.
type News struct {
	// Snapshot is where the next call reads on from.
	Snapshot string
	// Changed lists the triggers and workflows that were edited or deleted, and the runs that
	// were cancelled or completed.
	Changed []uuid.UUID
	// Owned lists the worker's slots, and Wanted those of them that etcd gave to another.
	Owned, Wanted []trigger.Slot
	// Lapsed is true if the worker went silent while it owned slots. It must release them.
	Lapsed bool
	// Offered is true if there are slots for TakeSlots.
	Offered bool
	// WritingSince is when the oldest open write began. Runs that it adds are ready no earlier.
	WritingSince time.Time
}

// News returns what has happened since an earlier snapshot, or since now if that is empty.
func (s *Store) News(ctx context.Context, nodeID int64, since string) (News, error) {
	row, err := s.hot.NodeNews(ctx, since, nodeID)
	return News(row), fenced("read news", err)
}

// WantSlots records the slots that etcd gives a worker. It reports whether anything changed.
func (s *Store) WantSlots(ctx context.Context, nodeID int64, slots []trigger.Slot) (bool, error) {
	changed, err := s.q.SlotsWant(ctx, slots, nodeID)
	return changed > 0, wrap("want slots", err)
}

// Downtime is the time in which no worker could start a slot's runs.
type Downtime struct{ From, To time.Time }

// Holds reports whether a run came due in the downtime.
func (d Downtime) Holds(due time.Time) bool { return due.After(d.From) && !due.After(d.To) }

// TakeSlots makes a worker the owner of some of the slots that it wants and nobody owns. After
// a handover a slot's downtime is empty. It takes only so many, since each can have many
// runs to rewind.
func (s *Store) TakeSlots(ctx context.Context, nodeID int64) (taken map[trigger.Slot]Downtime, err error) {
	const page = 32
	err = s.Transact(ctx, func(tx *Store) error {
		rows, err := tx.q.SlotsTake(ctx, nodeID, page)
		if err != nil {
			return wrap("take slots", err)
		}
		taken = make(map[trigger.Slot]Downtime, len(rows))
		for _, row := range rows {
			taken[row.Slot] = Downtime{row.ServedUntil, row.ResumedAt}
		}
		return tx.rewindExpired(ctx, slices.Collect(maps.Keys(taken)))
	})
	return taken, err
}

// ReleaseSlots gives up slots and the claims in them, except those to keep. The claimant has
// a new epoch, which voids any claim that is still on its way under an older one.
func (s *Store) ReleaseSlots(ctx context.Context, c Claimant, slots []trigger.Slot, keep []Claim, servedUntil time.Time) error {
	const op = "release slots"
	if err := s.q.NodeRaiseEpoch(ctx, c.Epoch, c.NodeID); err != nil {
		return wrap(op, err)
	}
	p := query.SlotsReleaseParams{NodeID: c.NodeID, Epoch: c.Epoch, Slots: slots, ServedUntil: servedUntil}
	for _, claim := range keep {
		p.KeepIds, p.KeepTurns = append(p.KeepIds, claim.ID), append(p.KeepTurns, claim.turn)
	}
	return wrap(op, s.q.SlotsRelease(ctx, p))
}

// Begun is a run that an earlier owner of its slot started, and that is not finished.
type Begun struct {
	ID, TriggerID uuid.UUID
	// OrderKey is nil until its worker has written it.
	OrderKey *trigger.OrderKey
	// Retrying is true while it waits in the queue for its next attempt.
	Retrying bool
	Since    time.Time
}

// Inheritance is what the new owner of some slots finds in them.
type Inheritance struct {
	Begun []Begun
	// ParkedOn lists the workflows that have parked runs.
	ParkedOn []uuid.UUID
}

// Inherit reads what the earlier owners of the slots left.
func (s *Store) Inherit(ctx context.Context, slots []trigger.Slot) (Inheritance, error) {
	const op = "inherit slots"
	rows, err := s.q.PendingBegun(ctx, slots)
	begun, err := convert(op, rows, err, func(row *query.PendingBegunRow) (Begun, error) { return Begun(*row), nil })
	if err != nil {
		return Inheritance{}, err
	}
	parkedOn, err := s.q.PendingParkedOn(ctx, slots)
	return Inheritance{begun, parkedOn}, wrap(op, err)
}
