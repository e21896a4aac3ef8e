package db

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

// CreateTriggers stores new triggers with their first plans and their authors, in one
// statement. It returns the ids of those that it stored; the others' names were taken.
func (s *Store) CreateTriggers(ctx context.Context, plans []trigger.Plan, authors []Actor) (map[uuid.UUID]bool, error) {
	var p query.TriggerInsertParams
	for i := range plans {
		t, cursor := plans[i].Trigger, &plans[i].Cursor
		rules, err := json.Marshal(&t.Rules)
		if err != nil {
			return nil, fmt.Errorf("create triggers: %w", err)
		}
		p.Ids = append(p.Ids, t.ID)
		p.ProjectIds = append(p.ProjectIds, t.ProjectID)
		p.Types = append(p.Types, string(t.Type))
		p.Names = append(p.Names, t.Name)
		p.WorkflowIds = append(p.WorkflowIds, orZero(t.WorkflowID))
		p.Actives = append(p.Actives, t.Active)
		p.CreatedAts = append(p.CreatedAts, t.CreatedAt)
		p.Rules = append(p.Rules, string(rules))
		p.Descriptions = append(p.Descriptions, t.Description)
		p.Payloads = append(p.Payloads, t.Payload)
		p.Slots = append(p.Slots, trigger.SlotOf(t.ID))
		p.NextAts = append(p.NextAts, cursor.Next)
		p.PlanAts = append(p.PlanAts, cursor.PlanAt)
		p.KeyIds = append(p.KeyIds, authors[i].KeyID)
		p.UserNames = append(p.UserNames, authors[i].User)
	}
	runs := plannedRunsOf(plans)
	p.RunIds, p.RunTriggerIds, p.RunProjectIds = runs.ids, runs.triggerIDs, runs.projectIDs
	p.RunOccurrences, p.RunDueAts, p.RunExpiresAts, p.RunSlots = runs.occurrences, runs.dueAts, runs.expiresAts, runs.slots

	ids, err := s.q.TriggerInsert(ctx, p)
	return setOf(ids), wrap("create triggers", err)
}

// LockTrigger returns a trigger that nobody else can edit until the transaction ends.
func (s *Store) LockTrigger(ctx context.Context, id uuid.UUID) (trigger.Trigger, error) {
	row, err := s.q.TriggerLock(ctx, id)
	return first(convert("lock trigger", []query.Trigger{row}, err, toTrigger))
}

// UpdateTrigger replaces a locked trigger, and tells its worker. It leaves the plan as it is.
func (s *Store) UpdateTrigger(ctx context.Context, t *trigger.Trigger) error {
	const op = "update trigger"
	rules, err := json.Marshal(&t.Rules)
	if err != nil {
		return fmt.Errorf("%s: %w", op, err)
	}
	err = s.q.TriggerUpdate(ctx, query.TriggerUpdateParams{
		ID: t.ID, Name: t.Name, WorkflowID: t.WorkflowID, Active: t.Active, Paused: t.Paused, Version: t.Version,
		Anchor: t.Anchor, UpdatedAt: t.UpdatedAt, Rules: string(rules), Description: t.Description, Payload: t.Payload,
	})
	if err != nil {
		return wrap(op, err)
	}
	return wrap(op, s.q.ChangeInsert(ctx, t.ID))
}

// DeleteTrigger deletes a locked trigger, and cancels its scheduled starts and its first
// unclaimed runs. Its worker cancels the others.
func (s *Store) DeleteTrigger(ctx context.Context, id uuid.UUID) error {
	const op, atOnce = "delete trigger", 10_000
	if err := s.q.StartsCancel(ctx, id); err != nil {
		return wrap(op, err)
	}
	if _, err := s.q.PendingCancel(ctx, query.PendingCancelParams{TriggerID: id, Error: trigger.ReasonDeleted, MaxRows: atOnce}); err != nil {
		return wrap(op, err)
	}
	if err := s.q.TriggerDelete(ctx, id); err != nil {
		return wrap(op, err)
	}
	return wrap(op, s.q.ChangeInsert(ctx, id))
}

// TriggerFilter chooses triggers. A zero field chooses all.
type TriggerFilter struct {
	ProjectID    string
	IDs          []uuid.UUID
	WorkflowID   *uuid.UUID
	Active       *bool
	Type         string
	Name, Search string
	After        uuid.UUID
	Skip         int64
	Limit        int
}

// ListedTrigger is a trigger with what is needed to tell its next run.
type ListedTrigger struct {
	trigger.Trigger
	Floor          time.Time
	WorkflowActive bool
}

// Triggers lists triggers, oldest first.
func (s *Store) Triggers(ctx context.Context, f TriggerFilter) ([]ListedTrigger, error) {
	rows, err := s.q.TriggerList(ctx, query.TriggerListParams{
		ProjectID: f.ProjectID, Ids: f.IDs, WorkflowID: f.WorkflowID, Active: f.Active, Type: f.Type,
		Name: f.Name, Search: f.Search, After: f.After, SkipRows: f.Skip, MaxRows: int32(f.Limit),
	})
	return convert("list triggers", rows, err, func(row *query.TriggerListRow) (ListedTrigger, error) {
		t, err := toTrigger(&row.Trigger)
		return ListedTrigger{t, row.FloorAt, row.WorkflowActive}, err
	})
}

// maxInline is the size up to which data is read with its run or trigger. Larger data is read
// when it is needed, so that waiting runs take little memory.
const maxInline = 4 << 10

// leftOut tells data that was too large to read inline from NULL.
func leftOut(data []byte) bool { return data != nil && len(data) == 0 }

// Definition is what a worker needs to know of a trigger to start its runs.
type Definition struct {
	ID         uuid.UUID
	Type       trigger.Type
	Name       string
	WorkflowID uuid.UUID
	// Armed is as trigger.Trigger.Armed.
	Armed, Paused bool
	Rules         trigger.Rules
	// Payload is left out if it is large.
	Payload      json.RawMessage
	LargePayload bool
}

// Definitions returns the definitions of those triggers that exist.
func (s *Store) Definitions(ctx context.Context, ids []uuid.UUID) ([]Definition, error) {
	rows, err := s.q.TriggerDefinitions(ctx, maxInline, ids)
	return convert("load triggers", rows, err, func(row *query.TriggerDefinitionsRow) (Definition, error) {
		t, err := toTrigger(&query.Trigger{ID: row.ID, WorkflowID: row.WorkflowID, Active: row.Active, Paused: row.Paused, Rules: row.Rules})
		return Definition{
			ID: row.ID, Type: trigger.Type(row.Type), Name: row.Name, WorkflowID: orZero(row.WorkflowID), Armed: t.Armed(), Paused: t.Paused,
			Rules: t.Rules, Payload: row.Payload, LargePayload: leftOut(row.Payload),
		}, err
	})
}

// Payload returns a trigger's payload, whatever its size.
func (s *Store) Payload(ctx context.Context, triggerID uuid.UUID) (json.RawMessage, error) {
	payload, err := s.q.TriggerPayload(ctx, triggerID)
	return payload, wrap("load payload", err)
}

// PruneChanges forgets edits older than age. A worker that was away for longer has lapsed,
// and reads all definitions anew.
func (s *Store) PruneChanges(ctx context.Context, age time.Duration) error {
	return wrap("prune changes", s.q.ChangePrune(ctx, age))
}

func toTrigger(row *query.Trigger) (trigger.Trigger, error) {
	t := trigger.Trigger{
		ID: row.ID, ProjectID: row.ProjectID, Type: trigger.Type(row.Type), Paused: row.Paused, Version: row.Version,
		Anchor: row.Anchor.UTC(), CreatedAt: row.CreatedAt.UTC(), UpdatedAt: row.UpdatedAt.UTC(),
		Settings: trigger.Settings{
			Name: row.Name, Description: row.Description, WorkflowID: row.WorkflowID, Active: row.Active, Payload: row.Payload,
		},
	}
	if err := json.Unmarshal(row.Rules, &t.Rules); err != nil {
		return t, fmt.Errorf("trigger %s: %w", row.ID, err)
	}
	return t, nil
}

func setOf(ids []uuid.UUID) map[uuid.UUID]bool {
	set := make(map[uuid.UUID]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}
