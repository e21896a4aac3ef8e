package api

import (
	"cmp"
	"context"
	"errors"
	"regexp"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// ConfigRef names one app config value.
type ConfigRef struct {
	Key       string `path:"key" doc:"Letters, digits, _, . and -; up to 255"`
	ProjectID string `query:"projectId"`
}

// ConfigValue is the body of PutConfig.
type ConfigValue struct {
	ProjectID string  `json:"projectId"`
	Value     *string `json:"value" required:"true" maxLength:"65536" nullable:"false" writeOnly:"true"`
	DevValue  *string `json:"devValue" maxLength:"65536" writeOnly:"true" doc:"The value for development workers"`
}

var configKey = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,254}$`)

// PutConfig sets a value, which can never be read back.
func (s *Service) PutConfig(ctx context.Context, c Caller, ref ConfigRef, body []byte) (trigger.ConfigEntry, error) {
	in, problems := input.New[ConfigValue](body)
	projectID, err := s.project(ctx, c, trigger.Creator, cmp.Or(in.ProjectID, ref.ProjectID))
	if err != nil {
		return trigger.ConfigEntry{}, err
	}
	if ref.ProjectID != "" && ref.ProjectID != projectID {
		problems.Add("projectId", "the query and the body name different projects", "name it once")
	}
	if !configKey.MatchString(ref.Key) {
		problems.Add("key", input.Quote(ref.Key)+" is not a key", "use up to 255 letters, digits, _, . and -")
	}
	if err := problems.Err(); err != nil {
		return trigger.ConfigEntry{}, err
	}
	if err := s.checkConfigUsers(ctx, projectID, ref.Key, *in.Value); err != nil {
		return trigger.ConfigEntry{}, err
	}
	var entry trigger.ConfigEntry
	err = s.audited(ctx, c, change(projectID, "config.put", ref.Key, ""), func(tx *Service) (err error) {
		tx.wakeWorkers()
		entry, err = tx.store.PutConfig(ctx, projectID, ref.Key, *in.Value, in.DevValue)
		return err
	})
	return entry, err
}

// checkConfigUsers refuses a value that would fail every run of a workflow that sends it in a header.
func (s *Service) checkConfigUsers(ctx context.Context, projectID, key, value string) error {
	var problems input.Problems
	if trigger.CheckHeaderValue("value", value, &problems); len(problems) == 0 {
		return nil
	}
	users, err := s.store.ConfigUsers(ctx, projectID, key, 1)
	if err != nil || len(users) == 0 {
		return err
	}
	problems[0].Cause += ", and the workflow " + input.Quote(users[0]) + " sends it in one"
	return problems
}

// ListConfig lists a project's keys.
func (s *Service) ListConfig(ctx context.Context, c Caller, q ProjectPaging) (Page[trigger.ConfigEntry], error) {
	projectID, err := s.project(ctx, c, trigger.Creator, q.ProjectID)
	if err != nil {
		return Page[trigger.ConfigEntry]{}, err
	}
	rows, err := s.store.ConfigEntries(ctx, projectID, q.Cursor, q.fetch())
	return pageOf(q.Paging, rows, func(e *trigger.ConfigEntry) (trigger.ConfigEntry, string) { return *e, e.Key }), err
}

// DeleteConfig deletes a value that no workflow or integration uses.
func (s *Service) DeleteConfig(ctx context.Context, c Caller, ref ConfigRef) error {
	projectID, err := s.project(ctx, c, trigger.Creator, ref.ProjectID)
	if err != nil {
		return err
	}
	err = s.audited(ctx, c, change(projectID, "config.delete", ref.Key, ""), func(tx *Service) error { return tx.store.DeleteConfig(ctx, projectID, ref.Key) })
	if errors.Is(err, db.ErrReference) {
		workflows, err1 := s.store.ConfigUsers(ctx, projectID, ref.Key, namesShown+1)
		integrations, err2 := s.store.ConfigIntegrations(ctx, projectID, ref.Key, namesShown+1-len(workflows))
		users := "workflows and integrations"
		if len(integrations) == 0 {
			users = "workflows"
		} else if len(workflows) == 0 {
			users = "integrations"
		}
		return cmp.Or(err1, err2, inUse("the app config", users, append(workflows, integrations...)))
	}
	return c.found("app config", ref.Key, projectID, err)
}
