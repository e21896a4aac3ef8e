package db

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

// StopRun cancels an unclaimed run, and asks its worker to cancel a claimed one. It does
// nothing to a run that has finished.
func (s *Store) StopRun(ctx context.Context, id uuid.UUID, stop trigger.Stop) error {
	const op = "stop run"
	return s.Transact(ctx, func(tx *Store) error {
		triggerID, err := tx.q.PendingStop(ctx, stop.Reason, stop.AtOnce, id)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil {
			return wrap(op, err)
		}
		if _, err := tx.q.PendingCancel(ctx, query.PendingCancelParams{TriggerID: triggerID, ID: &id, Error: stop.Reason, MaxRows: 1}); err != nil {
			return wrap(op, err)
		}
		return wrap(op, tx.q.ChangeInsert(ctx, id))
	})
}

// AttemptRef names one attempt of a run.
type AttemptRef struct {
	RunID   uuid.UUID
	Attempt int
}

// Complete stores the outcome of an attempt that is under way or awaited. It reports false if
// the attempt is over, or already has one.
func (s *Store) Complete(ctx context.Context, ref AttemptRef, outcome *trigger.Outcome) (bool, error) {
	encoded, err := json.Marshal(outcome)
	if err != nil {
		return false, fmt.Errorf("complete run: %w", err)
	}
	stored, err := s.q.PendingComplete(ctx, encoded, ref.RunID, int32(ref.Attempt))
	return stored > 0, wrap("complete run", err)
}

// Resolve returns the outcome that Complete stored for a claimed run. If there is none, it
// returns otherwise, and Complete refuses from then on.
func (s *Store) Resolve(ctx context.Context, nodeID int64, runID uuid.UUID, otherwise *trigger.Outcome) (outcome trigger.Outcome, err error) {
	encoded, err := json.Marshal(otherwise)
	if err != nil {
		return outcome, fmt.Errorf("resolve run: %w", err)
	}
	if encoded, err = s.q.PendingResolve(ctx, encoded, runID, nodeID); err != nil {
		return outcome, wrap("resolve run", err)
	}
	err = json.Unmarshal(encoded, &outcome)
	return outcome, err
}

const (
	tokenPrefix = "brt_"
	tokenBody   = len(uuid.UUID{}) + 4
)

// RunToken returns the key with which a workflow acts for one attempt. It is signed, so
// checking it needs no row.
func (s *Store) RunToken(ref AttemptRef) string {
	body := binary.BigEndian.AppendUint32(ref.RunID[:], uint32(ref.Attempt))
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(slices.Concat(body, s.keys.Sign(body)))
}

// ReadRunToken returns the attempt that a token is for, if it is one.
func (s *Store) ReadRunToken(token string) (AttemptRef, bool) {
	encoded, ok := strings.CutPrefix(token, tokenPrefix)
	if !ok {
		return AttemptRef{}, false
	}
	raw, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || len(raw) < tokenBody || !s.keys.Verify(raw[:tokenBody], raw[tokenBody:]) {
		return AttemptRef{}, false
	}
	return AttemptRef{uuid.UUID(raw), int(binary.BigEndian.Uint32(raw[len(uuid.UUID{}):]))}, true
}
