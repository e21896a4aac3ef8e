package worker

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
)

// advance sends on as many of the lane's runs as may go, and forgets an empty lane.
func (e *engine) advance(l *lane, now time.Time) {
	if l.dropped {
		return
	}
	e.startScreening(l)
	if l.shut() {
		e.shut(l)
	}
	for len(l.waiting) > 0 && !l.dropped && e.sendNext(l, now) {
		// The pool checks again with a later time, and must not be offered the same run for ever.
		now = e.life.Clock.Now()
	}
	e.tidy(l, now)
}

// sendNext moves one waiting run to its pool, or ends it. It reports false if none can go.
func (e *engine) sendNext(l *lane, now time.Time) bool {
	if l.deleted() {
		e.conclude(shift(&l.waiting), trigger.Cancelled, trigger.ReasonDeleted)
		return true
	}
	i := 0
	if !l.waiting[0].jumps && l.full() {
		return false
	}
	if l.streak.Holding() {
		if i = e.pickProbe(l, now); i < 0 {
			return false
		}
	}
	r := l.waiting[i]
	wait, failure := e.check(r, now)
	if wait {
		return false
	}
	// Moving the front of the queue is quicker than moving the rest.
	copy(l.waiting[1:i+1], l.waiting[:i])
	shift(&l.waiting)
	if failure != "" {
		e.conclude(r, trigger.Failed, failure)
		return true
	}

	since := now
	if len(r.Attempts) > 0 {
		since = r.Attempts[0].StartedAt
	}
	l.busy.put(begun{id: r.ID, since: since, key: r.OrderKey})
	if l.streak.Holding() {
		r.probe, l.probing = true, true
	}
	l.pool.queue, r.queuedIn = append(l.pool.queue, r), l.pool
	e.pump(l.pool)
	return true
}

// check says whether the settings of a run's trigger and workflow make it wait, or fail it
// without an attempt.
func (e *engine) check(r *run, now time.Time) (wait bool, failure string) {
	l := r.lane
	t, w := l.trigger, l.workflow()
	if t == nil {
		return true, ""
	}
	first, attached := len(r.Attempts) == 0, w != nil && w.Active
	// A pause leaves the occurrences of the next second planned. They go at their time, or else
	// the resume would start them long after it.
	punctual := r.Kind == trigger.KindOccurrence && first && !r.overlapped && now.Sub(r.Due) < trigger.EditGrace
	switch {
	case r.Kind == trigger.KindStart && first && !t.Paused && (!t.Armed || !attached):
		return false, "at the scheduled start, the trigger was inactive or had no active workflow"
	case !attached || (!t.Armed || t.Paused) && !punctual:
		return true, ""
	}
	if mismatch := t.Rules.DigestMismatch(w.ref.Digest); mismatch != "" {
		return false, mismatch
	}
	if limit := t.Rules.RateLimit; limit != nil && first && limit.Opens(l.starts).After(now) {
		e.holdUntil(l, limit.Opens(l.starts), now)
		return true, ""
	}
	return false, ""
}

// pickProbe returns which waiting run may try a failing workflow now, or -1. Probes use up
// attempts, so the runs take turns where their order allows it.
func (e *engine) pickProbe(l *lane, now time.Time) int {
	switch {
	case l.probing:
		return -1
	case l.streak.NextProbe.After(now):
		e.holdUntil(l, l.streak.NextProbe, now)
		return -1
	case l.trigger.Rules.Width() == 1:
		return 0
	}
	return slices.Index(l.waiting, slices.MinFunc(l.waiting, func(a, b *run) int { return cmp.Compare(len(a.Attempts), len(b.Attempts)) }))
}

// holdUntil has the lane advanced again at a time.
func (e *engine) holdUntil(l *lane, at, now time.Time) {
	e.holding[l] = struct{}{}
	if l.alarm != nil {
		l.alarm.Reset(at.Sub(now))
		return
	}
	l.alarm = time.AfterFunc(at.Sub(now), func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.advance(l, e.life.Clock.Now())
	})
}

// holds lists the triggers whose runs are held back, in a fixed order.
func (e *engine) holds() (h db.Holds) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := e.life.Clock.Now()
	for l := range e.holding {
		limited := l.trigger != nil && l.trigger.Rules.RateLimit != nil && len(l.waiting) > 0 &&
			l.trigger.Rules.RateLimit.Opens(l.starts).After(now.Add(-time.Second))
		if limited {
			h.RateLimited = append(h.RateLimited, l.id)
		}
		if l.streak.Holding() {
			h.TargetDown = append(h.TargetDown, l.id)
		} else if !limited {
			delete(e.holding, l)
		}
	}
	byID := func(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) }
	slices.SortFunc(h.TargetDown, byID)
	slices.SortFunc(h.RateLimited, byID)
	return h
}

// shut reports whether the lane takes no new runs, which are better off in Postgres.
func (l *lane) shut() bool {
	return l.trigger != nil && l.trigger.Paused && l.kind != trigger.TypeSchedule
}

// shut gives back a paused trigger's scheduled starts, so that they can still be cancelled.
func (e *engine) shut(l *lane) {
	e.fallBehind(l)
	for i := 0; i < len(l.waiting); {
		r := l.waiting[i]
		if r.Kind != trigger.KindStart || len(r.Attempts) > 0 {
			i++
			continue
		}
		e.withdraw(r)
		e.giveBack(r)
		l.release(r.ID, r.OrderKey)
	}
}
