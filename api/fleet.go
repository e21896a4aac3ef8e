package api

import (
	"context"
	"time"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/node"
	"github.com/belfry/belfry/trigger"
)

// Fleet is the nodes that are alive, as Postgres knows them.
type Fleet struct {
	Leader     *string       `json:"leader"`
	Schedulers []string      `json:"schedulers" nullable:"false"`
	Workers    []FleetWorker `json:"workers" nullable:"false"`
	Slots      int           `json:"slots" doc:"How many there are to share among the workers"`
}

// FleetWorker is one worker and its share.
type FleetWorker struct {
	ID        string    `json:"id"`
	Slots     int       `json:"slots" doc:"How many it owns. A draining worker has none."`
	Version   string    `json:"version"`
	StartedAt time.Time `json:"startedAt"`
}

// GetFleet answers without etcd, so it works during an outage of etcd.
func (s *Service) GetFleet(ctx context.Context, c Caller) (Fleet, error) {
	if err := c.need(trigger.Admin); err != nil {
		return Fleet{}, err
	}
	nodes, err := s.store.Nodes(ctx)
	fleet := Fleet{Schedulers: []string{}, Workers: []FleetWorker{}, Slots: trigger.Slots}
	for _, n := range nodes {
		switch {
		case n.Silence >= db.Silence:
		case n.Role == node.Worker:
			fleet.Workers = append(fleet.Workers, FleetWorker{n.Name, len(n.Slots), n.Version, n.StartedAt})
		case n.Role == node.Scheduler:
			if fleet.Schedulers = append(fleet.Schedulers, n.Name); n.Leads {
				fleet.Leader = &n.Name
			}
		}
	}
	return fleet, err
}
