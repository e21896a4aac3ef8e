package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// surroundings is what some triggers are checked against when they are saved.
type surroundings struct {
	workflows    map[uuid.UUID]db.WorkflowBrief
	minIntervals map[string]int
}

func (s *Service) surroundings(ctx context.Context, triggers []*trigger.Trigger) (related surroundings, err error) {
	var workflowIDs []uuid.UUID
	var projectIDs []string
	for _, t := range triggers {
		if t.WorkflowID != nil && !slices.Contains(workflowIDs, *t.WorkflowID) {
			workflowIDs = append(workflowIDs, *t.WorkflowID)
		}
		if !slices.Contains(projectIDs, t.ProjectID) {
			projectIDs = append(projectIDs, t.ProjectID)
		}
	}
	if related.workflows, err = s.store.WorkflowBriefs(ctx, workflowIDs); err == nil {
		related.minIntervals, err = s.store.MinIntervals(ctx, projectIDs)
	}
	return related, err
}

// check refuses a trigger that does not fit its workflow or its project. The timeline is set for a schedule.
func (r surroundings) check(c Caller, t *trigger.Trigger, now time.Time) (timeline trigger.Timeline, workflowActive bool, err error) {
	if workflowActive, err = r.checkWorkflow(c, t); err != nil || t.Type != trigger.TypeSchedule {
		return timeline, workflowActive, err
	}
	if timeline, err = t.Timeline(); err != nil {
		// Whether an @every ever falls in its window depends on the time at which it is saved.
		var problems input.Problems
		trigger.AddScheduleProblems(errors.Unwrap(err), &problems)
		return timeline, false, cmp.Or(problems.Err(), err)
	}
	return timeline, workflowActive, timeline.CheckInterval(r.minIntervals[t.ProjectID], now)
}

func (r surroundings) checkWorkflow(c Caller, t *trigger.Trigger) (active bool, err error) {
	if t.WorkflowID == nil {
		return false, nil
	}
	w, exists := r.workflows[*t.WorkflowID]
	switch {
	case !exists || !c.sees(w.ProjectID):
		return false, refuse(http.StatusNotFound, "workflowId: there is no such workflow; give the id of one in GET /v1/workflows")
	case w.ProjectID != t.ProjectID:
		return false, input.Refuse("workflowId", "the workflow is in the project "+w.ProjectID, "use one in the trigger's project, "+t.ProjectID)
	case t.DigestMismatch(w.Digest) != "":
		return false, input.Refuse("definitionDigest", "the workflow's digest is "+w.Digest, "check the workflow's definition, and send that digest")
	}
	return w.Active, nil
}
