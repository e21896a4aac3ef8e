package scheduler

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/node"
	"github.com/belfry/belfry/lease"
	"github.com/belfry/belfry/trigger"
)

// govern is one pass of the scheduler that etcd elected: it takes the term, gives the slots
// to the live workers and removes dead nodes. It returns how soon the next pass is needed.
func (l *leader) govern(ctx context.Context, roster *lease.Roster) (time.Duration, error) {
	const calm, watchful = time.Second, 200 * time.Millisecond
	ctx, cancel := l.Call(ctx)
	defer cancel()

	took, err := l.Store.TakeLead(ctx, l.ID)
	if err != nil {
		return watchful, err
	}
	if took {
		l.Log.Info("this scheduler now leads")
		l.BeatNow()
	}
	nodes, err := l.Store.Nodes(ctx)
	if err != nil {
		return watchful, err
	}

	var workers []int64
	var absent []db.Node
	owners, steady := map[trigger.Slot]int64{}, false
	for _, n := range nodes {
		// After a Postgres outage every node looks silent, so they get a moment to show up.
		steady = steady || n.ID == l.ID && n.Steadiness >= node.Trust && n.Silence < node.Trust
		switch roster.Roles[n.ID] {
		case "":
			absent = append(absent, n)
		case node.Worker:
			workers = append(workers, n.ID)
		}
		for _, slot := range n.Slots {
			owners[slot] = n.ID
		}
	}
	// Where etcd has forgotten a slot, it stays with its owner in Postgres.
	maps.Copy(owners, roster.Slots)
	slices.Sort(workers)
	err = roster.Give(ctx, balance(workers, owners))

	for _, n := range absent {
		if steady && n.Silence >= db.Silence && err == nil {
			err = l.evict(ctx, n)
		}
	}
	if err != nil || len(absent) > 0 {
		return watchful, err
	}
	return calm, nil
}

func (l *leader) evict(ctx context.Context, n db.Node) error {
	evicted, err := l.Store.Evict(ctx, n.ID)
	if evicted {
		l.Log.Warn("removed a silent node", "silent", n.Name, "slots", len(n.Slots))
		l.metrics.evictions.Inc()
		l.WakeWorkers()
	}
	return err
}
