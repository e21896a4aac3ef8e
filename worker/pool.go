package worker

import (
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
)

const (
	// poolCapacity is how many of one workflow's runs wait in memory. The rest are parked in
	// Postgres, so that a slow workflow takes neither the memory nor the turn of the others.
	poolCapacity = 32 << 10
	// poolLinger is how long an unused workflow stays loaded.
	poolLinger = 2 * time.Minute
)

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

// tidyPool forgets a pool that has long been unused.
func (e *engine) tidyPool(p *pool, now time.Time) {
	if p.lanes+p.seated+p.load() > 0 || p.parked {
		p.usedAt = now
	} else if now.Sub(p.usedAt) > poolLinger {
		delete(e.pools, p.id)
	}
}

// pump starts as many of the pool's runs as may start.
func (e *engine) pump(p *pool) {
	for {
		r := e.seat(p)
		if r == nil {
			return
		}
		e.attempts.Go(func() { e.work(p, r) })
	}
}

// seat takes the pool's next run, if it may start now.
func (e *engine) seat(p *pool) *run {
	for len(p.queue) > 0 && (p.workflow == nil || p.seated < p.workflow.MaxConcurrency) && e.open() {
		r, now := shift(&p.queue), e.life.Clock.Now()
		l := r.lane
		if l.pool != p || l.holds(r, now) {
			// The trigger or the workflow was edited while the run stood in the queue.
			l.putBack(r)
			e.advance(l, now)
			continue
		}
		r.trigger, r.workflow, r.started = l.trigger, p.workflow, now
		e.running[r] = struct{}{}
		p.seated++
		return r
	}
	return nil
}

// work makes an attempt, and goes on with the pool's next run for as long as there is one.
func (e *engine) work(p *pool, r *run) {
	for r != nil {
		result := e.attempt(r)
		r = e.finish(p, r, result)
	}
}

func (e *engine) finish(p *pool, r *run, result db.Result) (next *run) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.running, r)
	p.seated--
	if e.ctx.Err() != nil && result.State != trigger.Succeeded {
		// Belfry cut the attempt short. The run stays claimed until this life's row goes.
		return nil
	}
	e.settle(r, result)
	if result.State.Finished() {
		r.lane.clear(r.ID)
	}
	next = e.seat(p)
	e.advance(r.lane, e.life.Clock.Now())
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
