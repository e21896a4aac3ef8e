package db

import (
	"context"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

// CreateProject fails with ErrTaken if the id is.
func (s *Store) CreateProject(ctx context.Context, id string, p trigger.ProjectSettings) (trigger.Project, error) {
	row, err := s.q.ProjectInsert(ctx, id, p.Name, int32(p.MinIntervalSeconds))
	return toProject(&row), wrap("create project", err)
}

// Project returns one project.
func (s *Store) Project(ctx context.Context, id string) (trigger.Project, error) {
	row, err := s.q.ProjectGet(ctx, id)
	return toProject(&row), wrap("get project", err)
}

// UpdateProject replaces a project's settings.
func (s *Store) UpdateProject(ctx context.Context, id string, p trigger.ProjectSettings) (trigger.Project, error) {
	row, err := s.q.ProjectUpdate(ctx, p.Name, int32(p.MinIntervalSeconds), id)
	return toProject(&row), wrap("update project", err)
}

// MinIntervals returns the projects' minIntervalSeconds.
func (s *Store) MinIntervals(ctx context.Context, ids []string) (map[string]int, error) {
	rows, err := s.q.ProjectIntervals(ctx, ids)
	intervals := make(map[string]int, len(rows))
	for _, row := range rows {
		intervals[row.ID] = int(row.MinIntervalSeconds)
	}
	return intervals, wrap("get projects", err)
}

// Projects lists projects by id: all of them, or just the one named by only.
func (s *Store) Projects(ctx context.Context, only, after string, limit int) ([]trigger.Project, error) {
	rows, err := s.q.ProjectList(ctx, after, only, int32(limit))
	return convert("list projects", rows, err, func(row *query.Project) (trigger.Project, error) { return toProject(row), nil })
}

func toProject(row *query.Project) trigger.Project {
	settings := trigger.ProjectSettings{Name: row.Name, MinIntervalSeconds: int(row.MinIntervalSeconds)}
	return trigger.Project{ID: row.ID, ProjectSettings: settings, CreatedAt: trigger.Stamp(row.CreatedAt)}
}
