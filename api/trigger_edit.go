package api

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// TriggerPatch is the body of UpdateTrigger.
type TriggerPatch struct {
	ProjectID string `json:"projectId" doc:"Ignored"`
	Type      string `json:"type" doc:"Ignored"`
	trigger.Settings
}

// UpdateTrigger changes the fields that the edit names.
func (s *Service) UpdateTrigger(ctx context.Context, c Caller, edit Edit) (TriggerView, error) {
	return s.editTrigger(ctx, c, edit.ID, "trigger.update", edit.fields(), func(tx *Service, t *trigger.Trigger) (bool, error) {
		if err := edit.checkVersion(t.Version); err != nil {
			return false, err
		}
		in, problems := input.Patch(TriggerPatch{Settings: t.Settings}, edit.Body)
		if in.Check(t.Type, &problems); len(problems) > 0 {
			return false, problems
		}
		if in.Schedule != t.Schedule {
			t.Anchor = s.now()
		}
		// A digest that has gone stale must not stand in the way of other edits, such as switching off.
		pinned := in.DefinitionDigest
		if pinned == t.DefinitionDigest && reflect.DeepEqual(in.WorkflowID, t.WorkflowID) {
			in.DefinitionDigest = ""
		}
		t.Settings = in.Settings
		related, err := tx.surroundings(ctx, []*trigger.Trigger{t})
		if err == nil {
			_, _, err = related.check(c, t, s.now())
		}
		t.DefinitionDigest = pinned
		return true, err
	})
}

// PauseTrigger blocks new starts. Work that was already accepted waits.
func (s *Service) PauseTrigger(ctx context.Context, c Caller, id string) (TriggerView, error) {
	return s.setPaused(ctx, c, id, "trigger.pause", true)
}

// ResumeTrigger undoes a pause. It fires no time that has passed.
func (s *Service) ResumeTrigger(ctx context.Context, c Caller, id string) (TriggerView, error) {
	return s.setPaused(ctx, c, id, "trigger.resume", false)
}

func (s *Service) setPaused(ctx context.Context, c Caller, id, action string, paused bool) (TriggerView, error) {
	return s.editTrigger(ctx, c, id, action, "", func(_ *Service, t *trigger.Trigger) (bool, error) {
		changed := t.Paused != paused
		t.Paused = paused
		return changed, nil
	})
}

// DeleteTrigger deletes a trigger, and keeps its runs and dead letters.
func (s *Service) DeleteTrigger(ctx context.Context, c Caller, id string) error {
	return s.withTrigger(ctx, c, id, func(tx *Service, t *trigger.Trigger) error {
		return cmp.Or(tx.store.DeleteTrigger(ctx, t.ID), tx.record(ctx, c, change(t.ProjectID, "trigger.delete", t.ID.String(), t.Name)))
	})
}

// withTrigger runs fn in a transaction that holds the trigger's lock.
func (s *Service) withTrigger(ctx context.Context, c Caller, id string, fn func(*Service, *trigger.Trigger) error) error {
	if err := c.need(trigger.Creator); err != nil {
		return err
	}
	return s.transact(ctx, func(tx *Service) error {
		t, err := tx.store.LockTrigger(ctx, input.ID(id))
		if err := c.found("trigger", id, t.ProjectID, err); err != nil {
			return err
		}
		tx.wakeWorkers()
		return fn(tx, &t)
	})
}

// editTrigger saves what edit makes of a trigger, if it reports a change.
func (s *Service) editTrigger(ctx context.Context, c Caller, id, action, detail string, edit func(*Service, *trigger.Trigger) (bool, error)) (TriggerView, error) {
	var view TriggerView
	err := s.withTrigger(ctx, c, id, func(tx *Service, old *trigger.Trigger) error {
		t := *old
		changed, err := edit(tx, &t)
		if err == nil && changed {
			if err = tx.replaceTrigger(ctx, old, &t); err == nil {
				err = tx.record(ctx, c, change(t.ProjectID, action, t.ID.String(), cmp.Or(detail, t.Name)))
			}
		}
		if err != nil {
			return err
		}
		var listed *db.ListedTrigger
		if view, listed, err = tx.viewTrigger(ctx, c, id); err == nil {
			view.Warnings = warnings(listed, !trigger.SameTiming(old, &t), s.now())
		}
		return err
	})
	return view, err
}

func (s *Service) replaceTrigger(ctx context.Context, old, t *trigger.Trigger) error {
	t.Version, t.UpdatedAt = old.Version+1, s.now()
	switch err := s.store.UpdateTrigger(ctx, t); {
	case errors.Is(err, db.ErrTaken):
		return nameTaken("trigger", t.Name)
	case errors.Is(err, db.ErrReference):
		return errWorkflowJustDeleted
	case err != nil || t.Type != trigger.TypeSchedule || trigger.SameTiming(old, t):
		return err
	}
	before, err1 := old.Timeline()
	after, err2 := t.Timeline()
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	return s.store.Replan(ctx, t.ID, func(cursor trigger.Cursor, now time.Time) trigger.Plan {
		return after.Replace(before, cursor, now)
	})
}
