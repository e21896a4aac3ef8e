package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
)

// Caller is who makes a request.
type Caller struct {
	db.Actor
	Role      trigger.Role
	ProjectID string
	// Root is true for BELFRY_ADMIN_KEY, which is admin of every project.
	Root bool
	// TriggerIDs, if set, are the only triggers that the caller may fire.
	TriggerIDs []uuid.UUID
	// Run is set for a run token, which has no role and sees no project.
	Run *db.AttemptRef
}

// keyTrust is how long a key is believed without asking Postgres, and so how long a revoked
// one can still work on another replica.
const keyTrust = 2 * time.Second

type keyCache struct {
	root  *db.KeyHash
	known sync.Map // db.KeyHash to knownKey
}

type knownKey struct {
	caller Caller
	asked  time.Time
}

func newKeyCache(adminKey string) *keyCache {
	if adminKey == "" {
		return &keyCache{}
	}
	return &keyCache{root: new(hashKey(adminKey))}
}

func hashKey(secret string) db.KeyHash { return sha256.Sum256([]byte(secret)) }

// Authenticate returns the caller that holds a key.
func (s *Service) Authenticate(ctx context.Context, secret string) (Caller, error) {
	if secret == "" {
		return Caller{}, refuse(http.StatusUnauthorized, "a key is needed; send it as Authorization: Bearer KEY")
	}
	if !s.node.Started() {
		return Caller{}, db.ErrUnavailable
	}
	if run, ok := s.store.ReadRunToken(secret); ok {
		return Caller{Actor: db.Actor{KeyID: uuid.NewSHA1(run.RunID, fmt.Append(nil, run.Attempt))}, Role: "run", ProjectID: "(none)", Run: &run}, nil
	}
	hash := hashKey(secret)
	if root := s.keys.root; root != nil && subtle.ConstantTimeCompare(root[:], hash[:]) == 1 {
		return Caller{Actor: db.Actor{User: "admin"}, Role: trigger.Admin, ProjectID: trigger.DefaultProject, Root: true}, nil
	}
	if entry, ok := s.keys.known.Load(hash); ok && time.Since(entry.(knownKey).asked) < keyTrust {
		return entry.(knownKey).caller, nil
	}

	ctx, cancel := s.node.Call(ctx)
	defer cancel()
	asked := time.Now()
	key, err := s.store.FindKey(ctx, hash)
	if errors.Is(err, db.ErrNotFound) {
		s.keys.known.Delete(hash)
		return Caller{}, refuse(http.StatusUnauthorized, "the key is unknown or revoked")
	} else if err != nil {
		return Caller{}, err
	}
	caller := Caller{Actor: db.Actor{KeyID: key.ID, User: key.User}, Role: key.Role, ProjectID: key.ProjectID, TriggerIDs: key.TriggerIDs}
	s.keys.known.Store(hash, knownKey{caller, asked})
	return caller, nil
}

func (c Caller) need(role trigger.Role) error {
	if c.Role.Includes(role) {
		return nil
	}
	return refuse(http.StatusForbidden, "this needs the role %s, and the key has the role %s", role, c.Role)
}

func (c Caller) sees(projectID string) bool { return c.Root || c.ProjectID == projectID }

// reading returns the role that the caller reads runs under, and the key whose runs alone it
// may read, if it is a caller.
func (c Caller) reading() (trigger.Role, *uuid.UUID) {
	if c.Role == trigger.Caller {
		return trigger.Caller, &c.KeyID
	}
	return trigger.Viewer, nil
}

// project checks the caller's role, and returns the project that a request names or implies.
func (s *Service) project(ctx context.Context, c Caller, role trigger.Role, named string) (string, error) {
	if err := c.need(role); err != nil {
		return "", err
	}
	id := cmp.Or(named, c.ProjectID)
	if _, known := s.projects.Load(id); id == c.ProjectID || known && c.Root {
		return id, nil
	}
	_, err := s.store.Project(ctx, id)
	if err = c.found("project", id, id, err); err != nil {
		return "", err
	}
	s.projects.Store(id, true)
	return id, nil
}

// found takes the result of a look-up by id. What the caller may not see is not there.
func (c Caller) found(kind, id, projectID string, err error) error {
	if errors.Is(err, db.ErrNotFound) || err == nil && !c.sees(projectID) {
		return notFound(kind, id)
	}
	return err
}
