package worker

import (
	"context"
	"sync"
	"time"

	"github.com/belfry/belfry/internal/egress"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/node"
	"github.com/belfry/belfry/lease"
	"github.com/belfry/belfry/trigger"
)

// Worker is the worker role of one process.
type Worker struct {
	guard        *egress.Guard
	targets      *targets
	drainTimeout time.Duration
	metrics      *metrics
}

// New returns a worker that gives running attempts drainTimeout to finish when it stops.
func New(n *node.Node, guard *egress.Guard, drainTimeout time.Duration, local Local) *Worker {
	return &Worker{guard, newTargets(n, guard, local), drainTimeout, newMetrics(n.Metrics)}
}

// Live runs the slots that the leader gives this life, until it has drained or ctx ends.
func (w *Worker) Live(ctx context.Context, life *node.Life) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	attempts, abort := context.WithCancel(ctx)
	defer abort()
	e := newEngine(attempts, life, w.metrics)
	f := newFeeder(life, e, w)

	var parts sync.WaitGroup
	parts.Go(func() { e.keepTime(ctx) })
	parts.Go(func() { e.settler.run(ctx, e, f) })
	parts.Go(func() { f.run(ctx) })
	parts.Go(func() { f.sweep(ctx) })
	parts.Go(func() {
		for again := true; again; again = loop.Sleep(ctx, time.Second) {
			_ = life.Store.Listen(ctx, f.hear) // The heartbeat reports an outage, and polling covers one.
		}
	})
	parts.Go(func() {
		for loop.Sleep(ctx, time.Second) {
			w.protectListeners(ctx, life)
		}
	})
	w.protectListeners(ctx, life)
	life.Enrol(life.Stopping, func(ctx context.Context, session *lease.Session) error {
		wanting := loop.Trouble{Log: life.Log, What: "ask for slots"}
		return session.FollowSlots(ctx, func(slots []trigger.Slot) { wanting.Note(ctx, f.want(ctx, slots)) })
	})

	// The lease is given up, so the leader is moving the slots to the other workers.
	waitFor(ctx, handoverPatience, f.emptied.Load)
	f.leave()
	waitFor(ctx, handoverPatience, f.emptied.Load)
	if !waitFor(ctx, w.drainTimeout, e.close) && ctx.Err() == nil {
		life.Log.Warn("the drain timed out; the attempts still running will be made again elsewhere")
	}
	abort()
	e.close()
	e.attempts.Wait()
	waitFor(ctx, node.CallTimeout, e.settler.idle)
	end()
	parts.Wait()
	w.targets.closeIdle()
	w.metrics.slots.Set(0)
}

// handoverPatience is how long a stopping worker goes on serving slots that nobody asks for.
const handoverPatience = time.Second

// waitFor reports whether done became true within the time, and before ctx ended.
func waitFor(ctx context.Context, limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); {
		if time.Now().After(deadline) || !loop.Sleep(ctx, 10*time.Millisecond) {
			return false
		}
	}
	return true
}

// protectListeners keeps the last list while Postgres is away, when nothing starts anyway.
func (w *Worker) protectListeners(ctx context.Context, life *node.Life) {
	if listeners, err := life.OwnListeners(ctx); err == nil {
		w.guard.Protect(listeners)
	}
}
