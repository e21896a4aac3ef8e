package db

import (
	"context"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

// Actor is who makes a change. KeyID is uuid.Nil for the admin key.
type Actor struct {
	KeyID uuid.UUID
	User  string
}

// Change is what an audit entry says was done.
type Change struct{ ProjectID, Action, SubjectID, Detail string }

// Audit records a change. The id has its time.
func (s *Store) Audit(ctx context.Context, id uuid.UUID, by Actor, c Change) error {
	return wrap("write audit log", s.q.AuditInsert(ctx, query.AuditInsertParams{
		ID: id, KeyID: by.KeyID, UserName: by.User, ProjectID: c.ProjectID, Action: c.Action, SubjectID: c.SubjectID, Detail: c.Detail,
	}))
}

// AuditLog lists a project's changes, newest first: all of them, or those to one subject.
func (s *Store) AuditLog(ctx context.Context, f LogFilter, subjectID string) ([]trigger.AuditEntry, error) {
	rows, err := s.q.AuditList(ctx, query.AuditListParams{
		ProjectID: f.ProjectID, FromID: f.From, BeforeID: f.Before, SubjectID: subjectID, MaxRows: int32(f.Limit),
	})
	return convert("list audit log", rows, err, func(row *query.Audit) (trigger.AuditEntry, error) {
		entry := trigger.AuditEntry{
			ID: row.ID, ProjectID: row.ProjectID, At: trigger.TimeOf(row.ID), User: row.UserName,
			Action: row.Action, SubjectID: row.SubjectID, Detail: row.Detail,
		}
		if row.KeyID != uuid.Nil {
			entry.KeyID = &row.KeyID
		}
		return entry, nil
	})
}
