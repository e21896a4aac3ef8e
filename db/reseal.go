package db

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// sealedColumn is a column sealed_NAME, with NAME_key beside it.
type sealedColumn struct {
	table, name string
	// place is SQL for the place that a row's value is sealed for.
	place string
}

var sealedColumns = []sealedColumn{
	{"app_config", "value", "'config/' || project_id || '/' || key"},
	{"app_config", "dev_value", "'config/' || project_id || '/' || key || '/dev'"},
	{"workflows", "settings", "'workflow/' || id"},
	{"integrations", "config", "'integration/' || id"},
	{"replies", "reply", "'reply/' || encode(key_hash, 'hex')"},
}

// A batch ends with the row that reaches either bound.
const (
	resealRows  = 500
	resealBytes = 4 << 20
)

// checkKeys stops a process whose keyring could not open the stored secrets, and records the key
// that it seals with. Until the transaction ends, no key is forgotten.
func (s *Store) checkKeys(ctx context.Context) error {
	const op = "check the secret key"
	if err := s.q.SealingKeyLock(ctx); err != nil {
		return wrap(op, err)
	}
	used, err := s.q.SealingKeyList(ctx)
	if err != nil {
		return wrap(op, err)
	}
	held := s.keys.Fingerprints()
	for _, fingerprint := range used {
		if !slices.Contains(held, fingerprint) {
			return fmt.Errorf("BELFRY_SECRET_KEY lacks a key that this database is encrypted with (its SHA-256 begins %s); "+
				"add that key to the comma list", fingerprint)
		}
	}
	return wrap(op, s.q.SealingKeyInsert(ctx, held[0]))
}

// Rotation is where the rotation of BELFRY_SECRET_KEY stands after a call of Reseal.
type Rotation struct {
	// Keys is how many keys a node needs to start.
	Keys int
	// Resealed counts the values that the call encrypted anew.
	Resealed int
	// Forgotten has the fingerprints of the keys that the call made needless.
	Forgotten []string
}

// Reseal does nothing unless every node seals with this store's first key. Then it encrypts under
// that key one batch of each kind of value that is under another, and forgets the other keys once
// there is no such value.
func (s *Store) Reseal(ctx context.Context) (r Rotation, err error) {
	const op = "re-encrypt secrets"
	current := s.keys.Fingerprints()[0]
	state, err := s.q.SealingKeyState(ctx, current)
	if r.Keys = int(state.Keys); err != nil || !state.Agreed || len(state.Others) == 0 {
		return r, wrap(op, err)
	}
	for _, column := range sealedColumns {
		count, columnErr := s.reseal(ctx, column, state.Others)
		r.Resealed, err = r.Resealed+count, errors.Join(err, columnErr)
	}
	if r.Resealed > 0 || err != nil {
		return r, err
	}

	var forgotten []string
	err = s.Transact(ctx, func(tx *Store) (err error) {
		if err = tx.q.SealingKeyLock(ctx); err == nil {
			forgotten, err = tx.q.SealingKeyForget(ctx, current)
		}
		return wrap(op, err)
	})
	if errors.Is(err, errSealingKey) {
		return r, nil // A value was locked by an edit, or written just now.
	} else if err == nil {
		r.Keys, r.Forgotten = r.Keys-len(forgotten), forgotten
	}
	return r, err
}

// reseal holds the rows' locks from reading to writing, so it loses no edit, and waits for none.
// A value that cannot be opened is an error that does not keep the others back.
func (s *Store) reseal(ctx context.Context, c sealedColumn, oldKeys []string) (int, error) {
	read := fmt.Sprintf(`
		WITH locked AS (
			SELECT ctid AS at, %[3]s AS place, sealed_%[2]s AS sealed, octet_length(sealed_%[2]s) AS size
			FROM %[1]s WHERE %[2]s_key = ANY($1) LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED
		)
		SELECT at, place, sealed
		FROM (SELECT *, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before FROM locked) l
		WHERE before < $3`, c.table, c.name, c.place)
	write := fmt.Sprintf(`
		UPDATE %[1]s t SET sealed_%[2]s = ($2::bytea[])[array_position($1::tid[], t.ctid)]
		WHERE t.ctid = ANY($1)`, c.table, c.name)

	var ats []pgtype.TID
	var values [][]byte
	var unreadable error
	err := pgx.BeginTxFunc(ctx, s.pool, txOptions, func(tx pgx.Tx) error {
		var at pgtype.TID
		var place string
		var sealed []byte
		rows, _ := tx.Query(ctx, read, oldKeys, resealRows, resealBytes) // ForEachRow returns the error.
		_, err := pgx.ForEachRow(rows, []any{&at, &place, &sealed}, func() error {
			if plain, err := s.keys.Open(place, sealed); err != nil {
				unreadable = fmt.Errorf("re-encrypt %s: %w", place, err)
			} else {
				ats, values = append(ats, at), append(values, s.keys.Seal(place, plain))
			}
			return nil
		})
		if err == nil && len(ats) > 0 {
			_, err = tx.Exec(ctx, write, ats, values)
		}
		return err
	})
	if err != nil {
		return 0, wrap("re-encrypt "+c.table, err)
	}
	return len(ats), unreadable
}
