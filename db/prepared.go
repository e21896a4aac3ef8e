package db

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// prepared runs queries as prepared statements. That is for those which run many times a
// second, and whose plan does not depend on the size of the queue.
type prepared struct{ *pgxpool.Pool }

func (p prepared) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return p.Pool.Query(ctx, sql, withMode(args)...)
}

func (p prepared) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return p.Pool.QueryRow(ctx, sql, withMode(args)...)
}

func withMode(args []any) []any { return append([]any{pgx.QueryExecModeCacheStatement}, args...) }
