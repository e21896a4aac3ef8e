package worker

import (
	"container/heap"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
)

// want tells Postgres which slots etcd gives this worker. Their owners then release them.
func (f *feeder) want(ctx context.Context, slots []trigger.Slot) error {
	ctx, cancel := f.Call(ctx)
	defer cancel()
	changed, err := f.Store.WantSlots(ctx, f.ID, slots)
	if changed {
		f.WakeWorkers()
		f.hear(db.NewsHint)
	}
	return err
}

// leave makes the feeder release all its slots.
func (f *feeder) leave() {
	f.leaving.Store(true)
	f.hear(db.NewsHint)
}

// handOver releases the slots that this worker must not keep, and takes those on offer.
func (f *feeder) handOver(ctx context.Context, news db.News) error {
	release := news.Wanted
	afresh := news.Lapsed || f.unsure || len(news.Owned) != len(f.slots)
	if afresh || f.leaving.Load() {
		release = news.Owned
	}
	if len(release) > 0 {
		f.setSlots(without(f.slots, release))
		keep, servedUntil := f.engine.drop(release)
		f.claimant.Epoch++
		if err := f.Store.ReleaseSlots(ctx, f.claimant, release, keep, servedUntil); err != nil {
			return err
		}
		f.WakeWorkers()
		f.worker.metrics.handovers.Add(float64(len(release)))
		f.Log.Debug("released slots", "released", len(release), "slots", len(f.slots))
	}
	f.unsure = false
	if !news.Offered && !afresh || f.Stopping.Err() != nil {
		return nil
	}

	downtimes, err := f.Store.TakeSlots(ctx, f.ID)
	if err != nil || len(downtimes) == 0 {
		return err
	}
	taken := keysOf(downtimes)
	f.hear(db.NewsHint) // There may be more.
	left, err := f.Store.Inherit(ctx, taken)
	if err != nil {
		return err
	}
	if err := f.load(ctx, nil, left.ParkedOn); err != nil {
		return err
	}
	f.engine.inherit(left, downtimes)
	f.setSlots(slices.Concat(f.slots, taken))
	f.rewind(time.Time{})
	f.Log.Debug("took slots", "taken", len(taken), "slots", len(f.slots))
	return nil
}

func (f *feeder) setSlots(slots []trigger.Slot) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.slots = slots
	f.emptied.Store(len(slots) == 0)
	f.worker.metrics.slots.Set(float64(len(slots)))
}

// inherit puts what earlier owners began in the way of their triggers' next runs.
func (e *engine) inherit(left db.Inheritance, downtimes map[trigger.Slot]db.Downtime) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for slot, downtime := range downtimes {
		e.downtimes[slot] = downtime
	}
	for _, b := range left.Begun {
		l := e.lane(b.TriggerID)
		inherited := begun{id: b.ID, since: b.Since, retrying: b.Retrying, keyUnknown: b.OrderKey == nil}
		if b.OrderKey != nil {
			inherited.key = *b.OrderKey
			l.reserve(b.ID, inherited.key)
		}
		if e.sendAway(l, inherited); !b.Retrying {
			e.watched[b.ID] = true
		}
	}
	for _, workflowID := range left.ParkedOn {
		e.pools[workflowID].parked = true
	}
}

// drop forgets the runs in some slots that have not started. It returns the claims that
// must stay, and until when the engine was able to start runs.
func (e *engine) drop(slots []trigger.Slot) (keep []db.Claim, servedUntil time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var released [trigger.Slots]bool
	for _, slot := range slots {
		released[slot] = true
	}
	for id, l := range e.lanes {
		if released[trigger.SlotOf(id)] {
			e.forget(l)
		}
	}
	for _, r := range e.runs {
		if r.lane.dropped && r.cancel == nil {
			e.leave(r)
		}
	}
	e.timers = slices.DeleteFunc(e.timers, func(r *run) bool {
		if r.lane.dropped {
			r.leaveTimers()
		}
		return r.lane.dropped
	})
	heap.Init(&e.timers)
	for _, p := range e.pools {
		p.queue = slices.DeleteFunc(p.queue, func(r *run) bool { return r.lane.dropped })
	}

	keep = e.settler.unsettled()
	for r := range e.running {
		keep = append(keep, r.Claim)
	}
	until := slices.MinFunc([]time.Time{time.Now(), e.informedUntil, e.life.TrustedUntil()}, time.Time.Compare)
	return keep, e.life.Clock.At(until)
}

func without(slots, others []trigger.Slot) []trigger.Slot {
	return slices.DeleteFunc(slices.Clone(slots), func(slot trigger.Slot) bool { return slices.Contains(others, slot) })
}

func keysOf[K comparable, V any](m map[K]V) []K { return slices.Collect(maps.Keys(m)) }
