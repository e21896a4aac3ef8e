package api

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/dataschema"
	"github.com/belfry/belfry/trigger/input"
)

// WorkflowInput is the body of CreateWorkflow and UpdateWorkflow.
type WorkflowInput struct {
	ProjectID string `json:"projectId" doc:"Set on create; ignored on update"`
	trigger.WorkflowSettings
}

// WorkflowView is a workflow as users see it.
type WorkflowView struct {
	trigger.Workflow
	Digest        string `json:"digest" doc:"Of the target, the time-out and the input schema"`
	SigningSecret string `json:"signingSecret,omitempty" doc:"Only in the answer to the create, and to a rotation"`
}

// WorkflowQuery chooses workflows.
type WorkflowQuery struct {
	ProjectPaging
	Name string `query:"name" doc:"The exact name"`
}

func showWorkflow(w trigger.Workflow) WorkflowView {
	w.Target, w.SigningSecret = w.Target.Public(), ""
	return WorkflowView{Workflow: w, Digest: w.Digest()}
}

// CreateWorkflow makes a workflow and its signing secret.
func (s *Service) CreateWorkflow(ctx context.Context, c Caller, body []byte) (WorkflowView, error) {
	in, problems := input.New[WorkflowInput](body)
	projectID, err := s.project(ctx, c, trigger.Creator, in.ProjectID)
	if err != nil {
		return WorkflowView{}, err
	}
	now := s.now()
	w := trigger.Workflow{
		ID: newID(), ProjectID: projectID, WorkflowSettings: in.WorkflowSettings,
		Version: 1, CreatedAt: now, UpdatedAt: now, SigningSecret: newSigningSecret(),
	}
	s.checkAddress("target.url", w.Target.URL, &problems)
	err = s.audited(ctx, c, change(projectID, "workflow.create", w.ID.String(), w.Name), func(tx *Service) error { return tx.saveWorkflow(ctx, c, &w, problems) })
	view := showWorkflow(w)
	view.SigningSecret = w.SigningSecret
	return view, err
}

// UpdateWorkflow changes the fields that the edit names.
func (s *Service) UpdateWorkflow(ctx context.Context, c Caller, edit Edit) (WorkflowView, error) {
	w, err := s.editWorkflow(ctx, c, edit, "workflow.update", func(tx *Service, w *trigger.Workflow) error {
		in, problems := input.Patch(WorkflowInput{WorkflowSettings: w.WorkflowSettings}, edit.Body)
		if in.Target.KeepSecrets(w.Target); in.Target.URL != w.Target.URL {
			tx.checkAddress("target.url", in.Target.URL, &problems)
		}
		w.WorkflowSettings = in.WorkflowSettings
		return tx.saveWorkflow(ctx, c, w, problems)
	})
	return showWorkflow(w), err
}

// editWorkflow gives alter the workflow's next version, to change and save under the workflow's lock.
func (s *Service) editWorkflow(ctx context.Context, c Caller, edit Edit, action string, alter func(tx *Service, w *trigger.Workflow) error) (w trigger.Workflow, err error) {
	if err := c.need(trigger.Creator); err != nil {
		return w, err
	}
	err = s.transact(ctx, func(tx *Service) (err error) {
		w, err = tx.store.LockWorkflow(ctx, input.ID(edit.ID))
		if err := cmp.Or(c.found("workflow", edit.ID, w.ProjectID, err), edit.checkVersion(w.Version)); err != nil {
			return err
		}
		w.Version, w.UpdatedAt = w.Version+1, s.now()
		tx.wakeWorkers()
		return tx.audited(ctx, c, change(w.ProjectID, action, w.ID.String(), edit.fields()), func(tx *Service) error { return alter(tx, &w) })
	})
	return w, err
}

func (s *Service) saveWorkflow(ctx context.Context, c Caller, w *trigger.Workflow, problems input.Problems) error {
	w.Check(&problems)
	if w.InputSchema != nil && !problems.Has("inputSchema") {
		if _, err := dataschema.Compile(w.InputSchema); err != nil {
			problems.Add("inputSchema", err.Error(), "correct the JSON Schema")
		}
	}
	config, err := s.store.ConfigValues(ctx, w.ProjectID, w.Target.ConfigKeys())
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(w.Target.Headers)) {
		field := "target.headers." + name
		trigger.CheckHeaderValue(field, trigger.ResolveValue(field, w.Target.Headers[name], config, &problems), &problems)
	}
	if err := s.checkIntegration(ctx, c, w, &problems); err != nil {
		return err
	}
	if err := problems.Err(); err != nil {
		return err
	}
	switch err := s.store.SaveWorkflow(ctx, w); {
	case errors.Is(err, db.ErrTaken):
		return nameTaken("workflow", w.Name)
	case errors.Is(err, db.ErrReference):
		return refuse(http.StatusConflict, "app config or an integration that the target uses was deleted just now; make it again")
	default:
		return err
	}
}

// checkIntegration treats a target's integration as a trigger's workflow is treated: one that the
// caller cannot see is not found, and one that it sees in another project is bad input.
func (s *Service) checkIntegration(ctx context.Context, c Caller, w *trigger.Workflow, problems *input.Problems) error {
	const field = "target.integrationId"
	id := w.Target.IntegrationID
	if id == uuid.Nil || problems.Has(field) {
		return nil
	}
	i, err := s.store.Integration(ctx, id)
	switch {
	case errors.Is(err, db.ErrNotFound) || err == nil && !c.sees(i.ProjectID):
		if len(*problems) == 0 {
			return refuse(http.StatusNotFound, "%s: there is no such integration", field)
		}
		problems.Add(field, "there is no such integration", "use an id from GET /v1/integrations")
	case err != nil:
		return err
	case i.ProjectID != w.ProjectID:
		problems.Add(field, "the integration is in another project", "use one of the project "+w.ProjectID)
	case i.Type != w.Target.Type:
		problems.Add(field, "the integration has the type "+i.Type, "use one of the type "+w.Target.Type)
	}
	return nil
}

// checkAddress refuses early a URL whose address the workers would refuse. It resolves no
// name: that is for the guard at dial time.
func (s *Service) checkAddress(field, text string, problems *input.Problems) {
	parsed, err := url.Parse(strings.TrimSpace(text))
	if err != nil {
		return
	}
	if ip, err := netip.ParseAddr(parsed.Hostname()); err == nil {
		if err := s.guard.Check(parsed.Hostname(), netip.AddrPortFrom(ip, 0)); err != nil {
			problems.Add(field, err.Error(), "use a public address, or ask the operator to list this one")
		}
	}
}

func (s *Service) workflow(ctx context.Context, c Caller, role trigger.Role, id string) (trigger.Workflow, error) {
	if err := c.need(role); err != nil {
		return trigger.Workflow{}, err
	}
	w, err := s.store.Workflow(ctx, input.ID(id))
	return w, c.found("workflow", id, w.ProjectID, err)
}

// GetWorkflow returns a workflow without its secrets.
func (s *Service) GetWorkflow(ctx context.Context, c Caller, id string) (WorkflowView, error) {
	w, err := s.workflow(ctx, c, trigger.Viewer, id)
	return showWorkflow(w), err
}

// ListWorkflows lists a project's workflows, oldest first.
func (s *Service) ListWorkflows(ctx context.Context, c Caller, q WorkflowQuery) (Page[WorkflowView], error) {
	projectID, after, err := s.listing(ctx, c, trigger.Viewer, q.ProjectPaging)
	if err != nil {
		return Page[WorkflowView]{}, err
	}
	rows, err := s.store.Workflows(ctx, projectID, q.Name, after, q.fetch())
	return pageOf(q.Paging, rows, func(w *trigger.Workflow) (WorkflowView, string) { return showWorkflow(*w), w.ID.String() }), err
}

// DeleteWorkflow deletes a workflow that no trigger points at.
func (s *Service) DeleteWorkflow(ctx context.Context, c Caller, id string) error {
	w, err := s.workflow(ctx, c, trigger.Creator, id)
	if err != nil {
		return err
	}
	err = s.audited(ctx, c, change(w.ProjectID, "workflow.delete", w.ID.String(), w.Name), func(tx *Service) error { return tx.store.DeleteWorkflow(ctx, w.ID) })
	if !errors.Is(err, db.ErrReference) {
		return err
	}
	users, err := s.store.Triggers(ctx, db.TriggerFilter{WorkflowID: &w.ID, Limit: namesShown + 1})
	names := make([]string, len(users))
	for i := range users {
		names[i] = users[i].Name
	}
	return cmp.Or(err, inUse("the workflow", "triggers", names))
}
