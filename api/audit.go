package api

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
)

// AuditQuery chooses entries of the audit log.
type AuditQuery struct {
	ProjectPaging
	Period
	SubjectID string `query:"subjectId"`
}

// ListAudit lists a project's changes, newest first.
func (s *Service) ListAudit(ctx context.Context, c Caller, q AuditQuery) (Page[trigger.AuditEntry], error) {
	filter, err := s.logFilter(ctx, c, trigger.Admin, LogQuery{ProjectPaging: q.ProjectPaging, Period: q.Period})
	if err != nil {
		return Page[trigger.AuditEntry]{}, err
	}
	rows, err := s.store.AuditLog(ctx, filter, q.SubjectID)
	return pageOf(q.Paging, rows, func(e *trigger.AuditEntry) (trigger.AuditEntry, string) { return *e, e.ID.String() }), err
}

func change(projectID, action, subjectID, detail string) db.Change {
	return db.Change{ProjectID: projectID, Action: action, SubjectID: subjectID, Detail: detail}
}

// record writes a change to the audit log, in the transaction that makes it.
func (s *Service) record(ctx context.Context, c Caller, what db.Change) error {
	return s.store.Audit(ctx, newID(), c.Actor, what)
}

// audited makes a change and records it, or does neither.
func (s *Service) audited(ctx context.Context, c Caller, what db.Change, do func(tx *Service) error) error {
	return s.transact(ctx, func(tx *Service) error {
		if err := do(tx); err != nil {
			return err
		}
		return tx.record(ctx, c, what)
	})
}

// fields names what an edit changes, without the values, which may be secrets.
func (e *Edit) fields() string {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(bytes.TrimPrefix(e.Body, []byte("\uFEFF")), &members) // A bad body changes nothing.
	return strings.Join(slices.Sorted(maps.Keys(members)), ", ")
}
