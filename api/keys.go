package api

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// NewKey is the body of CreateKey.
type NewKey struct {
	ProjectID string `json:"projectId"`
	trigger.KeySettings
}

// CreatedKey is a key with its secret, which is shown this once.
type CreatedKey struct {
	trigger.Key
	Secret string `json:"secret"`
}

// CreateKey makes a key for one project.
func (s *Service) CreateKey(ctx context.Context, c Caller, body []byte) (CreatedKey, error) {
	in, problems := input.New[NewKey](body)
	projectID, err := s.project(ctx, c, trigger.Admin, in.ProjectID)
	if err != nil {
		return CreatedKey{}, err
	}
	if in.TriggerIDs != nil && !problems.Has("triggerIds") {
		if err := s.checkKeyTriggers(ctx, projectID, &in.KeySettings, &problems); err != nil {
			return CreatedKey{}, err
		}
	}
	if err := problems.Err(); err != nil {
		return CreatedKey{}, err
	}
	key := CreatedKey{
		Key:    trigger.Key{ID: newID(), ProjectID: projectID, KeySettings: in.KeySettings, CreatedAt: s.now()},
		Secret: "bk_" + rand.Text() + rand.Text(),
	}
	return key, s.audited(ctx, c, change(projectID, "key.create", key.ID.String(), key.User+", "+string(key.Role)), func(tx *Service) error {
		return tx.store.CreateKey(ctx, &key.Key, hashKey(key.Secret))
	})
}

func (s *Service) checkKeyTriggers(ctx context.Context, projectID string, key *trigger.KeySettings, problems *input.Problems) error {
	if key.Role != trigger.Caller {
		problems.Add("triggerIds", "only a caller key can be limited to triggers", "remove it, or make the role caller")
	}
	if len(key.TriggerIDs) == 0 {
		problems.Add("triggerIds", "it is empty", "list triggers, or leave it out to allow all")
	}
	existing, err := s.store.Triggers(ctx, db.TriggerFilter{ProjectID: projectID, IDs: key.TriggerIDs, Limit: len(key.TriggerIDs)})
	for i, id := range key.TriggerIDs {
		if !slices.ContainsFunc(existing, func(t db.ListedTrigger) bool { return t.ID == id }) {
			problems.Add(fmt.Sprintf("triggerIds[%d]", i), "the project has no such trigger", "give the id of one of its triggers")
		}
	}
	return err
}

// GetKey returns a key without its secret.
func (s *Service) GetKey(ctx context.Context, c Caller, id string) (trigger.Key, error) {
	if err := c.need(trigger.Admin); err != nil {
		return trigger.Key{}, err
	}
	key, err := s.store.Key(ctx, input.ID(id))
	return key, c.found("key", id, key.ProjectID, err)
}

// ListKeys lists a project's keys, oldest first.
func (s *Service) ListKeys(ctx context.Context, c Caller, q ProjectPaging) (Page[trigger.Key], error) {
	projectID, after, err := s.listing(ctx, c, trigger.Admin, q)
	if err != nil {
		return Page[trigger.Key]{}, err
	}
	rows, err := s.store.Keys(ctx, projectID, after, q.fetch())
	return pageOf(q.Paging, rows, func(k *trigger.Key) (trigger.Key, string) { return *k, k.ID.String() }), err
}

// DeleteKey revokes a key: here at once, and on other replicas within keyTrust.
func (s *Service) DeleteKey(ctx context.Context, c Caller, id string) error {
	key, err := s.GetKey(ctx, c, id)
	if err != nil {
		return err
	}
	defer s.keys.known.Clear()
	return s.audited(ctx, c, change(key.ProjectID, "key.delete", key.ID.String(), key.User), func(tx *Service) error { return tx.store.DeleteKey(ctx, key.ID) })
}
