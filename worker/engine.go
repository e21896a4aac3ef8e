package worker

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/node"
	"github.com/belfry/belfry/trigger"
)

// engine holds the claimed runs of one life, and decides when each starts. It does no I/O
// while it holds mu.
type engine struct {
	// ctx is the parent of every attempt.
	ctx      context.Context
	life     *node.Life
	metrics  *metrics
	settler  *settler
	attempts sync.WaitGroup
	// rearm tells keepTime that the first timer, or the permission to start, has changed.
	rearm loop.Signal

	mu      sync.Mutex
	timers  timers
	lanes   map[uuid.UUID]*lane
	pools   map[uuid.UUID]*pool
	running map[*run]struct{}
	// watched holds the begun runs whose end this worker can only learn from Postgres.
	watched map[uuid.UUID]*lane
	// downtimes has the last downtime of each slot.
	downtimes [trigger.Slots]db.Downtime
	// informedUntil is when, on this host's clock, the last reading of the edits gets too old.
	informedUntil time.Time
	closed        bool
}

// run is a claimed run in memory.
type run struct {
	db.Claimed
	lane *lane
	// pool is the one that counts the run while it waits for its timer.
	pool *pool
	// overlapped is set on a run that came due while another of its trigger was in the way.
	overlapped bool

	// The rest is set as an attempt starts, and fixes the settings that it uses.
	trigger  *db.Definition
	workflow *workflow
	started  time.Time
	marked   bool
}

func newEngine(ctx context.Context, life *node.Life, m *metrics) *engine {
	return &engine{
		ctx: ctx, life: life, metrics: m, settler: newSettler(life), rearm: loop.NewSignal(),
		lanes: map[uuid.UUID]*lane{}, pools: map[uuid.UUID]*pool{},
		running: map[*run]struct{}{}, watched: map[uuid.UUID]*lane{},
		informedUntil: time.Now(),
	}
}

// open reports whether runs may start now.
func (e *engine) open() bool {
	now := time.Now()
	return !e.closed && now.Before(e.informedUntil) && e.life.Trusted() && !e.settler.full()
}

// permit lets runs start for a while after the feeder asked for the edits, and starts
// whatever was kept waiting.
func (e *engine) permit(asked time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.informedUntil = asked.Add(node.Trust)
	for _, p := range e.pools {
		e.pump(p)
		e.tidyPool(p, asked)
	}
	e.rearm.Raise()
}

// close stops all further starts, and reports whether the last attempt has ended.
func (e *engine) close() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = true
	return len(e.running) == 0
}

// conclude ends a run without an attempt.
func (e *engine) conclude(r *run, state trigger.State, reason string) {
	result := r.result(r.lane.trigger)
	result.State, result.Error, result.FinishedAt = state, reason, trigger.Stamp(e.life.Clock.Now())
	e.settle(r, result)
}

// settle hands a run over to the settler.
func (e *engine) settle(r *run, result db.Result) {
	r.lane.held--
	e.metrics.count(&result)
	e.settler.add(result)
}

// result is what is known of the run before its outcome. t is nil if its trigger is gone.
func (r *run) result(t *db.Definition) db.Result {
	result := db.Result{
		Run:   trigger.Run{ID: r.ID, ProjectID: r.ProjectID, TriggerID: r.TriggerID, ScheduledAt: r.Due, Attempts: r.Attempts},
		Claim: r.Claim(),
	}
	if t != nil {
		result.WorkflowID = new(t.WorkflowID)
	}
	return result
}

// unmarked returns some attempts that began before a time and that Postgres does not know of.
func (e *engine) unmarked(before time.Time) (runs []*run) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for r := range e.running {
		if !r.marked && r.started.Before(before) && len(runs) < settleRows {
			runs = append(runs, r)
		}
	}
	return runs
}
