package scheduler

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
)

const (
	planEvery = 250 * time.Millisecond
	planPage  = 2000
	planRuns  = 10 * planPage
	// planSpell ends a long pass before its time-out does. The next tick carries on.
	planSpell = 10 * time.Second
	// unplannableFor is how long a trigger whose schedule does not compile here is put aside.
	unplannableFor = time.Minute
)

// plan writes down the runs of schedules and scheduled starts that are due within trigger.PlanAhead.
func (l *leader) plan(ctx context.Context) error {
	for began := time.Now(); time.Since(began) < planSpell; {
		queued, urgent, startsErr := l.Store.QueueStarts(ctx, nil, l.Clock.Now(), planPage)
		l.Hint(urgent)
		if more, err := l.planPage(ctx); err != nil || startsErr != nil || !more && queued < planPage {
			return errors.Join(err, startsErr)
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

	plans := make([]trigger.Plan, 0, len(unplanned))
	var unplannable error
	for i, runs := 0, 0; i < len(unplanned) && runs < planRuns; i++ {
		t, cursor := &unplanned[i].Trigger, unplanned[i].Cursor
		timeline, err := t.Timeline()
		if err != nil {
			cursor.PlanAt = now.Add(unplannableFor)
			plans, unplannable = append(plans, trigger.Plan{Trigger: t, Cursor: cursor}), err
			continue
		}
		plans = append(plans, timeline.Advance(cursor, resumed[trigger.SlotOf(t.ID)], now))
		runs += len(plans[i].Runs)
	}
	saved, err := l.Store.SavePlans(ctx, term, plans)

	for i := range plans {
		if plan := &plans[i]; saved[plan.Trigger.ID] {
			l.metrics.count(plan)
			if plan.Urgent(now) {
				l.Hint(db.RunsHint(trigger.SlotOf(plan.Trigger.ID)))
			}
		}
	}
	return (len(unplanned) == planPage || len(plans) < len(unplanned)) && len(saved) > 0, errors.Join(err, unplannable)
}
