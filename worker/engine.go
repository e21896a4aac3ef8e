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
	// feed wakes the feeder.
	feed loop.Signal
	// alone is held by the one suspect that may run.
	alone chan struct{}

	mu     sync.Mutex
	timers timers
	lanes  map[uuid.UUID]*lane
	pools  map[uuid.UUID]*pool
	// runs holds every run in the engine, and bytes is roughly the memory that they take.
	runs    map[uuid.UUID]*run
	bytes   int
	running map[*run]struct{}
	// away has the lanes of the runs that are in the way and not in the engine. watched lists
	// the runs to look up: those whose end only Postgres can tell, and any that the news named.
	away    map[uuid.UUID]*lane
	watched map[uuid.UUID]bool
	// Lanes that need a look now and then: those with more runs in Postgres, those that may be
	// holding runs back, and empty ones with the time at which they may be forgotten.
	behind, holding map[*lane]struct{}
	idle            map[*lane]time.Time
	chores          chores
	letters         trigger.Sequence
	// downtimes has the last downtime of each slot.
	downtimes [trigger.Slots]db.Downtime
	// informedUntil is when, on this host's clock, the last reading of the edits gets too old.
	informedUntil time.Time
	tidied        time.Time
	closed        bool
}

// chores are writes that the engine leaves for the feeder.
type chores struct {
	// stops are for runs that are away.
	stops   map[uuid.UUID]trigger.Stop
	unclaim []uuid.UUID
}

// run is a claimed run in memory.
type run struct {
	db.Claimed
	lane *lane
	// pool is the one that counts the run while it waits for its timer.
	pool *pool
	// queuedIn is the pool whose queue has the run.
	queuedIn *pool
	// overlapped is set on a run that came due while another of its trigger was in the way.
	overlapped bool
	// jumps is set on a run that waits for no other, and probe on one that tries a failing workflow.
	jumps, probe bool
	// gone is set once the run has left the engine. The timers and the screen then pass it by.
	gone bool

	// The rest is set as an attempt starts, and fixes the settings that it uses.
	trigger  *db.Definition
	workflow *workflow
	started  time.Time
	ctx      context.Context
	cancel   context.CancelCauseFunc
	marked   bool
}

func newEngine(ctx context.Context, life *node.Life, m *metrics) *engine {
	return &engine{
		ctx: ctx, life: life, metrics: m, settler: newSettler(life), rearm: loop.NewSignal(), feed: loop.NewSignal(),
		lanes: map[uuid.UUID]*lane{}, pools: map[uuid.UUID]*pool{}, runs: map[uuid.UUID]*run{}, running: map[*run]struct{}{},
		away: map[uuid.UUID]*lane{}, watched: map[uuid.UUID]bool{},
		behind: map[*lane]struct{}{}, holding: map[*lane]struct{}{}, idle: map[*lane]time.Time{},
		informedUntil: time.Now(), alone: make(chan struct{}, 1),
	}
}

// open reports whether runs may start now.
func (e *engine) open() bool {
	return !e.closed && time.Now().Before(e.informedUntil) && e.life.Trusted() && !e.settler.full()
}

// permit lets runs start for a while after the feeder asked for the edits, and starts
// whatever was kept waiting.
func (e *engine) permit(asked time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.informedUntil = asked.Add(node.Trust)
	for _, p := range e.pools {
		e.pump(p)
	}
	e.rearm.Raise()
	if asked.Sub(e.tidied) > time.Second {
		e.tidied = asked
		e.tidyLanes(e.life.Clock.Now())
		e.tidyPools(asked)
	}
}

// close stops all further starts, and reports whether the last attempt has ended.
func (e *engine) close() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = true
	return len(e.running) == 0
}

func (r *run) size() int { return 1024 + len(r.Data) }

// leave takes a run out of the engine's count.
func (e *engine) leave(r *run) {
	l := r.lane
	r.gone = true
	delete(e.runs, r.ID)
	e.bytes -= r.size()
	if l.held--; l.behind && l.held == e.capacity(l)/2 {
		e.feed.Raise()
	}
}

// conclude ends a run without an attempt.
func (e *engine) conclude(r *run, state trigger.State, reason string) {
	result := r.result(r.lane.trigger)
	result.State, result.Error, result.At = state, reason, trigger.Stamp(e.life.Clock.Now())
	e.settle(r, &result)
}

// settle hands a run over to the settler. If it is not finished, it may stay in the way.
func (e *engine) settle(r *run, result *db.Result) {
	l := r.lane
	e.leave(r)
	if r.probe {
		l.probing = false
	}
	if b, ok := l.busy.runs[r.ID]; ok && !result.State.Finished() {
		b.retrying = result.State == trigger.Retrying
		e.sendAway(l, b)
	} else {
		e.clear(l, r.ID)
		l.release(r.ID, r.OrderKey)
	}
	if result.State == trigger.Failed {
		result.LetterID = e.letters.Next(result.At, uuid.New())
	}
	e.metrics.count(l.kind, result)
	e.settler.add(result)
}

// sendAway keeps track of a begun run that is not in the engine, for as long as it is in the way.
func (e *engine) sendAway(l *lane, b begun) {
	if l.loaded && !l.minds(b) {
		e.clear(l, b.id)
		return
	}
	l.busy.put(b)
	e.away[b.id] = l
}

// result is what is known of the run before its outcome. t is nil if its trigger is gone.
func (r *run) result(t *db.Definition) db.Result {
	result := db.Result{Claim: r.Claim, OrderKey: r.OrderKey, Attempts: r.Attempts}
	if t != nil {
		result.WorkflowID = t.WorkflowID
	}
	return result
}
