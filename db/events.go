package db

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

// Checked is the versions of a trigger and its workflow that a new run was checked against.
type Checked struct {
	TriggerID                       uuid.UUID
	ProjectID                       string
	TriggerVersion, WorkflowVersion int64
}

// NewRun is a run that was asked for.
type NewRun struct {
	Checked
	ID        uuid.UUID
	Kind      trigger.Kind
	Due       time.Time
	StartedBy uuid.UUID
	// Data is nil if the event carries the trigger's payload.
	Data json.RawMessage
	// Key, if not empty, lets only the trigger's first run with it be queued.
	Key string
}

// Rejection is why a run was not queued.
type Rejection int

// The rejections.
const (
	// Outdated means that the trigger or its workflow has changed since the run was checked.
	Outdated Rejection = iota + 1
	Repeated
)

func hashOf(data []byte) []byte {
	hash := sha256.Sum256(data)
	return hash[:]
}

// QueueRuns stores runs in one statement, and returns those that it did not take.
func (s *Store) QueueRuns(ctx context.Context, runs []NewRun) (map[uuid.UUID]Rejection, error) {
	var p query.PendingInsertParams
	for i := range runs {
		r := &runs[i]
		var keyHash, dataHash []byte
		if r.Key != "" {
			keyHash, dataHash = hashOf([]byte(r.Key)), hashOf(r.Data)
		}
		p.Ids = append(p.Ids, r.ID)
		p.TriggerIds = append(p.TriggerIds, r.TriggerID)
		p.TriggerVersions = append(p.TriggerVersions, r.TriggerVersion)
		p.WorkflowVersions = append(p.WorkflowVersions, r.WorkflowVersion)
		p.DueAts = append(p.DueAts, r.Due)
		p.Slots = append(p.Slots, trigger.SlotOf(r.TriggerID))
		p.Kinds = append(p.Kinds, int16(r.Kind))
		p.ProjectIds = append(p.ProjectIds, r.ProjectID)
		p.Datas = append(p.Datas, r.Data)
		p.StartedBys = append(p.StartedBys, r.StartedBy)
		p.KeyHashes = append(p.KeyHashes, keyHash)
		p.DataHashes = append(p.DataHashes, dataHash)
	}
	rows, err := s.hot.PendingInsert(ctx, p)
	rejected := make(map[uuid.UUID]Rejection, len(rows))
	for _, row := range rows {
		if rejected[row.ID] = Outdated; row.Current {
			rejected[row.ID] = Repeated
		}
	}
	return rejected, wrap("queue runs", err)
}

// FirstRun returns the run that was queued under a key. It fails with ErrOtherRequest if that
// one had other data.
func (s *Store) FirstRun(ctx context.Context, triggerID uuid.UUID, key string, data json.RawMessage) (uuid.UUID, error) {
	row, err := s.q.EventKeyGet(ctx, triggerID, hashOf([]byte(key)))
	if err == nil && !bytes.Equal(row.DataHash, hashOf(data)) {
		return uuid.Nil, ErrOtherRequest
	}
	return row.RunID, wrap("look up idempotency key", err)
}

// Backlog is a trigger's unfinished runs that have come due.
type Backlog struct {
	Waiting, Running int64
	// Begun is the id of the oldest that is running or retrying, if any.
	Begun string
}

// Backlog counts up to limit runs.
func (s *Store) Backlog(ctx context.Context, triggerID uuid.UUID, limit int) (Backlog, error) {
	row, err := s.q.PendingOfTrigger(ctx, triggerID, int32(limit))
	return Backlog(row), wrap("count backlog", err)
}
