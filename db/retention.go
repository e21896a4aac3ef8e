package db

import (
	"context"
	"errors"
	"time"
)

// ExtendLog makes sure that the run log has partitions for now and for width ahead.
func (s *Store) ExtendLog(ctx context.Context, width time.Duration) error {
	return wrap("extend the run log", s.q.RunsExtend(ctx, width))
}

// TrimLog drops the partitions of the run log that are wholly older than retention.
func (s *Store) TrimLog(ctx context.Context, retention time.Duration) error {
	return wrap("trim the run log", s.q.RunsTrim(ctx, retention))
}

// logging runs a write to the run log. The leader keeps partitions ready; if it has been
// away for so long that they ran out, the writer adds one and tries again.
func (s *Store) logging(ctx context.Context, write func() error) error {
	err := write()
	if s.inTx || !errors.Is(err, errNoPartition) {
		return err
	}
	if err := s.ExtendLog(ctx, time.Hour); err != nil {
		return err
	}
	return write()
}
