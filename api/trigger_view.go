package api

import (
	"context"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// TriggerView is a trigger as users see it.
type TriggerView struct {
	trigger.Trigger
	DisabledReason *string     `json:"disabledReason" doc:"Why Belfry switched the trigger off. It never does so to a schedule."`
	NextRunAt      *time.Time  `json:"nextRunAt" doc:"With the spread. null if it will not run as things stand."`
	LastRun        *db.LastRun `json:"lastRun"`
	Digest         string      `json:"digest" doc:"Of its settings"`
	Warnings       []string    `json:"warnings,omitzero" doc:"On create and update: settings that work but deserve a look"`
}

// TriggerQuery chooses triggers.
type TriggerQuery struct {
	ProjectPaging
	Page       int    `query:"page" minimum:"1" maximum:"1000000" doc:"Instead of cursor"`
	WorkflowID string `query:"workflowId"`
	Type       string `query:"type"`
	Active     string `query:"active" enum:"true,false"`
	Name       string `query:"name" doc:"The exact name"`
	Search     string `query:"search" doc:"Part of the name, in any case"`
}

func showTrigger(t *db.ListedTrigger, now time.Time) TriggerView {
	view := TriggerView{Trigger: t.Trigger, Digest: t.Digest()}
	if timeline, err := t.Timeline(); err == nil {
		view.Timezone = timeline.Schedule.Zone()
		if next := timeline.NextRun(t.Floor, now); t.WorkflowActive && !next.IsZero() {
			view.NextRunAt = &next
		}
	}
	return view
}

// warnings lists what deserves a look in a trigger that was just saved. retimed says that its
// times were worked out anew, so that one in the past will never run.
func warnings(t *db.ListedTrigger, retimed bool, now time.Time) []string {
	found := []string{}
	if timeline, err := t.Timeline(); err == nil && (retimed || !timeline.Schedule.Once()) {
		found = timeline.Schedule.Warnings(now)
	}
	if t.Active && t.WorkflowID == nil {
		found = append(found, "the trigger has no workflowId, so it idles until it is given one")
	} else if t.Active && !t.WorkflowActive {
		found = append(found, "the workflow is inactive, so the trigger's runs are skipped until it is active")
	}
	return found
}

// GetTrigger returns a trigger with its next and last run.
func (s *Service) GetTrigger(ctx context.Context, c Caller, id string) (TriggerView, error) {
	if err := c.need(trigger.Viewer); err != nil {
		return TriggerView{}, err
	}
	view, _, err := s.viewTrigger(ctx, c, id)
	return view, err
}

func (s *Service) listedTrigger(ctx context.Context, c Caller, id string) (*db.ListedTrigger, error) {
	rows, err := s.store.Triggers(ctx, db.TriggerFilter{IDs: []uuid.UUID{input.ID(id)}, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 || !c.sees(rows[0].ProjectID) {
		return nil, notFound("trigger", id)
	}
	return &rows[0], nil
}

func (s *Service) viewTrigger(ctx context.Context, c Caller, id string) (TriggerView, *db.ListedTrigger, error) {
	listed, err := s.listedTrigger(ctx, c, id)
	if err != nil {
		return TriggerView{}, nil, err
	}
	page, err := s.triggerPage(ctx, Paging{Limit: 1}, []db.ListedTrigger{*listed})
	return page.Items[0], listed, err
}

// ListTriggers lists a project's triggers, oldest first.
func (s *Service) ListTriggers(ctx context.Context, c Caller, q TriggerQuery) (Page[TriggerView], error) {
	projectID, after, err := s.listing(ctx, c, trigger.Viewer, q.ProjectPaging)
	if err == nil && q.Page > 0 && q.Cursor != "" {
		err = input.Refuse("page", "it cannot be used with cursor", "send one of them")
	}
	if err != nil {
		return Page[TriggerView]{}, err
	}
	filter := db.TriggerFilter{
		WorkflowID: optionalID(q.WorkflowID), Type: q.Type, Name: q.Name, Search: q.Search,
		After: after, Skip: int64(max(q.Page-1, 0)) * int64(q.Limit), Limit: q.fetch(),
	}
	filter.ProjectID = q.narrowedBy(c, projectID, filter.WorkflowID)
	if active, err := strconv.ParseBool(q.Active); err == nil {
		filter.Active = &active
	}
	rows, err := s.store.Triggers(ctx, filter)
	if err != nil {
		return Page[TriggerView]{}, err
	}
	return s.triggerPage(ctx, q.Paging, rows)
}

func (s *Service) triggerPage(ctx context.Context, p Paging, rows []db.ListedTrigger) (Page[TriggerView], error) {
	ids := make([]uuid.UUID, len(rows))
	for i := range rows {
		ids[i] = rows[i].ID
	}
	lastRuns, err := s.store.LastRuns(ctx, ids)
	now := s.now()
	return pageOf(p, rows, func(t *db.ListedTrigger) (TriggerView, string) {
		view := showTrigger(t, now)
		view.LastRun = lastRuns[t.ID]
		return view, t.ID.String()
	}), err
}
