package worker

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/trigger"
)

// arrive takes a run whose time has come.
func (e *engine) arrive(r *run, now time.Time) {
	l := r.lane
	switch {
	case r.Stop.Reason != "":
		e.conclude(r, trigger.Cancelled, r.Stop.Reason)
	case r.Awaiting:
		// Reading a completion calls no workflow, so nothing holds it up.
		delete(e.away, r.ID)
		e.begin(r, now)
		e.attempts.Go(func() { e.work(nil, r) })
	case len(r.Attempts) > 0:
		e.putBack(r)
	case l.screening || len(l.unscreened) > 0 || l.trigger != nil && l.trigger.Rules.Screens():
		e.clear(l, r.ID)
		l.unscreened = append(l.unscreened, r)
	default:
		e.clear(l, r.ID)
		e.place(r, now)
	}
	e.advance(l, now)
}

// place decides whether a new run waits in its lane, and where.
func (e *engine) place(r *run, now time.Time) {
	l := r.lane
	if l.trigger == nil {
		e.conclude(r, trigger.Cancelled, trigger.ReasonDeleted)
		return
	}
	if _, failure := e.check(r, now); failure != "" {
		e.conclude(r, trigger.Failed, failure)
		return
	}
	if w := l.workflow(); r.Kind == trigger.KindOccurrence && (w == nil || !w.Active) {
		e.conclude(r, trigger.Skipped, "the workflow was inactive, or the trigger had none")
		return
	}

	// A run that was due before the one in the way began is behind it, but does not overlap it.
	var inTheWay begun
	if e.overlaps(r) {
		inTheWay, r.overlapped = l.busy.oldest()
		r.overlapped = r.overlapped && !r.Due.Before(inTheWay.since)
	}
	policy := l.trigger.Rules.OverlapPolicy
	switch {
	case !r.overlapped:
	case policy.Skips(l.buffered()):
		e.skip(r, inTheWay.id)
		return
	case policy.Stops():
		e.supersede(r, policy)
	}
	r.jumps = !l.trigger.Rules.ReusesThread() && (r.Kind == trigger.KindManual || r.overlapped && policy == trigger.TerminateOther)
	l.enqueue(r)
}

// overlaps reports whether the overlap policy applies to a run. It does not to one that came
// due while Belfry could not start it.
func (e *engine) overlaps(r *run) bool {
	catchingUp := r.ReadyAt.After(r.Due) || e.downtimes[trigger.SlotOf(r.TriggerID)].Holds(r.Due)
	return r.Kind == trigger.KindOccurrence && r.lane.trigger.Rules.OverlapPolicy != trigger.AllowAll && !catchingUp
}

func (l *lane) buffered() (count int) {
	lists := [][]*run{l.waiting}
	for _, queue := range l.keys {
		lists = append(lists, queue.followers)
	}
	for _, list := range lists {
		for _, r := range list {
			if r.overlapped {
				count++
			}
		}
	}
	return count
}

func (e *engine) skip(r *run, inTheWay uuid.UUID) {
	e.conclude(r, trigger.Skipped, fmt.Sprintf("run %s had not finished, and the overlap policy is %s", inTheWay, r.lane.trigger.Rules.OverlapPolicy))
}

// supersede stops the runs that are in the way of r, and any that was waiting for them to stop.
func (e *engine) supersede(r *run, policy trigger.OverlapPolicy) {
	l := r.lane
	stop := trigger.Stop{Reason: fmt.Sprintf("run %s came due, and the overlap policy is %s", r.ID, policy), AtOnce: policy == trigger.TerminateOther}
	for _, other := range slices.Clone(l.waiting) {
		if other.overlapped {
			e.stop(other, stop)
		}
	}
	for _, b := range l.busy.runs {
		if other := e.runs[b.id]; other != nil && other.lane == l {
			e.stop(other, stop)
			continue
		}
		if e.chores.stops == nil {
			e.chores.stops = map[uuid.UUID]trigger.Stop{}
		}
		e.chores.stops[b.id], e.watched[b.id] = stop, true
		e.feed.Raise()
	}
}

// stop cancels a run that is in the engine. The caller advances its lane.
func (e *engine) stop(r *run, stop trigger.Stop) {
	if r.cancel == nil {
		e.withdraw(r)
		e.conclude(r, trigger.Cancelled, stop.Reason)
		return
	}
	if r.Stop.Reason == "" {
		r.Stop = stop
	}
	if stop.AtOnce {
		r.cancel(trigger.ErrTerminated)
	} else {
		r.cancel(trigger.ErrCancelled)
	}
}
