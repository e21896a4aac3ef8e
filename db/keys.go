package db

import (
	"context"
	"crypto/sha256"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

// KeyHash is all that is stored of a key's secret. Secrets are random, so one round is enough.
type KeyHash = [sha256.Size]byte

// CreateKey stores a key.
func (s *Store) CreateKey(ctx context.Context, key *trigger.Key, hash KeyHash) error {
	return wrap("create key", s.q.KeyInsert(ctx, query.KeyInsertParams{
		ID: key.ID, ProjectID: key.ProjectID, UserName: key.User, Role: string(key.Role),
		TriggerIds: key.TriggerIDs, SecretHash: hash[:], CreatedAt: key.CreatedAt,
	}))
}

// Key returns one key.
func (s *Store) Key(ctx context.Context, id uuid.UUID) (trigger.Key, error) {
	row, err := s.q.KeyGet(ctx, id)
	return toKey(&row), wrap("get key", err)
}

// FindKey returns the key that has this secret.
func (s *Store) FindKey(ctx context.Context, hash KeyHash) (trigger.Key, error) {
	row, err := s.q.KeyFind(ctx, hash[:])
	return toKey(&row), wrap("find key", err)
}

// Keys lists a project's keys, oldest first.
func (s *Store) Keys(ctx context.Context, projectID string, after uuid.UUID, limit int) ([]trigger.Key, error) {
	rows, err := s.q.KeyList(ctx, projectID, after, int32(limit))
	return convert("list keys", rows, err, func(row *query.ApiKey) (trigger.Key, error) { return toKey(row), nil })
}

// DeleteKey revokes a key.
func (s *Store) DeleteKey(ctx context.Context, id uuid.UUID) error {
	return wrap("delete key", s.q.KeyDelete(ctx, id))
}

func toKey(row *query.ApiKey) trigger.Key {
	return trigger.Key{
		ID: row.ID, ProjectID: row.ProjectID, CreatedAt: trigger.Stamp(row.CreatedAt),
		KeySettings: trigger.KeySettings{User: row.UserName, Role: trigger.Role(row.Role), TriggerIDs: row.TriggerIds},
	}
}
