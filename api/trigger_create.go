package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// NewTrigger is the body of CreateTrigger.
type NewTrigger struct {
	ProjectID string       `json:"projectId"`
	Type      trigger.Type `json:"type" enum:"schedule,api" default:"schedule"`
	// Active hides the field of Settings, to tell false from left out.
	Active *bool `json:"active" doc:"Default: false, with a warning"`
	trigger.Settings
}

// NewTriggers describes the body of CreateTriggers.
type NewTriggers struct {
	Items []NewTrigger `json:"items" required:"true" minItems:"1" maxItems:"1000" nullable:"false"`
}

// CreatedTriggers is the answer of CreateTriggers.
type CreatedTriggers struct {
	Items []TriggerView `json:"items" nullable:"false"`
}

// draft is a trigger on its way to being created.
type draft struct {
	db.ListedTrigger
	caller        Caller
	activeLeftOut bool
	// err is why it was not created.
	err error
}

// CreateTrigger makes a trigger and plans its first runs.
func (s *Service) CreateTrigger(ctx context.Context, c Caller, body []byte) (TriggerView, error) {
	d := s.newDraft(ctx, c, body)
	switch {
	case d.err != nil:
	case s.store.InTransaction():
		s.createEach(ctx, []*draft{d})
	default:
		s.creates.do(d)
	}
	if d.err != nil {
		return TriggerView{}, d.err
	}
	return d.show(), nil
}

// CreateTriggers makes all the triggers of a batch, or none.
func (s *Service) CreateTriggers(ctx context.Context, c Caller, body []byte) (CreatedTriggers, error) {
	if err := c.need(trigger.Creator); err != nil {
		return CreatedTriggers{}, err
	}
	in, problems := input.New[struct {
		Items []json.RawMessage `json:"items" required:"true" minItems:"1" maxItems:"1000"`
	}](body)
	if err := problems.Err(); err != nil {
		return CreatedTriggers{}, err
	}
	drafts := make([]*draft, len(in.Items))
	for i, item := range in.Items {
		drafts[i] = s.newDraft(ctx, c, item)
	}
	refuseRepeatedNames(drafts)
	if err := batchError(drafts); err != nil {
		return CreatedTriggers{}, err
	}
	err := s.transact(ctx, func(tx *Service) error {
		tx.createEach(ctx, drafts)
		return batchError(drafts)
	})
	if err != nil {
		return CreatedTriggers{}, err
	}
	created := CreatedTriggers{make([]TriggerView, len(drafts))}
	for i, d := range drafts {
		created.Items[i] = d.show()
	}
	return created, nil
}

func refuseRepeatedNames(drafts []*draft) {
	seen := make(map[[2]string]int, len(drafts))
	for i, d := range drafts {
		name := [2]string{d.ProjectID, d.Name}
		if first, repeated := seen[name]; !repeated {
			seen[name] = i
		} else if d.err == nil {
			d.err = refuse(http.StatusConflict, "items[%d] is also named %s; choose another name", first, input.Quote(d.Name))
		}
	}
}

// batchError lists the bad fields of every item, or else names the first item that failed.
func batchError(drafts []*draft) error {
	var all input.Problems
	for i, d := range drafts {
		if problems, ok := errors.AsType[input.Problems](d.err); ok {
			all.Nest(fmt.Sprintf("items[%d]", i), problems)
		}
	}
	i := slices.IndexFunc(drafts, func(d *draft) bool { return d.err != nil })
	if len(all) > 0 || i < 0 {
		return all.Err()
	}
	if refusal, ok := errors.AsType[*Refusal](drafts[i].err); ok {
		return refuse(refusal.Status, "items[%d]: %s", i, refusal.Message)
	}
	return drafts[i].err
}

func (s *Service) newDraft(ctx context.Context, c Caller, body []byte) *draft {
	in, problems := input.New[NewTrigger](body)
	in.Settings.Active = in.Active != nil && *in.Active
	if !problems.Has("type") {
		in.Check(in.Type, &problems)
	}
	d := &draft{caller: c, activeLeftOut: in.Active == nil}
	d.Trigger = trigger.Trigger{ID: newID(), Type: in.Type, Settings: in.Settings, Version: 1}
	if d.ProjectID, d.err = s.project(ctx, c, trigger.Creator, in.ProjectID); d.err == nil {
		d.err = problems.Err()
	}
	return d
}

func (d *draft) show() TriggerView {
	view := showTrigger(&d.ListedTrigger, d.CreatedAt)
	if view.Warnings = warnings(&d.ListedTrigger, true, d.CreatedAt); d.activeLeftOut {
		view.Warnings = append(view.Warnings, `active was left out, so the trigger is off; set "active": true to run it`)
	}
	return view
}

// createEach creates the drafts that it can, and sets err on the others.
func (s *Service) createEach(ctx context.Context, drafts []*draft) {
	err := s.create(ctx, drafts)
	if errors.Is(err, db.ErrReference) && !s.store.InTransaction() {
		// A workflow was deleted between the two statements. A second try fails only its triggers.
		err = s.create(ctx, drafts)
	}
	if errors.Is(err, db.ErrReference) {
		err = errWorkflowJustDeleted
	}
	for _, d := range drafts {
		if d.err == nil {
			d.err = err
		}
	}
}

var errWorkflowJustDeleted = refuse(http.StatusNotFound, "workflowId: the workflow was deleted just now")

func (s *Service) create(ctx context.Context, drafts []*draft) error {
	triggers := make([]*trigger.Trigger, len(drafts))
	for i, d := range drafts {
		triggers[i] = &d.Trigger
	}
	related, err := s.surroundings(ctx, triggers)
	if err != nil {
		return err
	}

	now := s.now()
	var urgent db.Hint
	plans, authors := make([]trigger.Plan, 0, len(drafts)), make([]db.Actor, 0, len(drafts))
	for _, d := range drafts {
		d.CreatedAt, d.UpdatedAt, d.Anchor, d.Floor = now, now, now, now
		plan := trigger.Plan{Trigger: &d.Trigger}
		var timeline trigger.Timeline
		if timeline, d.WorkflowActive, d.err = related.check(d.caller, &d.Trigger, now); d.err != nil {
			continue
		}
		if d.Type == trigger.TypeSchedule {
			plan = timeline.Start(now)
		}
		if plans, authors = append(plans, plan), append(authors, d.caller.Actor); plan.Urgent(now) {
			urgent = urgent.With(db.RunsHint(trigger.SlotOf(d.ID)))
		}
	}
	created, err := s.store.CreateTriggers(ctx, plans, authors)
	if err != nil {
		return err
	}
	for _, d := range drafts {
		if d.err == nil && !created[d.ID] {
			d.err = nameTaken("trigger", d.Name)
		}
	}
	s.hint(urgent)
	return nil
}
