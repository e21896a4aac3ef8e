package bed

import (
	"context"
	"errors"
	"fmt"
)

// Fleet is the answer of GET /v1/fleet.
type Fleet struct {
	// Leader is empty while there is none.
	Leader     string        `json:"leader"`
	Schedulers []string      `json:"schedulers"`
	Workers    []FleetWorker `json:"workers"`
	Slots      int           `json:"slots"`
}

// FleetWorker is a worker and the number of slots it holds.
type FleetWorker struct {
	ID    string `json:"id"`
	Slots int    `json:"slots"`
}

// Balanced reports whether there is a leader, and exactly this many workers hold all the slots
// in shares that differ by one at most.
func (f Fleet) Balanced(workers int) bool {
	if f.Leader == "" || len(f.Workers) != workers {
		return false
	}
	held := 0
	for _, worker := range f.Workers {
		if share := f.Slots / workers; worker.Slots < share || worker.Slots > share+1 {
			return false
		}
		held += worker.Slots
	}
	return workers == 0 || held == f.Slots
}

// Fleet reads the fleet.
func (c *Client) Fleet(ctx context.Context) (Fleet, error) {
	var fleet Fleet
	err := c.Get(ctx, "/v1/fleet", &fleet)
	return fleet, err
}

// WaitFleet waits until the fleet meets a condition.
func (c *Client) WaitFleet(ctx context.Context, holds func(Fleet) bool) (Fleet, error) {
	var fleet Fleet
	err := Eventually(ctx, func(ctx context.Context) (err error) {
		if fleet, err = c.Fleet(ctx); err == nil && !holds(fleet) {
			err = fmt.Errorf("the fleet is %+v", fleet)
		}
		return err
	})
	return fleet, err
}

// WaitBalanced waits until the fleet is Balanced over this many workers.
func (c *Client) WaitBalanced(ctx context.Context, workers int) (Fleet, error) {
	return c.WaitFleet(ctx, func(f Fleet) bool { return f.Balanced(workers) })
}

// StartFleet starts "api", "scheduler-1" and so on, and "worker-1" and so on, all at once. It
// waits until they are ready and, if there is a scheduler, until the fleet is Balanced.
func (b *Bed) StartFleet(ctx context.Context, schedulers, workers int) error {
	var nodes []*Node
	var errs []error
	launch := func(role Role, name string) {
		node, err := b.Launch(role, name)
		nodes, errs = append(nodes, node), append(errs, err)
	}
	launch(API, "api")
	for i := range schedulers {
		launch(Scheduler, fmt.Sprintf("scheduler-%d", i+1))
	}
	for i := range workers {
		launch(Worker, fmt.Sprintf("worker-%d", i+1))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for _, node := range nodes {
		if err := node.WaitReady(ctx); err != nil {
			return err
		}
	}
	if schedulers == 0 {
		return nil
	}
	_, err := b.Client().WaitFleet(ctx, func(f Fleet) bool { return len(f.Schedulers) == schedulers && f.Balanced(workers) })
	return err
}
