package scheduler

import (
	"context"
	"errors"
	"time"
)

const (
	// keepChanges is far longer than a worker can be away without lapsing.
	keepChanges = 10 * time.Minute
	keepReplies = 7 * 24 * time.Hour
)

// partitionWidth is the step in which the run log is dropped, so also how much longer than
// the retention a run can stay.
func (s *Scheduler) partitionWidth() time.Duration {
	return min(max(s.retention/7, 2*time.Second), 24*time.Hour).Truncate(time.Second)
}

func (l *leader) keepHouse(ctx context.Context) error {
	return errors.Join(
		l.Store.ExtendLog(ctx, l.partitionWidth()),
		l.Store.TrimLog(ctx, l.retention),
		l.Store.PruneChanges(ctx, keepChanges),
		l.Store.PruneKeys(ctx, keepReplies),
	)
}

func (l *leader) measure(ctx context.Context) error {
	vitals, err := l.Store.Vitals(ctx)
	if err == nil {
		l.metrics.vitals.Store(&vitals)
	}
	return err
}

// reseal carries a rotation of BELFRY_SECRET_KEY on, for a part of the time that a job has.
func (l *leader) reseal(ctx context.Context) error {
	for began := time.Now(); ; {
		rotation, err := l.Store.Reseal(ctx)
		if rotation.Keys > 0 {
			l.metrics.secretKeys.Store(int64(rotation.Keys))
		}
		if len(rotation.Forgotten) > 0 {
			l.Log.Info("every secret is encrypted under the first key of BELFRY_SECRET_KEY; the others can be removed", "forgotten", rotation.Forgotten)
		}
		if rotation.Resealed == 0 || l.Term() == 0 || time.Since(began) > 5*time.Second {
			return err
		}
	}
}
