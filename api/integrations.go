package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/egress"
	"github.com/belfry/belfry/internal/temporal"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// connector is what the API needs of one type of integration. Both functions take a resolved config.
type connector struct {
	check func(*trigger.IntegrationConfig, *input.Problems)
	// try connects. Its error has no secrets.
	try func(context.Context, *egress.Guard, *trigger.IntegrationConfig) error
}

var connectors = map[string]connector{
	trigger.IntegrationTemporal: {temporal.Check, temporal.Try},
}

const tryTimeout = 8 * time.Second

// IntegrationInput is the body of CreateIntegration and UpdateIntegration.
type IntegrationInput struct {
	ProjectID string `json:"projectId" doc:"Set on create; ignored on update"`
	trigger.IntegrationSettings
}

// IntegrationView is an integration as users see it.
type IntegrationView struct{ trigger.Integration }

// IntegrationQuery chooses integrations.
type IntegrationQuery struct {
	ProjectPaging
	Name string `query:"name" doc:"The exact name"`
}

// IntegrationTrial is the answer of TestIntegration.
type IntegrationTrial struct {
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty" doc:"Why the connection or the credentials failed"`
}

func showIntegration(i trigger.Integration) IntegrationView {
	i.IntegrationSettings = i.Public()
	return IntegrationView{i}
}

// CreateIntegration makes an integration, without connecting to it.
func (s *Service) CreateIntegration(ctx context.Context, c Caller, body []byte) (IntegrationView, error) {
	in, problems := input.New[IntegrationInput](body)
	projectID, err := s.project(ctx, c, trigger.Creator, in.ProjectID)
	if err != nil {
		return IntegrationView{}, err
	}
	now := s.now()
	i := trigger.Integration{ID: newID(), ProjectID: projectID, IntegrationSettings: in.IntegrationSettings, Version: 1, CreatedAt: now, UpdatedAt: now}
	err = s.audited(ctx, c, change(projectID, "integration.create", i.ID.String(), i.Name), func(tx *Service) error { return tx.saveIntegration(ctx, &i, problems) })
	return showIntegration(i), err
}

// UpdateIntegration changes the fields that the edit names.
func (s *Service) UpdateIntegration(ctx context.Context, c Caller, edit Edit) (IntegrationView, error) {
	if err := c.need(trigger.Creator); err != nil {
		return IntegrationView{}, err
	}
	var i trigger.Integration
	err := s.transact(ctx, func(tx *Service) (err error) {
		i, err = tx.store.LockIntegration(ctx, input.ID(edit.ID))
		if err := cmp.Or(c.found("integration", edit.ID, i.ProjectID, err), edit.checkVersion(i.Version)); err != nil {
			return err
		}
		in, problems := input.Patch(IntegrationInput{IntegrationSettings: i.IntegrationSettings}, edit.Body)
		if in.KeepSecrets(&i.IntegrationSettings); in.Type != i.Type {
			problems.Add("type", "an integration keeps its type", "create another one")
		}
		i.IntegrationSettings, i.Version, i.UpdatedAt = in.IntegrationSettings, i.Version+1, s.now()
		tx.wakeWorkers()
		return tx.audited(ctx, c, change(i.ProjectID, "integration.update", i.ID.String(), edit.fields()), func(tx *Service) error {
			return tx.saveIntegration(ctx, &i, problems)
		})
	})
	return showIntegration(i), err
}

func (s *Service) saveIntegration(ctx context.Context, i *trigger.Integration, problems input.Problems) error {
	i.Check(&problems)
	appConfig, err := s.store.ConfigValues(ctx, i.ProjectID, i.ConfigKeys())
	if err != nil {
		return err
	}
	for name, config := range i.Configs {
		resolved, found := config.Resolve(appConfig)
		if connector, known := connectors[i.Type]; known {
			connector.check(resolved, &found)
		}
		for _, p := range found {
			problems.Add(name+"."+p.Field, p.Cause, p.Fix)
		}
	}
	s.checkAddress("config.address", "//"+i.Config.Address, &problems)
	if err := problems.Err(); err != nil {
		return err
	}
	switch err := s.store.SaveIntegration(ctx, i); {
	case errors.Is(err, db.ErrTaken):
		return refuse(http.StatusConflict, "the project already has an integration named %s; choose another name", input.Quote(i.Name))
	case errors.Is(err, db.ErrReference):
		return refuse(http.StatusConflict, "app config that the integration uses was deleted just now; set it again")
	default:
		return err
	}
}

func (s *Service) integration(ctx context.Context, c Caller, id string) (trigger.Integration, error) {
	if err := c.need(trigger.Creator); err != nil {
		return trigger.Integration{}, err
	}
	i, err := s.store.Integration(ctx, input.ID(id))
	return i, c.found("integration", id, i.ProjectID, err)
}

// GetIntegration returns an integration without its secrets.
func (s *Service) GetIntegration(ctx context.Context, c Caller, id string) (IntegrationView, error) {
	i, err := s.integration(ctx, c, id)
	return showIntegration(i), err
}

// ListIntegrations lists a project's integrations, oldest first.
func (s *Service) ListIntegrations(ctx context.Context, c Caller, q IntegrationQuery) (Page[IntegrationView], error) {
	projectID, after, err := s.listing(ctx, c, trigger.Creator, q.ProjectPaging)
	if err != nil {
		return Page[IntegrationView]{}, err
	}
	rows, err := s.store.Integrations(ctx, projectID, q.Name, after, q.fetch())
	return pageOf(q.Paging, rows, func(i *trigger.Integration) (IntegrationView, string) { return showIntegration(*i), i.ID.String() }), err
}

// DeleteIntegration deletes an integration that nothing uses.
func (s *Service) DeleteIntegration(ctx context.Context, c Caller, id string) error {
	i, err := s.integration(ctx, c, id)
	if err != nil {
		return err
	}
	err = s.audited(ctx, c, change(i.ProjectID, "integration.delete", i.ID.String(), i.Name), func(tx *Service) error { return tx.store.DeleteIntegration(ctx, i.ID) })
	if !errors.Is(err, db.ErrReference) {
		return err
	}
	names, err := s.store.IntegrationUsers(ctx, i.ID, namesShown+1)
	return cmp.Or(err, inUse("the integration", "workflows", names))
}

// TestIntegration connects from this process. It can take longer than a transaction may stand idle.
func (s *Service) TestIntegration(ctx context.Context, c Caller, id string) (IntegrationTrial, error) {
	i, err := s.integration(ctx, c, id)
	if err != nil {
		return IntegrationTrial{}, err
	}
	config, err := s.store.ResolveIntegration(ctx, i.ID)
	if err := c.found("integration", id, i.ProjectID, err); err != nil {
		return IntegrationTrial{}, err
	}
	listeners, err := s.node.OwnListeners(ctx)
	if err != nil {
		return IntegrationTrial{}, err
	}
	s.guard.Protect(listeners)
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	if err := connectors[i.Type].try(ctx, s.guard, config); err != nil {
		return IntegrationTrial{Error: err.Error()}, nil
	}
	return IntegrationTrial{OK: true}, nil
}
