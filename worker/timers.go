package worker

import (
	"container/heap"
	"context"
	"time"
)

// timers is a heap of the runs that are not ready yet, in the order of the queue.
type timers []*run

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].Compare(&t[j].Claimed) < 0 }
func (t timers) Swap(i, j int)      { t[i], t[j] = t[j], t[i] }
func (t *timers) Push(r any)        { *t = append(*t, r.(*run)) }

func (t *timers) Pop() any {
	last := len(*t) - 1
	r := (*t)[last]
	(*t)[last], *t = nil, (*t)[:last]
	return r
}

// keepTime brings each run to its lane at its time.
func (e *engine) keepTime(ctx context.Context) {
	for e.rearm.Wait(ctx, e.ring()) {
	}
}

// ring handles some of the runs that are ready, and returns how long until the next is. It
// lets go of the lock between batches, so the first of a herd do not wait for the last.
func (e *engine) ring() time.Duration {
	const batch = 256
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.open() {
		return time.Hour
	}
	now := e.life.Clock.Now()
	for range batch {
		if len(e.timers) == 0 {
			return time.Hour
		}
		if wait := e.timers[0].ReadyAt.Sub(now); wait > 0 {
			return wait
		}
		r := heap.Pop(&e.timers).(*run)
		if r.leaveTimers(); !r.gone {
			e.arrive(r, now)
		}
	}
	return 0
}

func (e *engine) setTimer(r *run) {
	if r.pool = r.lane.pool; r.pool != nil {
		r.pool.timed++
	}
	heap.Push(&e.timers, r)
}

func (r *run) leaveTimers() {
	if r.pool != nil {
		r.pool.timed--
	}
}
