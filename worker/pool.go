package worker

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
)

// poolLinger is how long an unused workflow stays loaded.
const poolLinger = 2 * time.Minute

// pool is one workflow: the runs that wait for one of its maxConcurrency seats.
type pool struct {
	id uuid.UUID
	// workflow is nil if it has been deleted.
	workflow *workflow
	queue    []*run
	// timed counts the runs that wait for their timers, seated those that are running, and
	// lanes the triggers that point here.
	timed, seated, lanes int
	// parked is true while Postgres may hold runs that did not fit.
	parked bool
	usedAt time.Time
	// spare is set while a goroutine that has finished an attempt can take the next run.
	spare **run
}

// join points the lane at another pool, or at none.
func (l *lane) join(p *pool) {
	if l.pool != nil {
		l.pool.lanes--
	}
	if l.pool = p; p != nil {
		p.lanes++
	}
}

func (p *pool) load() int { return p.timed + len(p.queue) }

// tidyPools forgets the pools that have long been unused.
func (e *engine) tidyPools(now time.Time) {
	for _, p := range e.pools {
		if p.lanes+p.seated+p.load() > 0 || p.parked {
			p.usedAt = now
		} else if now.Sub(p.usedAt) > poolLinger {
			delete(e.pools, p.id)
		}
	}
}

// pump starts as many of the pool's runs as may start.
func (e *engine) pump(p *pool) {
	for len(p.queue) > 0 && (p.workflow == nil || p.seated < p.workflow.MaxConcurrency) && e.open() {
		r, now := shift(&p.queue), e.life.Clock.Now()
		l := r.lane
		r.queuedIn = nil
		if wait, failure := e.check(r, now); wait || failure != "" || l.pool != p || l.streak.Holding() && !r.probe {
			// Things have changed while the run stood in the queue.
			e.putBack(r)
			e.advance(l, now)
			continue
		}
		if limit := l.trigger.Rules.RateLimit; limit != nil && len(r.Attempts) == 0 {
			l.starts = limit.Record(l.starts, now)
		}
		e.begin(r, now)
		if p.seated++; p.spare != nil {
			*p.spare, p.spare = r, nil
		} else {
			e.attempts.Go(func() { e.work(p, r) })
		}
	}
}

// begin fixes the settings for a run's attempt.
func (e *engine) begin(r *run, now time.Time) {
	r.trigger, r.workflow, r.started = r.lane.trigger, r.lane.workflow(), now
	r.marked = r.Awaiting || r.suspect()
	r.ctx, r.cancel = context.WithCancelCause(e.ctx)
	e.running[r] = struct{}{}
}

// work makes an attempt, and goes on with the pool's next run for as long as there is one.
// p is nil for a run that needs no seat.
func (e *engine) work(p *pool, r *run) {
	for r != nil {
		result, heard := e.attempt(r)
		r.cancel(nil)
		r = e.finish(p, r, &result, heard)
	}
}

// finish takes the result of an attempt. heard is what the workflow said, if it was called.
func (e *engine) finish(p *pool, r *run, result *db.Result, heard *trigger.Outcome) (next *run) {
	e.mu.Lock()
	defer e.mu.Unlock()
	l, now := r.lane, e.life.Clock.Now()
	delete(e.running, r)
	switch {
	case r.Stop.Reason != "" && result.State != trigger.Succeeded:
		result.State, result.Error, result.At = trigger.Cancelled, r.Stop.Reason, trigger.Stamp(now)
	case e.ctx.Err() != nil && (result.State == trigger.Retrying || result.State == trigger.Failed):
		// Belfry cut the attempt short. The run stays claimed until this life's row goes.
		return nil
	case heard != nil && l.kind != trigger.TypeSchedule && !l.dropped:
		if l.streak = l.streak.After(heard, r.probe, now); l.streak.Holding() {
			e.holding[l] = struct{}{}
		}
	}
	e.settle(r, result)

	if p == nil {
		e.advance(l, now)
		return nil
	}
	p.seated--
	p.spare = &next
	e.advance(l, now)
	e.pump(p)
	p.spare = nil
	return next
}

// hasQueue reports whether any run waits for a seat.
func (e *engine) hasQueue() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range e.pools {
		if len(p.queue) > 0 {
			return true
		}
	}
	return false
}
