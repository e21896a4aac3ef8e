package db

import (
	"context"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

// CreateProject fails with ErrTaken if the id is.
func (s *Store) CreateProject(ctx context.Context, id, name string) (trigger.Project, error) {
	row, err := s.q.ProjectInsert(ctx, id, name)
	return toProject(&row), wrap("create project", err)
}

// Project returns one project.
func (s *Store) Project(ctx context.Context, id string) (trigger.Project, error) {
	row, err := s.q.ProjectGet(ctx, id)
	return toProject(&row), wrap("get project", err)
}

// RenameProject changes a project's name.
func (s *Store) RenameProject(ctx context.Context, id, name string) (trigger.Project, error) {
	row, err := s.q.ProjectRename(ctx, name, id)
	return toProject(&row), wrap("rename project", err)
}

// Projects lists projects by id: all of them, or just the one named by only.
func (s *Store) Projects(ctx context.Context, only, after string, limit int) ([]trigger.Project, error) {
	rows, err := s.q.ProjectList(ctx, after, only, int32(limit))
	return convert("list projects", rows, err, func(row *query.Project) (trigger.Project, error) { return toProject(row), nil })
}

func toProject(row *query.Project) trigger.Project {
	return trigger.Project{ID: row.ID, Name: row.Name, CreatedAt: trigger.Stamp(row.CreatedAt)}
}
