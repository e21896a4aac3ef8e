package worker

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/node"
)

const (
	settleRows  = 2000
	settleBytes = 4 << 20
	// settlePace is the least time between two small batches. It is also how much longer a
	// crash can repeat a finished attempt. The first result after a quiet spell does not wait.
	settlePace = 50 * time.Millisecond
	// A rush is rushResults in one settlePace, or 5,000 a second. It holds the log back for at
	// most rushPatience.
	rushResults  = 250
	rushPatience = 750 * time.Millisecond
	// maxUnsettled stops new starts until Postgres has caught up.
	maxUnsettled = 48 << 20
	// markAfter is how long an attempt runs before it is worth a write to say so.
	markAfter = 100 * time.Millisecond
)

// settler writes results to Postgres in batches, and keeps each until that has worked.
type settler struct {
	life  *node.Life
	added loop.Signal
	bytes atomic.Int64
	// holds is what was last published.
	holds    db.Holds
	reported time.Time

	mu    sync.Mutex
	queue []db.Result
}

func newSettler(life *node.Life) *settler { return &settler{life: life, added: loop.NewSignal()} }

// weight is roughly the memory that a result takes.
func weight(r *db.Result) int64 { return int64(512 + len(r.Payload) + len(r.Output)) }

func (s *settler) add(result *db.Result) {
	s.bytes.Add(weight(result))
	s.mu.Lock()
	s.queue = append(s.queue, *result)
	s.mu.Unlock()
	s.added.Raise()
}

func (s *settler) full() bool { return s.bytes.Load() > maxUnsettled }

// roomy reports whether a backlog may be worked through without using up the room that
// punctual runs need.
func (s *settler) roomy() bool { return s.bytes.Load() < maxUnsettled/4 }

func (s *settler) idle() bool { return s.bytes.Load() == 0 }

// unsettled lists the claims whose results Postgres may not have yet.
func (s *settler) unsettled() []db.Claim {
	s.mu.Lock()
	defer s.mu.Unlock()
	claims := make([]db.Claim, len(s.queue))
	for i := range s.queue {
		claims[i] = s.queue[i].Claim
	}
	return claims
}

// run writes marks and results from one goroutine, so no mark arrives after its run's result.
func (s *settler) run(ctx context.Context, e *engine, f *feeder) {
	trouble := loop.Trouble{Log: s.life.Log, What: "write results"}
	for ctx.Err() == nil {
		more, err := s.flush(ctx, f)
		if err == nil {
			err = s.report(ctx, e)
		}
		trouble.Note(ctx, err)
		switch {
		case err != nil:
			loop.Sleep(ctx, pollEvery)
		case !more:
			s.giveWay(ctx, e)
			s.added.Wait(ctx, markAfter)
		}
	}
}

// giveWay waits out settlePace, and longer during a rush: while runs queue for their turn and
// finish so fast that the processor is what they wait for, writing the log makes them later.
func (s *settler) giveWay(ctx context.Context, e *engine) {
	began := time.Now()
	for before := s.waiting(); loop.Sleep(ctx, settlePace); {
		now := s.waiting()
		if now-before < rushResults || time.Since(began) > rushPatience || !e.hasQueue() {
			return
		}
		before = now
	}
}

func (s *settler) waiting() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.queue)
}

func (s *settler) flush(ctx context.Context, f *feeder) (more bool, err error) {
	s.mu.Lock()
	rows, bytes := 0, int64(0)
	for ; rows < min(len(s.queue), settleRows) && bytes < settleBytes; rows++ {
		bytes += weight(&s.queue[rows])
	}
	batch, more := s.queue[:rows], rows < len(s.queue)
	s.mu.Unlock()
	if rows == 0 {
		return false, nil
	}

	ctx, cancel := s.life.Call(ctx)
	defer cancel()
	if err := s.life.Store.Settle(ctx, s.life.ID, batch); err != nil {
		return false, err
	}
	var firstRetry time.Time
	for i := range batch {
		if r := &batch[i]; !r.State.Finished() && (firstRetry.IsZero() || r.At.Before(firstRetry)) {
			firstRetry = r.At
		}
	}

	s.mu.Lock()
	clear(s.queue[:rows])
	s.queue = s.queue[rows:]
	s.mu.Unlock()
	wasRoomy := s.roomy()
	if s.bytes.Add(-bytes); !wasRoomy {
		f.hear(db.NewsHint)
	}
	if !firstRetry.IsZero() {
		// A run whose completion came while it was claimed is ready at once.
		f.rewind(firstRetry)
		f.engine.feed.Raise()
	}
	return more, nil
}

// report tells Postgres which attempts are under way, and which triggers' runs are held back.
func (s *settler) report(ctx context.Context, e *engine) error {
	if time.Since(s.reported) < markAfter/2 {
		return nil
	}
	s.reported = time.Now()
	ctx, cancel := s.life.Call(ctx)
	defer cancel()

	if runs, marks := e.unmarked(s.life.Clock.Now().Add(-markAfter)); len(runs) > 0 {
		if err := s.life.Store.MarkRunning(ctx, s.life.ID, marks); err != nil {
			return err
		}
		for _, r := range runs {
			r.marked = true
		}
	}
	holds := e.holds()
	if slices.Equal(holds.TargetDown, s.holds.TargetDown) && slices.Equal(holds.RateLimited, s.holds.RateLimited) {
		return nil
	}
	err := s.life.Store.PublishHolds(ctx, s.life.ID, holds)
	if err == nil {
		s.holds = holds
	}
	return err
}

// unmarked returns some attempts that began before a time and that Postgres does not know of.
func (e *engine) unmarked(before time.Time) (runs []*run, marks []db.Mark) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for r := range e.running {
		if !r.marked && r.started.Before(before) && len(runs) < settleRows {
			runs, marks = append(runs, r), append(marks, db.Mark{RunID: r.ID, Since: r.started, OrderKey: r.OrderKey})
		}
	}
	return runs, marks
}
