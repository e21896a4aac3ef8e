package db

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

// Silence is how long a node may go without a heartbeat before it counts as gone. The view
// served_slots has the same figure.
const Silence = 2 * time.Second

// NodeInfo is what a process says of itself.
type NodeInfo struct {
	Name, Role, Version string
	OpsAddresses        []string
	// Offered is a worker's handlers and commands.
	Offered []trigger.Offer
}

// Node is one life of a process.
type Node struct {
	ID int64
	NodeInfo
	StartedAt time.Time
	// Silence is the time since its last heartbeat, and Steadiness since its last lapse.
	Silence, Steadiness time.Duration
	Leads               bool
	Slots               []trigger.Slot
}

// Offers reports whether the node, if it is a worker, can run a project's target.
func (n Node) Offers(projectID string, target *trigger.Target) bool {
	return !target.IsLocal() || slices.ContainsFunc(n.Offered, func(o trigger.Offer) bool { return o.Serves(projectID, target) })
}

// Beat is the reply to a heartbeat.
type Beat struct {
	// Now is Postgres's clock.
	Now time.Time
	// Term is 0 unless the node leads.
	Term int64
}

// AddNode starts a life and returns its id. It checks the keyring again, since a rotation may
// have gone on while the node had no row.
func (s *Store) AddNode(ctx context.Context, info NodeInfo) (id int64, err error) {
	const op = "join the fleet"
	offered, err := json.Marshal(info.Offered)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", op, err)
	}
	err = s.Transact(ctx, func(tx *Store) (err error) {
		if err := tx.checkKeys(ctx); err != nil {
			return err
		}
		id, err = tx.q.NodeInsert(ctx, query.NodeInsertParams{
			Name: info.Name, Role: info.Role, Version: info.Version, OpsAddresses: info.OpsAddresses,
			Offered: string(offered), SealingKey: s.keys.Fingerprints()[0],
		})
		return wrap(op, err)
	})
	return id, err
}

// Beat renews a node's row. It fails with ErrFenced if the row is gone.
func (s *Store) Beat(ctx context.Context, nodeID int64) (Beat, error) {
	row, err := query.New(s.beats).NodeBeat(ctx, Silence, nodeID)
	return Beat{row.Now, row.Term}, fenced("heartbeat", err)
}

// Nodes lists the fleet by name, with those that are silent and not yet removed.
func (s *Store) Nodes(ctx context.Context) ([]Node, error) {
	rows, err := s.hot.NodeList(ctx)
	return convert("list nodes", rows, err, func(row *query.NodeListRow) (Node, error) {
		var offered []trigger.Offer
		err := json.Unmarshal(row.Offered, &offered)
		return Node{
			ID: row.ID, NodeInfo: NodeInfo{row.Name, row.Role, row.Version, row.OpsAddresses, offered},
			StartedAt: trigger.Stamp(row.StartedAt), Silence: row.Silence, Steadiness: row.Steadiness,
			Leads: row.Leads, Slots: row.Slots,
		}, err
	})
}

// Evict ends the life of another node, if it is still silent. It reports whether it did.
func (s *Store) Evict(ctx context.Context, nodeID int64) (bool, error) {
	if err := s.q.NodeDisconnect(ctx, nodeID, Silence); err != nil {
		return false, wrap("disconnect node", err)
	}
	return s.removeNode(ctx, nodeID, Silence)
}

// Leave ends the caller's own life.
func (s *Store) Leave(ctx context.Context, nodeID int64) error {
	_, err := s.removeNode(ctx, nodeID, -time.Hour)
	return err
}

// removeNode deletes the row first. That waits for the node's writes under way, and refuses
// all later ones, so the statements after it see everything that the node ever claimed.
func (s *Store) removeNode(ctx context.Context, nodeID int64, silence time.Duration) (bool, error) {
	const op = "remove node"
	err := s.Transact(ctx, func(tx *Store) error {
		gone, err := tx.q.NodeDelete(ctx, nodeID, silence)
		if err != nil {
			return wrap(op, err)
		}
		if err := tx.q.PendingOrphan(ctx, gone.Name, nodeID); err != nil {
			return wrap(op, err)
		}
		return wrap(op, tx.q.SlotsVacate(ctx, nodeID, gone.HeartbeatAt))
	})
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// TakeLead starts a new term with the node as leader, unless it leads already. It reports
// whether it did.
func (s *Store) TakeLead(ctx context.Context, nodeID int64) (bool, error) {
	taken, err := s.q.LeaderTake(ctx, nodeID)
	return taken > 0, wrap("take the lead", err)
}

// Vitals are the figures of the whole fleet that the leader publishes.
type Vitals struct {
	// Backlog counts the runs that could start and have not; BacklogAge is the longest wait.
	Backlog    int64
	BacklogAge time.Duration
	// PlanLag is how far the planner is behind on its most urgent trigger.
	PlanLag        time.Duration
	OldestSnapshot time.Duration
}

// Vitals measures the fleet.
func (s *Store) Vitals(ctx context.Context) (Vitals, error) {
	backlog, err1 := s.q.PendingBacklog(ctx)
	lag, err2 := s.q.CursorsLag(ctx)
	snapshot, err3 := s.q.OldestSnapshot(ctx)
	return Vitals{backlog.Runs, backlog.Oldest, lag, snapshot}, wrap("measure the fleet", errors.Join(err1, err2, err3))
}
