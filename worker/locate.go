package worker

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
)

// doChores makes the writes that the engine asked for.
func (f *feeder) doChores(ctx context.Context) error {
	e := f.engine
	e.mu.Lock()
	todo := e.chores
	e.chores = chores{}
	e.mu.Unlock()

	for id, stop := range todo.stops {
		if err := f.Store.StopRun(ctx, id, stop); err != nil {
			return err
		}
		f.WakeWorkers()
	}
	if len(todo.unclaim) == 0 {
		return nil
	}
	return f.Store.Unclaim(ctx, f.claimant, todo.unclaim, nil)
}

// locate looks up the watched runs: those that earlier owners began, until they end or come
// back to the queue, and any that the news named. It reports whether runs wait for one of them.
func (f *feeder) locate(ctx context.Context) (awaited bool, err error) {
	e := f.engine
	e.mu.Lock()
	ids := keysOf(e.watched)
	e.mu.Unlock()
	if len(ids) == 0 {
		return false, nil
	}
	found, err := f.Store.Locate(ctx, ids)
	if err != nil {
		return false, err
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	now := f.Clock.Now()
	for _, id := range ids {
		where, pending := found[id]
		if r := e.runs[id]; r != nil && where.Stop.Reason != "" {
			e.stop(r, where.Stop)
			e.advance(r.lane, now)
		}
		l := e.away[id]
		if l == nil || !where.Claimed {
			delete(e.watched, id)
		}
		if pending && !where.Claimed {
			f.rewind(where.ReadyAt)
		}
		if l != nil {
			e.located(l, id, where, pending, now)
			awaited = awaited || where.Claimed && l.held > 0
		}
	}
	return awaited, nil
}

// located updates a lane with the whereabouts of a run that was in its way.
func (e *engine) located(l *lane, id uuid.UUID, where db.Whereabouts, pending bool, now time.Time) {
	b := l.busy.runs[id]
	if where.OrderKey != nil && b.keyUnknown {
		b.key, b.keyUnknown = *where.OrderKey, false
		l.reserve(id, b.key)
	}
	if b.retrying = !where.Claimed && !where.Awaiting; pending && (where.Claimed || where.Attempted) {
		e.sendAway(l, b)
	} else {
		// It has ended, or its worker died before it began.
		l.after = uuid.Nil
		e.clear(l, id)
		l.release(id, b.key)
	}
	e.advance(l, now)
}
