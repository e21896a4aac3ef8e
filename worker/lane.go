package worker

import (
	"bytes"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
)

// laneLinger is how long an empty lane of a trigger that is fired by request stays loaded.
const laneLinger = 30 * time.Second

// lane is one trigger, for as long as it has a run in memory or in the way.
type lane struct {
	id uuid.UUID
	// trigger is nil before the lane is loaded, and after the trigger is deleted.
	trigger *db.Definition
	kind    trigger.Type
	loaded  bool
	pool    *pool
	// held counts the lane's runs in the engine.
	held int
	// dropped is set once the lane is forgotten, or its slot released.
	dropped bool

	// A run goes through these in turn. Only the first run of each order key is in waiting.
	unscreened []*run
	keys       map[trigger.OrderKey]*keyQueue
	waiting    []*run
	busy       busy

	screening bool
	// screen is compiled from screenOf.
	screen   trigger.Screen
	screenOf *db.Definition

	// behind is true while the feeder passes over the trigger's new runs, and pages them in
	// from after this id instead.
	behind bool
	after  uuid.UUID

	streak  trigger.Streak
	probing bool
	// starts has the recent starts, for the rate limit.
	starts []time.Time
	alarm  *time.Timer
}

// keyQueue is the runs that have one order key.
type keyQueue struct {
	// holders are ahead of the followers. There is more than one only just after a handover.
	holders   []uuid.UUID
	followers []*run
}

func (e *engine) lane(triggerID uuid.UUID) *lane {
	l := e.lanes[triggerID]
	if l == nil {
		l = &lane{id: triggerID, kind: trigger.TypeSchedule}
		e.lanes[triggerID] = l
	}
	return l
}

func (l *lane) deleted() bool { return l.loaded && l.trigger == nil }

func (l *lane) workflow() *workflow {
	if l.pool == nil {
		return nil
	}
	return l.pool.workflow
}

// clear takes a run out of the way.
func (e *engine) clear(l *lane, runID uuid.UUID) {
	if l.busy.remove(runID); e.away[runID] == l {
		delete(e.away, runID)
	}
}

// minds reports whether a begun run keeps any other waiting. One that waits for a retry gives
// its place up, unless the runs go one at a time or others have its key.
func (l *lane) minds(b begun) bool {
	return !b.retrying || b.key != trigger.Unordered || l.trigger != nil && l.trigger.Rules.Width() == 1
}

// full reports whether as many runs are under way as the trigger allows.
func (l *lane) full() bool {
	width := l.trigger.Rules.Width()
	if width == 1 {
		return len(l.busy.runs) > 0
	}
	return len(l.busy.runs)-l.busy.retrying >= width
}

// enqueue puts a new run behind those that it must follow.
func (l *lane) enqueue(r *run) {
	switch queue := l.keys[r.OrderKey]; {
	case queue != nil:
		queue.followers = append(queue.followers, r)
	case r.jumps:
		l.reserve(r.ID, r.OrderKey)
		l.waiting = slices.Insert(l.waiting, 0, r)
	default:
		l.reserve(r.ID, r.OrderKey)
		l.waiting = append(l.waiting, r)
	}
}

// reserve keeps the later runs of a key waiting for this one.
func (l *lane) reserve(runID uuid.UUID, key trigger.OrderKey) {
	switch queue := l.keys[key]; {
	case key == trigger.Unordered:
	case queue == nil:
		if l.keys == nil {
			l.keys = map[trigger.OrderKey]*keyQueue{}
		}
		l.keys[key] = &keyQueue{holders: []uuid.UUID{runID}}
	case !slices.Contains(queue.holders, runID):
		queue.holders = append(queue.holders, runID)
	}
}

// release lets the next run of a key go, if only this one was ahead of it.
func (l *lane) release(runID uuid.UUID, key trigger.OrderKey) {
	queue := l.keys[key]
	if queue == nil {
		return
	}
	queue.holders = slices.DeleteFunc(queue.holders, func(id uuid.UUID) bool { return id == runID })
	switch {
	case len(queue.holders) > 0:
	case len(queue.followers) == 0:
		delete(l.keys, key)
	default:
		next := shift(&queue.followers)
		queue.holders = append(queue.holders, next.ID)
		l.insert(next)
	}
}

// insert puts a run that has waited elsewhere among the waiting ones, by age.
func (l *lane) insert(r *run) {
	i, _ := slices.BinarySearchFunc(l.waiting, r, func(a, b *run) int { return bytes.Compare(a.ID[:], b.ID[:]) })
	l.waiting = slices.Insert(l.waiting, i, r)
}

// putBack makes a run that was in the way wait again.
func (e *engine) putBack(r *run) {
	l := r.lane
	if e.clear(l, r.ID); r.probe {
		r.probe, l.probing = false, false
	}
	l.reserve(r.ID, r.OrderKey)
	l.insert(r)
}

// withdraw takes a run that is not running out of whichever queue has it.
func (e *engine) withdraw(r *run) {
	l, is := r.lane, func(other *run) bool { return other == r }
	l.waiting = slices.DeleteFunc(l.waiting, is)
	if queue := l.keys[r.OrderKey]; queue != nil {
		queue.followers = slices.DeleteFunc(queue.followers, is)
	}
	if r.queuedIn != nil {
		r.queuedIn.queue = slices.DeleteFunc(r.queuedIn.queue, is)
	}
}

// tidy forgets a lane that has nothing left to remember, at once or after a while.
func (e *engine) tidy(l *lane, now time.Time) {
	switch {
	case !l.empty():
	case l.trigger != nil && l.trigger.Rules.RateLimit != nil:
		e.idle[l] = now.Add(max(laneLinger, l.trigger.Rules.RateLimit.Period()))
	case l.trigger != nil && l.kind != trigger.TypeSchedule:
		e.idle[l] = now.Add(laneLinger)
	default:
		e.forget(l)
	}
}

func (l *lane) empty() bool {
	return !l.dropped && l.held == 0 && !l.behind && (l.deleted() || len(l.busy.runs) == 0 && l.streak == trigger.Streak{})
}

func (e *engine) tidyLanes(now time.Time) {
	for l, until := range e.idle {
		if !l.empty() {
			delete(e.idle, l)
		} else if now.After(until) {
			e.forget(l)
		}
	}
}

func (e *engine) forget(l *lane) {
	for id := range l.busy.runs {
		e.clear(l, id)
	}
	if l.alarm != nil {
		l.alarm.Stop()
	}
	l.join(nil)
	l.dropped = true
	delete(e.lanes, l.id)
	delete(e.behind, l)
	delete(e.holding, l)
	delete(e.idle, l)
}

// shift removes the first run of a queue.
func shift(queue *[]*run) *run {
	r := (*queue)[0]
	(*queue)[0], *queue = nil, (*queue)[1:]
	return r
}
