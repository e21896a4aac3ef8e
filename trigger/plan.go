package trigger

import (
	"fmt"
	"reflect"
	"time"

	"github.com/belfry/belfry/trigger/schedule"
)

const (
	// PlanAhead is how long before it is due an occurrence is written down. It covers the
	// time that electing a new leader takes, several times over.
	PlanAhead = 10 * time.Second
	// EditGrace is how far ahead an edit leaves planned runs alone. Workers claim less far
	// ahead than this, so an edit never has to take a run away from one.
	EditGrace = time.Second
	// MinCatchUp and MaxCatchUp bound how late after downtime an occurrence still runs by default.
	// Between them, the limit is the gap to the next occurrence.
	MinCatchUp = 10 * time.Second
	MaxCatchUp = 300 * time.Second
	// maxPlanned bounds one plan. A long catch-up takes several.
	maxPlanned = 1000
)

// Cursor is a schedule's place in time. Floor and Next are times before the spread. Every
// occurrence between the two has been planned exactly once.
type Cursor struct {
	// Floor only rises: no occurrence at or before it is ever planned again.
	Floor time.Time
	// Next is the first occurrence that is not planned. It is zero if there is none to plan.
	Next time.Time
	// PlanAt is when Next needs the planner.
	PlanAt time.Time
	// Version counts the cursor's moves, so that a plan made from an old reading is refused.
	Version int64
}

// Occurrence is one time of a schedule, before and after the spread.
type Occurrence struct {
	At, Due time.Time
	// Expires is when downtime makes it too late to run. It is zero if it runs however late.
	Expires time.Time
}

// Plan is one move of a cursor, with the runs that the move creates. They are stored together.
type Plan struct {
	Trigger *Trigger
	Cursor  Cursor
	Runs    []Occurrence
	// Missed records the occurrences that were passed over. It is nil if there were none.
	Missed *Run
}

// Urgent reports whether a run is due so soon that workers should not wait for their next poll.
func (p *Plan) Urgent(now time.Time) bool {
	return len(p.Runs) > 0 && p.Runs[0].Due.Before(now.Add(EditGrace))
}

// Timeline is a trigger with its schedule compiled.
type Timeline struct {
	trigger  *Trigger
	Schedule *schedule.Schedule
}

// Timeline compiles the trigger's schedule. It fails for a trigger of another type, and on a
// host whose zone data lacks the trigger's zone.
func (t *Trigger) Timeline() (Timeline, error) {
	compiled, err := t.Compile(t.Anchor)
	if err != nil {
		return Timeline{}, fmt.Errorf("schedule of trigger %s: %w", t.ID, err)
	}
	return Timeline{t, compiled}, nil
}

// SameTiming reports whether two versions of a trigger have the same runs due.
func SameTiming(a, b *Trigger) bool {
	return a.Equal(&b.Timing) && reflect.DeepEqual(a.CatchUpWindowSeconds, b.CatchUpWindowSeconds) &&
		a.Armed() == b.Armed() && a.Paused == b.Paused
}

func (tl Timeline) due(at time.Time) time.Time { return tl.Schedule.Due(at, tl.trigger.seed()) }

// next returns the zero time after the last occurrence.
func (tl Timeline) next(after time.Time) time.Time {
	if at, ok := tl.Schedule.Next(after); ok {
		return at
	}
	return time.Time{}
}

// NextRun returns when the trigger is next due after now, or the zero time.
func (tl Timeline) NextRun(floor, now time.Time) time.Time {
	if !tl.trigger.Enabled() {
		return time.Time{}
	}
	// An edit raises the floor over the occurrences that it keeps, which are still to come.
	if at := tl.firstDueAfter(earlier(floor, now), now); !at.IsZero() {
		return tl.due(at)
	}
	return time.Time{}
}

// Ended reports whether the schedule has no occurrence left to come.
func (tl Timeline) Ended(now time.Time) bool { return tl.firstDueAfter(time.Time{}, now).IsZero() }

// firstDueAfter returns the first occurrence above floor that is due after now.
func (tl Timeline) firstDueAfter(floor, now time.Time) time.Time {
	at := tl.next(later(floor, now.Add(-tl.Schedule.Spread()-time.Millisecond)))
	for !at.IsZero() && !tl.due(at).After(now) {
		at = tl.next(at)
	}
	return at
}

// Start plans the first runs of a trigger that was created at now.
func (tl Timeline) Start(now time.Time) Plan {
	plan := Plan{Trigger: tl.trigger, Cursor: Cursor{Floor: now}}
	tl.restart(&plan, now)
	return plan
}

// Advance plans what is due within PlanAhead of now. resumed is when Belfry last became able
// to run this trigger after downtime; only lateness from before then can make a run missed.
func (tl Timeline) Advance(cursor Cursor, resumed, now time.Time) Plan {
	plan := Plan{Trigger: tl.trigger, Cursor: cursor}
	tl.dropMissed(&plan, resumed, now)
	tl.fill(&plan, now.Add(PlanAhead))
	return plan
}

// Replace plans the switch at now from the timeline old to this one. The caller has removed
// the runs of old that no worker is about to start, and set the cursor back to the first of
// them.
func (tl Timeline) Replace(old Timeline, cursor Cursor, now time.Time) Plan {
	plan := Plan{Trigger: tl.trigger, Cursor: cursor}
	old.dropMissed(&plan, now, now)
	old.fill(&plan, now.Add(EditGrace))
	if rest := plan.Cursor.Next; len(plan.Runs) >= maxPlanned && !rest.IsZero() && rest.Before(now) {
		old.miss(&plan, 1+old.Schedule.Count(rest, now), old.next(now), "the trigger was edited while it was catching up", now)
	}

	floor := now
	if unrun := plan.Cursor.Next; old.trigger.Enabled() {
		// The floor goes over every kept occurrence, but stays under one whose time has come
		// and which only waits for its second of the spread.
		for at := old.next(now); !at.IsZero() && (unrun.IsZero() || at.Before(unrun)); at = old.next(at) {
			floor = at
		}
		if !unrun.IsZero() {
			floor = earlier(floor, unrun.Add(-time.Millisecond))
		}
	}
	plan.Cursor.Floor = later(plan.Cursor.Floor, floor)
	tl.restart(&plan, now)
	return plan
}

// restart points the cursor at the first occurrence that is still to come, and plans from there.
func (tl Timeline) restart(plan *Plan, now time.Time) {
	plan.Cursor.Next = time.Time{}
	// A paused @at keeps its cursor, so that its passing is recorded.
	if tl.trigger.Enabled() || tl.trigger.Armed() && tl.Schedule.Once() {
		plan.Cursor.Next = tl.firstDueAfter(plan.Cursor.Floor, now)
	}
	tl.fill(plan, now.Add(PlanAhead))
}

// fill adds the runs that are due by horizon.
func (tl Timeline) fill(plan *Plan, horizon time.Time) {
	cursor := &plan.Cursor
	for ; !cursor.Next.IsZero(); cursor.Next = tl.next(cursor.Next) {
		due := tl.due(cursor.Next)
		switch {
		case tl.trigger.Paused:
			cursor.PlanAt = due
			return
		case due.After(horizon):
			cursor.PlanAt = due.Add(-PlanAhead)
			return
		}
		if len(plan.Runs) >= maxPlanned && due.Before(horizon.Add(-PlanAhead)) {
			cursor.PlanAt = horizon.Add(-PlanAhead)
			return
		}
		plan.Runs = append(plan.Runs, Occurrence{cursor.Next, due, tl.expiry(cursor.Next)})
	}
	cursor.PlanAt = time.Time{}
}

// dropMissed moves the cursor past the occurrences that will not run, and records them.
func (tl Timeline) dropMissed(plan *Plan, resumed, now time.Time) {
	first := plan.Cursor.Next
	if first.IsZero() || first.After(now) {
		return
	}
	at, count := first, int64(0)
	reason := ReasonDowntime
	if tl.trigger.Paused {
		at, count, reason = time.Time{}, 1, "the trigger was paused"
	} else if !tl.Schedule.Once() {
		if surely := resumed.Add(-tl.window(MaxCatchUp) - tl.Schedule.Spread() - time.Millisecond); first.Before(surely) {
			at, count = tl.next(surely), 1+tl.Schedule.Count(first, surely)
		}
		for ; !at.IsZero() && tl.expiry(at).Before(resumed); at = tl.next(at) {
			count++
		}
	}
	if count > 0 {
		tl.miss(plan, count, at, reason, now)
	}
}

// miss records count occurrences from the cursor on, and moves it to the one after them.
func (tl Timeline) miss(plan *Plan, count int64, at time.Time, reason string, now time.Time) {
	if plan.Missed == nil {
		t, due := tl.trigger, tl.due(plan.Cursor.Next)
		plan.Missed = &Run{
			ID: OccurrenceID(t.ID, due), ProjectID: t.ProjectID, TriggerID: t.ID, WorkflowID: t.WorkflowID,
			State: Missed, ScheduledAt: due, FinishedAt: Stamp(now), Error: reason,
		}
	}
	plan.Missed.Count += count
	plan.Cursor.Next, plan.Cursor.Floor = at, later(plan.Cursor.Floor, now)
	if !at.IsZero() {
		plan.Cursor.Floor = earlier(plan.Cursor.Floor, at.Add(-time.Millisecond))
	}
}

// window is the trigger's catch-up window, if it has one of its own.
func (tl Timeline) window(otherwise time.Duration) time.Duration {
	if seconds := tl.trigger.CatchUpWindowSeconds; seconds != nil {
		return time.Duration(*seconds) * time.Second
	}
	return otherwise
}

// expiry is the end of an occurrence's catch-up window.
func (tl Timeline) expiry(at time.Time) time.Time {
	if tl.Schedule.Once() {
		return time.Time{}
	}
	window := MaxCatchUp
	if following := tl.next(at); !following.IsZero() {
		window = min(max(following.Sub(at), MinCatchUp), MaxCatchUp)
	}
	return tl.due(at).Add(tl.window(window))
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
