package api

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// Paging is what every list takes.
type Paging struct {
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"1000"`
	Cursor string `query:"cursor" doc:"The nextCursor of the page before"`
}

// ProjectPaging is what a list of one project's resources takes.
type ProjectPaging struct {
	ProjectID string `query:"projectId" doc:"Default: the key's project, or default for the admin key"`
	Paging
}

// Page is one page of a list.
type Page[T any] struct {
	Items      []T     `json:"items" nullable:"false"`
	NextCursor *string `json:"nextCursor" doc:"null on the last page"`
}

// fetch is how many rows to ask for: one more than fits tells whether another page follows.
func (p Paging) fetch() int { return p.Limit + 1 }

// listing checks a request for a list that is ordered by id. It returns the project, and the
// last id of the page before or uuid.Nil.
func (s *Service) listing(ctx context.Context, c Caller, role trigger.Role, q ProjectPaging) (string, uuid.UUID, error) {
	projectID, err := s.project(ctx, c, role, q.ProjectID)
	if err != nil || q.Cursor == "" {
		return projectID, uuid.Nil, err
	}
	last, err := uuid.Parse(q.Cursor)
	if err != nil {
		err = input.Refuse("cursor", "it is not a cursor of this list", "send the nextCursor of the page before")
	}
	return projectID, last, err
}

// narrowedBy returns the project to filter a list by. An id already implies one, so the admin
// key need not name it as well.
func (q ProjectPaging) narrowedBy(c Caller, projectID string, ids ...*uuid.UUID) string {
	if c.Root && q.ProjectID == "" && cmp.Or(ids...) != nil {
		return ""
	}
	return projectID
}

// pageOf makes a page from up to p.fetch() rows. show returns a row's item and its cursor.
func pageOf[Row, T any](p Paging, rows []Row, show func(*Row) (T, string)) Page[T] {
	page := Page[T]{Items: make([]T, min(len(rows), p.Limit))}
	var cursor string
	for i := range page.Items {
		page.Items[i], cursor = show(&rows[i])
	}
	if len(rows) > p.Limit {
		page.NextCursor = &cursor
	}
	return page
}

// optionalID reads a filter that may be empty.
func optionalID(text string) *uuid.UUID {
	if text == "" {
		return nil
	}
	return new(input.ID(text))
}
