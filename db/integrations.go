package db

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

type sealedIntegration struct {
	Config    trigger.IntegrationConfig  `json:"config"`
	DevConfig *trigger.IntegrationConfig `json:"devConfig"`
}

func integrationPlace(id uuid.UUID) string { return "integration/" + id.String() }

// SaveIntegration creates an integration, or replaces one that LockIntegration returned, and tells
// the workers whose workflows use it. It fails with ErrTaken if another has its name, and with
// ErrReference if its app config is gone.
func (s *Store) SaveIntegration(ctx context.Context, i *trigger.Integration) error {
	const op = "save integration"
	plain, err := json.Marshal(sealedIntegration{i.Config, i.DevConfig})
	if err != nil {
		return fmt.Errorf("%s: %w", op, err)
	}
	return s.Transact(ctx, func(tx *Store) error {
		err := tx.q.IntegrationPut(ctx, query.IntegrationPutParams{
			ID: i.ID, ProjectID: i.ProjectID, Name: i.Name, Type: i.Type, Version: i.Version,
			SealedConfig: s.keys.Seal(integrationPlace(i.ID), plain), CreatedAt: i.CreatedAt, UpdatedAt: i.UpdatedAt,
		})
		if err != nil {
			return wrap(op, err)
		}
		if err := tx.q.IntegrationUseConfig(ctx, i.ID, i.ProjectID, i.ConfigKeys()); err != nil {
			return wrap(op, err)
		}
		return wrap(op, tx.q.IntegrationAnnounce(ctx, i.ID))
	})
}

// Integration returns one integration.
func (s *Store) Integration(ctx context.Context, id uuid.UUID) (trigger.Integration, error) {
	row, err := s.q.IntegrationGet(ctx, id)
	return first(convert("get integration", []query.Integration{row}, err, s.toIntegration))
}

// LockIntegration returns an integration that nobody else can edit until the transaction ends.
func (s *Store) LockIntegration(ctx context.Context, id uuid.UUID) (trigger.Integration, error) {
	row, err := s.q.IntegrationLock(ctx, id)
	return first(convert("lock integration", []query.Integration{row}, err, s.toIntegration))
}

// Integrations lists a project's integrations, oldest first: all of them, or the one with a name.
func (s *Store) Integrations(ctx context.Context, projectID, name string, after uuid.UUID, limit int) ([]trigger.Integration, error) {
	rows, err := s.q.IntegrationList(ctx, query.IntegrationListParams{ProjectID: projectID, Name: name, After: after, MaxRows: int32(limit)})
	return convert("list integrations", rows, err, s.toIntegration)
}

// ResolveIntegration returns an integration's config, with app config in place of cfg:KEY.
func (s *Store) ResolveIntegration(ctx context.Context, id uuid.UUID) (*trigger.IntegrationConfig, error) {
	i, err := s.Integration(ctx, id)
	if err != nil {
		return nil, err
	}
	appConfig, err := s.ConfigValues(ctx, i.ProjectID, i.ConfigKeys())
	if err != nil {
		return nil, err
	}
	config, problems := i.Config.Resolve(appConfig)
	return config, problems.Err()
}

// IntegrationUsers names the first workflows that use an integration.
func (s *Store) IntegrationUsers(ctx context.Context, id uuid.UUID, limit int) ([]string, error) {
	names, err := s.q.IntegrationUsers(ctx, id, int32(limit))
	return names, wrap("list integration users", err)
}

// DeleteIntegration fails with ErrReference while the integration is in use.
func (s *Store) DeleteIntegration(ctx context.Context, id uuid.UUID) error {
	return wrap("delete integration", s.q.IntegrationDelete(ctx, id))
}

func (s *Store) toIntegration(row *query.Integration) (trigger.Integration, error) {
	var sealed sealedIntegration
	plain, err := s.keys.Open(integrationPlace(row.ID), row.SealedConfig)
	if err == nil {
		err = json.Unmarshal(plain, &sealed)
	}
	if err != nil {
		return trigger.Integration{}, fmt.Errorf("integration %s: %w", row.ID, err)
	}
	return trigger.Integration{
		ID: row.ID, ProjectID: row.ProjectID, Version: row.Version,
		CreatedAt: trigger.Stamp(row.CreatedAt), UpdatedAt: trigger.Stamp(row.UpdatedAt),
		IntegrationSettings: trigger.IntegrationSettings{Name: row.Name, Type: row.Type, Config: sealed.Config, DevConfig: sealed.DevConfig},
	}, nil
}
