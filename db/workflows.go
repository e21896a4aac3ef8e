package db

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

// sealedWorkflow is the stored form of all that has no column of its own.
type sealedWorkflow struct {
	trigger.Definition
	MaxConcurrency int                 `json:"maxConcurrency"`
	SigningSecret  string              `json:"signingSecret"`
	OldSecrets     []trigger.OldSecret `json:"oldSecrets,omitempty"`
}

func workflowPlace(id uuid.UUID) string { return "workflow/" + id.String() }

// SaveWorkflow creates or replaces a workflow. It fails with ErrTaken if another has its
// name, and with ErrReference if its app config or integration is gone.
func (s *Store) SaveWorkflow(ctx context.Context, w *trigger.Workflow) error {
	const op = "save workflow"
	var plain bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false) // Escapes could take the input schema past its size limit.
	if err := encoder.Encode(sealedWorkflow{w.Definition, w.MaxConcurrency, w.SigningSecret, w.OldSecrets}); err != nil {
		return fmt.Errorf("%s: %w", op, err)
	}
	var integrationID *uuid.UUID
	if w.Target.IntegrationID != uuid.Nil {
		integrationID = &w.Target.IntegrationID
	}
	return s.Transact(ctx, func(tx *Store) error {
		err := tx.q.WorkflowPut(ctx, query.WorkflowPutParams{
			ID: w.ID, ProjectID: w.ProjectID, Name: w.Name, Active: w.Active, Version: w.Version,
			SealedSettings: s.keys.Seal(workflowPlace(w.ID), plain.Bytes()), CreatedAt: w.CreatedAt, UpdatedAt: w.UpdatedAt,
			Digest: w.Digest(), IntegrationID: integrationID,
		})
		if err != nil {
			return wrap(op, err)
		}
		if err := tx.q.WorkflowUseConfig(ctx, w.ID, w.ProjectID, w.Target.ConfigKeys()); err != nil {
			return wrap(op, err)
		}
		return wrap(op, tx.q.ChangeInsert(ctx, w.ID))
	})
}

// Workflow returns one workflow.
func (s *Store) Workflow(ctx context.Context, id uuid.UUID) (trigger.Workflow, error) {
	rows, err := s.q.WorkflowGet(ctx, []uuid.UUID{id})
	return first(convert("get workflow", rows, err, s.toWorkflow))
}

// Runnable is a workflow with the app config and the integration that it uses.
type Runnable struct {
	trigger.Workflow
	Config map[string]string
	// Integration is resolved. It is nil if the target has none.
	Integration *trigger.IntegrationConfig
	// Unreadable is why the workflow's secrets could not be opened, if they could not.
	Unreadable error
}

// Runnables returns those of the workflows that exist. One that is unreadable fails no other.
func (s *Store) Runnables(ctx context.Context, ids []uuid.UUID) ([]Runnable, error) {
	rows, err := s.q.WorkflowGet(ctx, ids)
	return convert("load workflows", rows, err, func(row *query.Workflow) (r Runnable, err error) {
		if r.Workflow, err = s.toWorkflow(row); err == nil {
			r.Config, err = s.ConfigValues(ctx, r.ProjectID, r.Target.ConfigKeys())
		}
		if err == nil && row.IntegrationID != nil {
			r.Integration, err = s.ResolveIntegration(ctx, *row.IntegrationID)
		}
		if errors.Is(err, ErrUnavailable) {
			return r, err
		}
		r.ID, r.Active, r.Unreadable = row.ID, row.Active, err
		return r, nil
	})
}

// LockWorkflow returns a workflow that nobody else can edit until the transaction ends.
func (s *Store) LockWorkflow(ctx context.Context, id uuid.UUID) (trigger.Workflow, error) {
	row, err := s.q.WorkflowLock(ctx, id)
	return first(convert("lock workflow", []query.Workflow{row}, err, s.toWorkflow))
}

// Workflows lists a project's workflows, oldest first: all of them, or the one with a name.
func (s *Store) Workflows(ctx context.Context, projectID, name string, after uuid.UUID, limit int) ([]trigger.Workflow, error) {
	rows, err := s.q.WorkflowList(ctx, query.WorkflowListParams{ProjectID: projectID, Name: name, After: after, MaxRows: int32(limit)})
	return convert("list workflows", rows, err, s.toWorkflow)
}

// WorkflowBrief is what saving a trigger needs to know of its workflow.
type WorkflowBrief struct {
	ProjectID string
	Active    bool
	Digest    string
}

// WorkflowBriefs returns the briefs of those workflows that exist.
func (s *Store) WorkflowBriefs(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]WorkflowBrief, error) {
	rows, err := s.q.WorkflowBriefs(ctx, ids)
	briefs := make(map[uuid.UUID]WorkflowBrief, len(rows))
	for _, row := range rows {
		briefs[row.ID] = WorkflowBrief{row.ProjectID, row.Active, row.Digest}
	}
	return briefs, wrap("get workflows", err)
}

// DeleteWorkflow fails with ErrReference while a trigger points at the workflow.
func (s *Store) DeleteWorkflow(ctx context.Context, id uuid.UUID) error {
	return wrap("delete workflow", s.q.WorkflowDelete(ctx, id))
}

func (s *Store) toWorkflow(row *query.Workflow) (trigger.Workflow, error) {
	var sealed sealedWorkflow
	plain, err := s.keys.Open(workflowPlace(row.ID), row.SealedSettings)
	if err == nil {
		err = json.Unmarshal(plain, &sealed)
	}
	if err != nil {
		return trigger.Workflow{}, fmt.Errorf("workflow %s: %w", row.ID, err)
	}
	return trigger.Workflow{
		ID: row.ID, ProjectID: row.ProjectID, Version: row.Version, SigningSecret: sealed.SigningSecret, OldSecrets: sealed.OldSecrets,
		CreatedAt: trigger.Stamp(row.CreatedAt), UpdatedAt: trigger.Stamp(row.UpdatedAt),
		WorkflowSettings: trigger.WorkflowSettings{
			Name: row.Name, Active: row.Active, Definition: sealed.Definition, MaxConcurrency: sealed.MaxConcurrency,
		},
	}, nil
}
