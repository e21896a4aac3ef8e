// Package db is everything Postgres: the pool, transactions, migration and every statement.
// It takes and returns the types of package trigger, and encrypts their secrets on the way.
package db

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/internal/secret"
)

const defaultPoolSize = 8

var txOptions = pgx.TxOptions{BeginQuery: "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '3s'"}

// Store is one process's access to Postgres, or one transaction of it.
type Store struct {
	pool *pgxpool.Pool
	// beats is a connection that only heartbeats use, so that load cannot hold them up.
	beats *pgxpool.Pool
	keys  *secret.Keyring
	q     *query.Queries
	// hot is for the statements that are worth preparing.
	hot  *query.Queries
	inTx bool
}

// CheckURL says whether Open would take the URL, without repeating the password in it.
func CheckURL(url string) error {
	if _, err := pgxpool.ParseConfig(url); err != nil {
		return errors.New("it is not a valid Postgres URL; write it like postgres://user:password@host:5432/belfry")
	}
	return nil
}

// Open returns a store that connects when it is first used. role names the process in
// pg_stat_activity.
func Open(url, role string, keys *secret.Keyring) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, CheckURL(url)
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultPoolSize
	}
	ownMode := strings.Contains(url, "default_query_exec_mode")
	if !ownMode {
		// Unnamed statements are planned for their arguments and for the table as it is now.
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 3 * time.Second
	}
	config.PingTimeout = time.Second
	config.ConnConfig.RuntimeParams["application_name"] = "belfry-" + role + "-" + rand.Text()[:10]
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		registerUUID(conn.TypeMap())
		// Compiling a statement takes far longer than running any of ours.
		_, err := conn.Exec(ctx, "SET jit = off")
		return err
	}

	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, err
	}
	single := config.Copy()
	single.MaxConns, single.MinConns, single.MinIdleConns = 1, 0, 0
	if !ownMode {
		single.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheStatement
	}
	beats, err := pgxpool.NewWithConfig(context.Background(), single)
	if err != nil {
		pool.Close()
		return nil, err
	}
	s := &Store{pool: pool, beats: beats, keys: keys, q: query.New(pool), hot: query.New(prepared{pool})}
	if ownMode {
		s.hot = s.q
	}
	return s, nil
}

// Close ends the connections.
func (s *Store) Close() {
	s.beats.Close()
	s.pool.Close()
}

// Reconnect drops the pool's connections, which may have died without a sound.
func (s *Store) Reconnect() { s.pool.Reset() }

// InTransaction reports whether the store is one that Transact made.
func (s *Store) InTransaction() bool { return s.inTx }

// Transact runs fn in a transaction, or as part of the one that s already is. fn may be run
// a second time. Postgres ends a transaction that stands idle, so a frozen process holds no
// lock for long.
func (s *Store) Transact(ctx context.Context, fn func(tx *Store) error) error {
	if s.inTx {
		return fn(s)
	}
	return s.logging(ctx, func() error {
		var failure error
		err := pgx.BeginTxFunc(ctx, s.pool, txOptions, func(tx pgx.Tx) error {
			bound := *s
			bound.q, bound.hot, bound.inTx = query.New(tx), query.New(tx), true
			failure = fn(&bound)
			return failure
		})
		if failure != nil {
			return failure
		}
		return wrap("transaction", err)
	})
}

// convert maps rows to what callers get.
func convert[Row, T any](op string, rows []Row, err error, one func(*Row) (T, error)) ([]T, error) {
	if err != nil {
		return nil, wrap(op, err)
	}
	items := make([]T, len(rows))
	for i := range rows {
		if items[i], err = one(&rows[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", op, err)
		}
	}
	return items, nil
}

// orZero reads a nullable column.
func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}

// first turns a list of at most one item into that item, or ErrNotFound.
func first[T any](items []T, err error) (T, error) {
	if err == nil && len(items) > 0 {
		return items[0], nil
	}
	var none T
	return none, cmp.Or(err, ErrNotFound)
}

// nonNil makes an empty list an empty array, and not NULL.
func nonNil[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// inPages calls prune until it removes less than a page.
func inPages(op string, prune func(limit int32) (int64, error)) error {
	const page = 5000
	for {
		if pruned, err := prune(page); err != nil || pruned < page {
			return wrap(op, err)
		}
	}
}
