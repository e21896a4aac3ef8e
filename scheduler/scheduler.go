// Package scheduler is what only the leader does: plan runs ahead, share the slots among the
// workers, remove dead nodes, and keep house.
//
// etcd elects a scheduler, which then takes a new term in Postgres. It plans for as long as
// that term is the current one, whatever happens to etcd.
package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/jonboulle/clockwork"

	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/node"
	"github.com/belfry/belfry/lease"
)

// Scheduler is the scheduler role of one process.
type Scheduler struct {
	retention time.Duration
	metrics   *metrics
}

// New returns a scheduler that keeps the run log for retention.
func New(n *node.Node, retention time.Duration) *Scheduler {
	return &Scheduler{retention: retention, metrics: newMetrics(n.Metrics)}
}

// leader is a scheduler during one life. It acts only while that life has the term.
type leader struct {
	*Scheduler
	*node.Life
}

// Live stands for election, and leads when it wins, until the life is stopping.
func (s *Scheduler) Live(_ context.Context, life *node.Life) {
	l := &leader{s, life}
	ctx := life.Stopping
	s.metrics.life.Store(life)

	// The first runs must not be logged before the log has partitions that suit the retention.
	extending := loop.Trouble{Log: l.Log, What: "extend the run log"}
	extending.Note(ctx, l.Store.ExtendLog(ctx, l.partitionWidth()))

	jobs, err := l.startJobs(ctx)
	if err != nil {
		panic(err) // Only a malformed job definition fails.
	}
	defer func() { _ = jobs.Shutdown() }() // The jobs' context has ended, so they are on their way out.

	governing := loop.Trouble{Log: l.Log, What: "share out the slots"}
	life.Enrol(ctx, func(ctx context.Context, session *lease.Session) error {
		return session.Lead(ctx, func(roster *lease.Roster) time.Duration {
			pause, err := l.govern(ctx, roster)
			governing.Note(ctx, err)
			return pause
		})
	})
}

func (l *leader) startJobs(ctx context.Context) (gocron.Scheduler, error) {
	jobs, err := gocron.NewScheduler(
		gocron.WithDistributedElector(l),
		gocron.WithClock(steadyClock{clockwork.NewRealClock(), time.Now()}),
		gocron.WithLocation(time.UTC),
		gocron.WithGlobalJobOptions(gocron.WithSingletonMode(gocron.LimitModeReschedule)),
	)
	if err != nil {
		return nil, err
	}
	for _, job := range []struct {
		what  string
		every time.Duration
		pass  func(context.Context) error
	}{
		{"plan runs", planEvery, l.plan},
		{"measure the fleet", 5 * time.Second, l.measure},
		{"re-encrypt secrets", time.Second, l.reseal},
		{"keep house", min(l.partitionWidth()/2, time.Minute), l.keepHouse},
	} {
		trouble := loop.Trouble{Log: l.Log, What: job.what}
		task := gocron.NewTask(func() {
			call, cancel := l.Call(ctx)
			defer cancel()
			trouble.Note(ctx, job.pass(call))
		})
		if _, err := jobs.NewJob(gocron.DurationJob(job.every), task, gocron.WithName(job.what)); err != nil {
			return nil, errors.Join(err, jobs.Shutdown())
		}
	}
	jobs.Start()
	return jobs, nil
}

var errNotLeader = errors.New("not the leader")

// IsLeader is gocron's elector. It answers from the term that the last heartbeat confirmed.
func (l *leader) IsLeader(context.Context) error {
	if l.Term() == 0 {
		return errNotLeader
	}
	return nil
}

// steadyClock never jumps. gocron compares wall times, and would otherwise stall for as long
// as the host's clock was set back.
type steadyClock struct {
	clockwork.Clock
	start time.Time
}

func (c steadyClock) Now() time.Time                  { return c.start.Round(0).Add(time.Since(c.start)) }
func (c steadyClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }
func (c steadyClock) Until(t time.Time) time.Duration { return t.Sub(c.Now()) }
