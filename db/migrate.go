package db

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/belfry/belfry/sql/migrations"
)

const versionTable = "schema_versions"

// Prepare brings the schema up to date and checks the keyring. Any number of processes may
// call it at once. With a current schema it locks no table.
func (s *Store) Prepare(ctx context.Context) error {
	if err := s.migrate(ctx); err != nil {
		return wrap("migrate", err)
	}
	return s.Transact(ctx, func(tx *Store) error { return tx.checkKeys(ctx) })
}

func (s *Store) migrate(ctx context.Context) error {
	conn := stdlib.OpenDBFromPool(s.pool)
	defer func() { _ = conn.Close() }()
	provider, err := goose.NewProvider(goose.DialectPostgres, conn, migrations.Files, goose.WithTableName(versionTable))
	if err != nil {
		return err
	}
	sources := provider.ListSources()
	var current int64
	if s.pool.QueryRow(ctx, "SELECT max(version_id) FROM "+versionTable).Scan(&current) == nil &&
		current >= sources[len(sources)-1].Version {
		return nil
	}

	// The lock belongs to a transaction on another connection, since one that belongs to a
	// session does not survive PgBouncer.
	return pgx.BeginFunc(ctx, s.beats, func(lock pgx.Tx) error {
		if _, err := lock.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext('belfry migration'))"); err != nil {
			return err
		}
		_, err := provider.Up(ctx)
		return err
	})
}
