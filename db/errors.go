package db

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// The kinds of failure that callers act on.
var (
	ErrNotFound = errors.New("not found")
	// ErrTaken is a name or id that is already in use.
	ErrTaken = errors.New("already taken")
	// ErrReference is a reference to something that is gone, or the deletion of something
	// that is referred to.
	ErrReference = errors.New("broken reference")
	// ErrUnavailable is a failure that the same call may not meet again. A write that fails
	// with it may have been committed.
	ErrUnavailable = errors.New("postgres is unavailable")
	// ErrFenced means that the node's row is gone: the fleet took it for dead.
	ErrFenced = errors.New("this node was removed from the fleet")

	errNoPartition = errors.New("the run log has no partition for this time")
	// errSealingKey is a write under a key that the fleet has forgotten, which another node can
	// make, or the forgetting of a key that is in use.
	errSealingKey = fmt.Errorf("%w during the rotation of BELFRY_SECRET_KEY", ErrUnavailable)
)

// wrap classifies an error from pgx, and names the operation that met it.
func wrap(op string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return fmt.Errorf("%s: %w", op, ErrNotFound)
	}
	kind := ErrUnavailable
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && !connecting {
		if kind = classify(server); kind == nil {
			return fmt.Errorf("%s: %w", op, err)
		}
	}
	return fmt.Errorf("%s: %w: %w", op, kind, err)
}

func classify(err *pgconn.PgError) error {
	switch err.Code {
	case "23505":
		return ErrTaken
	case "23503", "23001":
		if strings.HasSuffix(err.ConstraintName, "_key_is_known") {
			return errSealingKey
		}
		return ErrReference
	case "23514":
		if err.TableName == "runs" {
			return errNoPartition
		}
	}
	switch err.Code[:2] {
	// Connection, transaction state (a read-only standby, the idle time-out), rollback,
	// resources, lock time-out, shutdown and I/O.
	case "08", "25", "40", "53", "55", "57", "58":
		return ErrUnavailable
	}
	return nil
}

// fenced is wrap for a statement that finds no row only if the node's own is gone.
func fenced(op string, err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return ErrFenced
	}
	return wrap(op, err)
}
