package worker

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
)

// lane is one trigger, for as long as it has a run in memory or in the way.
type lane struct {
	id uuid.UUID
	// trigger is nil before the lane is loaded, and after the trigger is deleted.
	trigger *db.Definition
	loaded  bool
	pool    *pool
	// held counts the lane's runs in the engine.
	held int
	// busy holds the runs that are in the way of the next: queued in the pool, running here
	// or on an earlier owner, or waiting in Postgres for a retry.
	busy    []begun
	waiting []*run
	// dropped is set once the lane's slot has been released.
	dropped bool
}

type begun struct {
	id    uuid.UUID
	since time.Time
}

func (e *engine) lane(triggerID uuid.UUID) *lane {
	l := e.lanes[triggerID]
	if l == nil {
		l = &lane{id: triggerID}
		e.lanes[triggerID] = l
	}
	return l
}

func (l *lane) isBusyWith(runID uuid.UUID) bool {
	return slices.ContainsFunc(l.busy, func(b begun) bool { return b.id == runID })
}

// clear takes a run out of the way.
func (l *lane) clear(runID uuid.UUID) {
	l.busy = slices.DeleteFunc(l.busy, func(b begun) bool { return b.id == runID })
}

// putBack makes a run that was in the way the next to go.
func (l *lane) putBack(r *run) {
	l.clear(r.ID)
	l.waiting = slices.Insert(l.waiting, 0, r)
}

// arrive takes a run whose time has come.
func (e *engine) arrive(r *run, now time.Time) {
	l := r.lane
	defer e.advance(l, now)
	if len(r.Attempts) > 0 || l.isBusyWith(r.ID) {
		delete(e.watched, r.ID)
		l.putBack(r)
		return
	}
	if w := l.workflow(); l.trigger != nil && (w == nil || !w.Active) {
		e.conclude(r, trigger.Skipped, "the workflow was inactive, or the trigger had none")
		return
	}
	// A run that was due before the one in the way began is behind it, but does not overlap it.
	r.overlapped = l.trigger != nil && len(l.busy) > 0 && !r.Due.Before(l.busy[0].since) && !e.catchingUp(r)
	if r.overlapped && l.trigger.Rules.OverlapPolicy.Skips(l.buffered()) {
		e.skip(r, l.busy[0].id)
		return
	}
	l.waiting = append(l.waiting, r)
}

// catchingUp reports whether a run came due while Belfry could not start it.
func (e *engine) catchingUp(r *run) bool {
	return r.ReadyAt.After(r.Due) || e.downtimes[trigger.SlotOf(r.TriggerID)].Holds(r.Due)
}

func (e *engine) skip(r *run, inTheWay uuid.UUID) {
	e.conclude(r, trigger.Skipped, fmt.Sprintf("run %s had not finished, and another was already waiting for it", inTheWay))
}

func (l *lane) buffered() (count int) {
	for _, r := range l.waiting {
		if r.overlapped {
			count++
		}
	}
	return count
}

func (l *lane) workflow() *workflow {
	if l.pool == nil {
		return nil
	}
	return l.pool.workflow
}

// holds reports whether the settings of the trigger or its workflow keep a run waiting.
func (l *lane) holds(r *run, now time.Time) bool {
	if w := l.workflow(); w == nil || !w.Active {
		return true
	}
	// A pause leaves the runs of the next second planned. They go at their time, or else the
	// resume would start them long after it.
	punctual := len(r.Attempts) == 0 && !r.overlapped && now.Sub(r.Due) < trigger.EditGrace
	return !l.trigger.Enabled && !punctual
}

// advance sends on the lane's next run if nothing is in its way, and forgets an empty lane.
func (e *engine) advance(l *lane, now time.Time) {
	if l.dropped {
		return
	}
	deleted := l.loaded && l.trigger == nil
	if deleted {
		for _, r := range l.waiting {
			e.conclude(r, trigger.Cancelled, trigger.ReasonDeleted)
		}
		l.waiting = nil
	}
	if len(l.waiting) > 0 && len(l.busy) == 0 && !l.holds(l.waiting[0], now) {
		r := shift(&l.waiting)
		since := now
		if len(r.Attempts) > 0 {
			since = r.Attempts[0].StartedAt
		}
		l.busy = append(l.busy, begun{r.ID, since})
		l.pool.queue = append(l.pool.queue, r)
		e.pump(l.pool)
	}
	if l.held == 0 && (len(l.busy) == 0 || deleted) {
		e.forget(l)
	}
}

func (e *engine) forget(l *lane) {
	for _, b := range l.busy {
		delete(e.watched, b.id)
	}
	l.join(nil)
	l.dropped = true
	delete(e.lanes, l.id)
}

// shift removes the first run of a queue.
func shift(queue *[]*run) *run {
	r := (*queue)[0]
	(*queue)[0], *queue = nil, (*queue)[1:]
	return r
}
