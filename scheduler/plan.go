package scheduler

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/belfry/belfry/trigger"
)

const (
	planEvery = 250 * time.Millisecond
	planPage  = 2000
	// planSpell ends a long pass before its time-out does. The next tick carries on.
	planSpell = 10 * time.Second
	// unplannableFor is how long a trigger whose schedule does not compile here is put aside.
	unplannableFor = time.Minute
)

// plan writes down the runs that are due within trigger.PlanAhead.
func (l *leader) plan(ctx context.Context) error {
	for began := time.Now(); time.Since(began) < planSpell; {
		if more, err := l.planPage(ctx); err != nil || !more {
			return err
		}
	}
	return nil
}

func (l *leader) planPage(ctx context.Context) (more bool, err error) {
	// The time is read first, so that a freeze cannot make it newer than the downtimes.
	now, term := l.Clock.Now(), l.Term()
	resumed, err := l.Store.ServedSlots(ctx, term)
	if err != nil || len(resumed) == 0 {
		return false, err
	}
	unplanned, err := l.Store.Unplanned(ctx, slices.Collect(maps.Keys(resumed)), now, planPage)
	if err != nil || len(unplanned) == 0 {
		return false, err
	}

	plans := make([]trigger.Plan, len(unplanned))
	var unplannable error
	for i := range unplanned {
		t, cursor := &unplanned[i].Trigger, unplanned[i].Cursor
		timeline, err := t.Timeline()
		if err != nil {
			cursor.PlanAt = now.Add(unplannableFor)
			plans[i], unplannable = trigger.Plan{Trigger: t, Cursor: cursor}, err
			continue
		}
		plans[i] = timeline.Advance(cursor, resumed[trigger.SlotOf(t.ID)], now)
	}
	saved, err := l.Store.SavePlans(ctx, term, plans)

	for i := range plans {
		if plan := &plans[i]; saved[plan.Trigger.ID] {
			l.metrics.count(plan)
			if plan.Urgent(now) {
				l.WakeWorkers()
			}
		}
	}
	return len(unplanned) == planPage && len(saved) > 0, errors.Join(err, unplannable)
}
