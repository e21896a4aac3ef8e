package db

import (
	"context"
	"fmt"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

func configPlace(projectID, key string) string { return "config/" + projectID + "/" + key }

// PutConfig stores an app config value, and tells the workers whose workflows use it.
func (s *Store) PutConfig(ctx context.Context, projectID, key, value string, devValue *string) (trigger.ConfigEntry, error) {
	place := configPlace(projectID, key)
	params := query.ConfigPutParams{ProjectID: projectID, Key: key, SealedValue: s.keys.Seal(place, []byte(value))}
	if devValue != nil {
		params.SealedDevValue = s.keys.Seal(place+"/dev", []byte(*devValue))
	}
	entry := trigger.ConfigEntry{ProjectID: projectID, Key: key, HasDevValue: devValue != nil}
	err := s.Transact(ctx, func(tx *Store) error {
		const op = "put config"
		if err := tx.q.ConfigLock(ctx, projectID, key); err != nil {
			return wrap(op, err)
		}
		if err := tx.q.ConfigLockIntegrations(ctx, projectID, key); err != nil {
			return wrap(op, err)
		}
		updated, err := tx.q.ConfigPut(ctx, params)
		entry.UpdatedAt = trigger.Stamp(updated)
		return wrap(op, err)
	})
	return entry, err
}

// ConfigEntries lists a project's app config by key.
func (s *Store) ConfigEntries(ctx context.Context, projectID, after string, limit int) ([]trigger.ConfigEntry, error) {
	rows, err := s.q.ConfigList(ctx, projectID, after, int32(limit))
	return convert("list config", rows, err, func(row *query.ConfigListRow) (trigger.ConfigEntry, error) {
		return trigger.ConfigEntry{ProjectID: projectID, Key: row.Key, HasDevValue: row.HasDevValue, UpdatedAt: trigger.Stamp(row.UpdatedAt)}, nil
	})
}

// ConfigValues returns the values of those keys that exist.
func (s *Store) ConfigValues(ctx context.Context, projectID string, keys []string) (map[string]string, error) {
	values := make(map[string]string, len(keys))
	if len(keys) == 0 {
		return values, nil
	}
	rows, err := s.q.ConfigValues(ctx, projectID, keys)
	if err != nil {
		return nil, wrap("read config", err)
	}
	for _, row := range rows {
		value, err := s.keys.Open(configPlace(projectID, row.Key), row.SealedValue)
		if err != nil {
			return nil, fmt.Errorf("read config %s: %w", row.Key, err)
		}
		values[row.Key] = string(value)
	}
	return values, nil
}

// ConfigUsers names the first workflows that use a key.
func (s *Store) ConfigUsers(ctx context.Context, projectID, key string, limit int) ([]string, error) {
	names, err := s.q.ConfigUsers(ctx, projectID, key, int32(limit))
	return names, wrap("list config users", err)
}

// ConfigIntegrations names the first integrations that use a key.
func (s *Store) ConfigIntegrations(ctx context.Context, projectID, key string, limit int) ([]string, error) {
	names, err := s.q.ConfigIntegrations(ctx, projectID, key, int32(limit))
	return names, wrap("list config users", err)
}

// DeleteConfig fails with ErrReference while a workflow or an integration uses the key.
func (s *Store) DeleteConfig(ctx context.Context, projectID, key string) error {
	deleted, err := s.q.ConfigDelete(ctx, projectID, key)
	if err == nil && deleted == 0 {
		return ErrNotFound
	}
	return wrap("delete config", err)
}
