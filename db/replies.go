package db

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"
)

// ErrOtherRequest is an idempotency key that was first used with another request.
var ErrOtherRequest = errors.New("the idempotency key was used for another request")

// Once runs do and stores its reply under key, unless a reply is there already: then it
// returns that one. It must be called in the transaction that do writes in. Calls with one
// key take turns. Replies are sealed, since some hold a new secret.
func (s *Store) Once(ctx context.Context, key string, request []byte, do func() ([]byte, error)) ([]byte, error) {
	keyHash, requestHash := sha256.Sum256([]byte(key)), sha256.Sum256(request)
	place := "reply/" + hex.EncodeToString(keyHash[:])
	stored, err := s.q.ReplyReserve(ctx, keyHash[:], requestHash[:])
	switch {
	case err != nil:
		return nil, wrap("reserve idempotency key", err)
	case !bytes.Equal(stored.RequestHash, requestHash[:]):
		return nil, ErrOtherRequest
	case stored.SealedReply != nil:
		return s.keys.Open(place, stored.SealedReply)
	}
	reply, err := do()
	if err != nil {
		return nil, err
	}
	return reply, wrap("store reply", s.q.ReplyStore(ctx, s.keys.Seal(place, reply), keyHash[:]))
}

// PruneKeys forgets what lets requests older than age be told from their repeats. For a
// scheduled start, age counts from its time.
func (s *Store) PruneKeys(ctx context.Context, age time.Duration) error {
	return errors.Join(
		inPages("prune replies", func(limit int32) (int64, error) { return s.q.ReplyPrune(ctx, age, limit) }),
		inPages("prune event keys", func(limit int32) (int64, error) { return s.q.EventKeyPrune(ctx, age, limit) }),
		inPages("prune scheduled starts", func(limit int32) (int64, error) { return s.q.StartsPrune(ctx, age, limit) }),
	)
}
