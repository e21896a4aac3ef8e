// Package api holds Belfry's operations, written once for every face. Each takes the caller
// and checks its role and project, and takes a request body as the JSON that the user sent.
//
// An operation fails with input.Problems for bad input, with a *Refusal for anything else
// that the caller can mend, and with db.ErrUnavailable if it is worth trying again.
package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/egress"
	"github.com/belfry/belfry/internal/node"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// Service carries out operations.
type Service struct {
	store *db.Store
	// hint tells the workers of what an operation wrote, once that is committed.
	hint func(db.Hint)
	*shared
}

// shared is the part of a Service that its transactions have in common.
type shared struct {
	node    *node.Node
	guard   *egress.Guard
	keys    *keyCache
	creates *group[*draft]
	intake  *intake
	// projects holds the ids that are known to exist. Projects are never deleted.
	projects sync.Map
}

// Config is the settings of the operations.
type Config struct {
	// AdminKey may be empty.
	AdminKey string
	// MaxBacklog is how many unfinished runs a trigger may have before it refuses more.
	MaxBacklog int
}

// New returns the operations of one api process.
func New(n *node.Node, guard *egress.Guard, config Config) *Service {
	s := &Service{n.Store, n.Hint, &shared{node: n, guard: guard, keys: newKeyCache(config.AdminKey)}}
	s.creates = &group[*draft]{flush: s.createEach}
	s.intake = newIntake(s, config.MaxBacklog)
	return s
}

func (s *Service) wakeWorkers() { s.hint(db.NewsHint) }

func (s *Service) now() time.Time { return trigger.Stamp(s.node.Clock.Now()) }

func newID() uuid.UUID { return uuid.Must(uuid.NewV7()) }

// transact runs fn with a Service whose statements all commit or all do not.
func (s *Service) transact(ctx context.Context, fn func(tx *Service) error) error {
	var hint db.Hint
	err := s.store.Transact(ctx, func(store *db.Store) error {
		return fn(&Service{store, func(h db.Hint) { hint = hint.With(h) }, s.shared})
	})
	if err == nil {
		s.hint(hint)
	}
	return err
}

// Request identifies a POST for Once.
type Request struct {
	IdempotencyKey string
	// Route tells apart the requests that one key may be used for, such as by their path.
	Route string
	Body  []byte
}

// Once runs an operation. If the request has an idempotency key, and the caller has made it
// with success before, it returns the first answer instead.
func Once[T any](ctx context.Context, s *Service, c Caller, r Request, operation func(*Service) (T, error)) (answer T, err error) {
	if r.IdempotencyKey == "" {
		return operation(s)
	}
	err = s.transact(ctx, func(tx *Service) error {
		key := strings.Join([]string{c.KeyID.String(), r.Route, r.IdempotencyKey}, "\x00")
		reply, err := tx.store.Once(ctx, key, r.Body, func() ([]byte, error) {
			first, err := operation(tx)
			if err != nil {
				return nil, err
			}
			var reply bytes.Buffer
			encoder := json.NewEncoder(&reply)
			encoder.SetEscapeHTML(false)
			err = encoder.Encode(first)
			return reply.Bytes(), err
		})
		if err != nil {
			return err
		}
		return json.Unmarshal(reply, &answer)
	})
	if errors.Is(err, db.ErrOtherRequest) {
		err = errOtherRequest
	}
	return answer, err
}

var (
	errOtherRequest = refuse(http.StatusConflict, "this Idempotency-Key was used with another body; use a new key for a new request")
	needsKey        = input.Problem{Field: "Idempotency-Key", Cause: "this request needs the header", Fix: "send any text that is new for each request, and the same on a repeat"}
)

// Action is a POST about one resource.
type Action struct {
	ID, IdempotencyKey string
	Body               []byte
}

// orEmpty reads a body that was left out as an empty object.
func orEmpty(body []byte) []byte {
	if len(bytes.TrimSpace(body)) == 0 {
		return []byte("{}")
	}
	return body
}

// Refusal is a request that was understood and not carried out. Its status is HTTP's on every face.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return r.Message }

func refuse(status int, format string, args ...any) error {
	return &Refusal{status, fmt.Sprintf(format, args...)}
}

func notFound(kind, id string) error {
	return refuse(http.StatusNotFound, "there is no %s %s", kind, input.Quote(id))
}

func nameTaken(kind, name string) error {
	return refuse(http.StatusConflict, "the project already has a %s named %s; choose another name", kind, input.Quote(name))
}

// namesShown is how many users of a resource the refusal to delete it lists.
const namesShown = 10

// inUse takes up to namesShown+1 names.
func inUse(what, users string, names []string) error {
	quoted := make([]string, len(names))
	for i, name := range names {
		if quoted[i] = input.Quote(name); i == namesShown {
			quoted[i] = "more"
		}
	}
	return refuse(http.StatusConflict, "%s is used by these %s: %s; change or delete them first", what, users, strings.Join(quoted, ", "))
}

// Edit is a PATCH of one resource.
type Edit struct {
	ID string
	// IfMatch is the version that the caller expects, if any.
	IfMatch string
	Body    []byte
}

func (e *Edit) checkVersion(version int64) error {
	if e.IfMatch == "" || e.IfMatch == "*" {
		return nil
	}
	for tag := range strings.SplitSeq(e.IfMatch, ",") {
		if strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`) == fmt.Sprint(version) {
			return nil
		}
	}
	return refuse(http.StatusPreconditionFailed, "If-Match is %s, but the version is now %d; read it again", input.Quote(e.IfMatch), version)
}
