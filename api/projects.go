package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// NewProject is the body of CreateProject.
type NewProject struct {
	ID string `json:"id" alias:"slug" required:"true" minLength:"1" maxLength:"63" doc:"Its slug: lower-case letters, digits, - and _. May be sent as slug."`
	trigger.ProjectSettings
}

var slug = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*$`)

// CreateProject is for BELFRY_ADMIN_KEY alone.
func (s *Service) CreateProject(ctx context.Context, c Caller, body []byte) (trigger.Project, error) {
	if !c.Root {
		return trigger.Project{}, refuse(http.StatusForbidden, "only the key in BELFRY_ADMIN_KEY creates projects")
	}
	in, problems := input.New[NewProject](body)
	if !slug.MatchString(in.ID) {
		problems.Add("id", input.Quote(in.ID)+" is not a slug", "use lower-case letters and digits, with - or _ between them")
	}
	if err := problems.Err(); err != nil {
		return trigger.Project{}, err
	}
	in.Name = cmp.Or(in.Name, in.ID)
	var project trigger.Project
	err := s.audited(ctx, c, change(in.ID, "project.create", in.ID, in.Name), func(tx *Service) (err error) {
		project, err = tx.store.CreateProject(ctx, in.ID, in.ProjectSettings)
		return err
	})
	if errors.Is(err, db.ErrTaken) {
		err = refuse(http.StatusConflict, "there already is a project %s; choose another id", input.Quote(in.ID))
	}
	return project, err
}

// GetProject is for any key of the project.
func (s *Service) GetProject(ctx context.Context, c Caller, id string) (trigger.Project, error) {
	project, err := s.store.Project(ctx, id)
	return project, c.found("project", id, id, err)
}

// UpdateProject changes a project's settings.
func (s *Service) UpdateProject(ctx context.Context, c Caller, edit Edit) (trigger.Project, error) {
	if err := c.need(trigger.Admin); err != nil {
		return trigger.Project{}, err
	}
	project, err := s.GetProject(ctx, c, edit.ID)
	if err != nil {
		return project, err
	}
	in, problems := input.Patch(project.ProjectSettings, edit.Body)
	if err := problems.Err(); err != nil {
		return project, err
	}
	in.Name = cmp.Or(in.Name, project.ID)
	err = s.audited(ctx, c, change(project.ID, "project.update", project.ID, edit.fields()), func(tx *Service) (err error) {
		project, err = tx.store.UpdateProject(ctx, project.ID, in)
		return err
	})
	return project, err
}

// ListProjects lists the projects that the caller can see.
func (s *Service) ListProjects(ctx context.Context, c Caller, q Paging) (Page[trigger.Project], error) {
	only := c.ProjectID
	if c.Root {
		only = ""
	}
	rows, err := s.store.Projects(ctx, only, q.Cursor, q.fetch())
	return pageOf(q, rows, func(p *trigger.Project) (trigger.Project, string) { return *p, p.ID }), err
}
