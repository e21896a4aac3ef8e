package db

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

// ServedSlots returns the slots that have a live owner, each with the time at which its last
// downtime ended. It returns none if the term is over.
func (s *Store) ServedSlots(ctx context.Context, term int64) (map[trigger.Slot]time.Time, error) {
	rows, err := s.hot.SlotsServed(ctx, term)
	resumed := make(map[trigger.Slot]time.Time, len(rows))
	for _, row := range rows {
		resumed[row.Slot] = row.ResumedAt
	}
	return resumed, wrap("list served slots", err)
}

// Unplanned is a trigger whose cursor needs the planner. Only the fields that decide its
// timing are set.
type Unplanned struct {
	Trigger trigger.Trigger
	Cursor  trigger.Cursor
}

// Unplanned returns the triggers in the given slots that need the planner, most urgent first.
func (s *Store) Unplanned(ctx context.Context, slots []trigger.Slot, now time.Time, limit int) ([]Unplanned, error) {
	rows, err := s.q.CursorsToPlan(ctx, now, slots, int32(limit))
	return convert("read cursors", rows, err, func(row *query.CursorsToPlanRow) (Unplanned, error) {
		t, err := toTrigger(&query.Trigger{
			ID: row.TriggerID, ProjectID: row.ProjectID, WorkflowID: row.WorkflowID,
			Active: row.Active, Paused: row.Paused, Anchor: row.Anchor, Rules: row.Rules,
		})
		return Unplanned{t, trigger.Cursor{Floor: row.FloorAt.UTC(), Next: orZero(row.NextAt).UTC(), Version: row.Version}}, err
	})
}

// SavePlans stores the leader's plans in one statement, and returns the triggers whose plan
// it took. It takes none if the term is over, and none whose cursor has moved since it was read.
func (s *Store) SavePlans(ctx context.Context, term int64, plans []trigger.Plan) (map[uuid.UUID]bool, error) {
	p := query.CursorsMoveParams{Term: term}
	for i := range plans {
		cursor := &plans[i].Cursor
		p.TriggerIds = append(p.TriggerIds, plans[i].Trigger.ID)
		p.Versions = append(p.Versions, cursor.Version)
		p.FloorAts = append(p.FloorAts, cursor.Floor)
		p.NextAts = append(p.NextAts, cursor.Next)
		p.PlanAts = append(p.PlanAts, cursor.PlanAt)
		if m := plans[i].Missed; m != nil {
			p.MissedIds = append(p.MissedIds, m.ID)
			p.MissedTriggerIds = append(p.MissedTriggerIds, m.TriggerID)
			p.MissedWorkflowIds = append(p.MissedWorkflowIds, orZero(m.WorkflowID))
			p.MissedScheduledAts = append(p.MissedScheduledAts, m.ScheduledAt)
			p.MissedCounts = append(p.MissedCounts, m.Count)
			p.MissedProjectIds = append(p.MissedProjectIds, m.ProjectID)
			p.MissedErrors = append(p.MissedErrors, m.Error)
		}
	}
	runs := plannedRunsOf(plans)
	p.RunIds, p.RunTriggerIds, p.RunProjectIds = runs.ids, runs.triggerIDs, runs.projectIDs
	p.RunOccurrences, p.RunDueAts, p.RunExpiresAts, p.RunSlots = runs.occurrences, runs.dueAts, runs.expiresAts, runs.slots

	var moved []uuid.UUID
	err := s.logging(ctx, func() (err error) {
		moved, err = s.q.CursorsMove(ctx, p)
		return wrap("save plans", err)
	})
	return setOf(moved), err
}

// editTerm stands for the term in the plan of an edit, which any API process may make.
const editTerm = -1

// Replan changes the plan of a locked trigger. It takes back the runs that no worker is
// about to start, and stores what replace makes of the cursor; see trigger.Timeline.Replace.
func (s *Store) Replan(ctx context.Context, id uuid.UUID, replace func(c trigger.Cursor, now time.Time) trigger.Plan) error {
	const op = "replan"
	row, err := s.q.CursorLock(ctx, id)
	if err != nil {
		return wrap(op, err)
	}
	now := trigger.Stamp(row.Now)
	rewound, err := s.q.CursorsRewind(ctx, []uuid.UUID{id}, new(now.Add(trigger.EditGrace)))
	if err != nil {
		return wrap(op, err)
	}
	if len(rewound) > 0 {
		row.Version, row.NextAt = rewound[0].Version, rewound[0].NextAt
	}
	cursor := trigger.Cursor{Floor: row.FloorAt.UTC(), Next: orZero(row.NextAt).UTC(), Version: row.Version}
	_, err = s.SavePlans(ctx, editTerm, []trigger.Plan{replace(cursor, now)})
	return err
}

// rewindExpired hands back to the planner the triggers whose planned runs downtime in these
// slots has made too late, so that it writes one missed record for the whole gap.
func (s *Store) rewindExpired(ctx context.Context, slots []trigger.Slot) error {
	const op, page = "rewind expired runs", 2000
	ids, err := s.q.CursorsLockExpired(ctx, slots)
	if err != nil {
		return wrap(op, err)
	}
	for some := range slices.Chunk(ids, page) {
		if _, err := s.q.CursorsRewind(ctx, some, nil); err != nil {
			return wrap(op, err)
		}
		if err := s.q.PendingExpire(ctx, trigger.ReasonDowntime, some); err != nil {
			return wrap(op, err)
		}
	}
	return nil
}

// plannedRuns is the runs of some plans, column by column.
type plannedRuns struct {
	ids, triggerIDs                 []uuid.UUID
	projectIDs                      []string
	occurrences, dueAts, expiresAts []time.Time
	slots                           []trigger.Slot
}

func plannedRunsOf(plans []trigger.Plan) (r plannedRuns) {
	for i := range plans {
		t := plans[i].Trigger
		for _, run := range plans[i].Runs {
			r.ids = append(r.ids, trigger.OccurrenceID(t.ID, run.Due))
			r.triggerIDs = append(r.triggerIDs, t.ID)
			r.projectIDs = append(r.projectIDs, t.ProjectID)
			r.occurrences = append(r.occurrences, run.At)
			r.dueAts = append(r.dueAts, run.Due)
			r.expiresAts = append(r.expiresAts, run.Expires)
			r.slots = append(r.slots, trigger.SlotOf(t.ID))
		}
	}
	return r
}
