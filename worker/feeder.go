package worker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/node"
	"github.com/belfry/belfry/trigger"
)

const (
	pollEvery = 200 * time.Millisecond
	// claimAhead is under trigger.EditGrace, so that no edit concerns a claimed run.
	claimAhead = 900 * time.Millisecond
	claimPage  = 2000
	// lookBack is how far behind its place in the queue the feeder reads again, for rows that
	// were slow to commit. The sweep finds any that were slower still.
	lookBack   = 2 * time.Second
	sweepEvery = 5 * time.Second
)

// feeder is the engine's one reader of Postgres. It does one thing at a time, so a definition
// that it loaded is never installed after the news that outdates it.
type feeder struct {
	*node.Life
	engine *engine
	worker *Worker
	wake   loop.Signal

	claimant db.Claimant
	snapshot string
	// unsure is set after a failure, which may have claimed runs that the engine never got.
	unsure  bool
	leaving atomic.Bool
	// emptied is true while the feeder has no slots.
	emptied atomic.Bool

	// mu guards what other goroutines read or change. Only the feeder changes slots.
	mu    sync.Mutex
	slots []trigger.Slot
	// from is where the next read of the queue starts. Moving it forward spares each read the
	// dead rows behind it, which pile up while an old snapshot is open.
	from   time.Time
	fromID uuid.UUID
}

func newFeeder(life *node.Life, e *engine, w *Worker) *feeder {
	f := &feeder{Life: life, engine: e, worker: w, wake: loop.NewSignal(), claimant: db.Claimant{NodeID: life.ID}}
	f.emptied.Store(true)
	return f
}

func (f *feeder) run(ctx context.Context) {
	trouble := loop.Trouble{Log: f.Log, What: "read runs"}
	for pause := time.Duration(0); f.wake.Wait(ctx, pause); {
		call, cancel := f.Call(ctx)
		var err error
		pause, err = f.pass(call)
		cancel()
		if trouble.Note(ctx, err); err != nil {
			f.unsure, pause = true, pollEvery
		}
	}
}

// pass returns how soon the next one is needed.
func (f *feeder) pass(ctx context.Context) (time.Duration, error) {
	asked := time.Now()
	if !f.Trusted() {
		// Only a heartbeat can tell Postgres, and so the news, that this worker has lapsed.
		return pollEvery / 4, nil
	}
	news, err := f.Store.News(ctx, f.ID, f.snapshot)
	if err != nil {
		return 0, err
	}
	if err := f.handOver(ctx, news); err != nil {
		return 0, err
	}
	triggers, workflows := f.engine.known(news.Changed)
	if err := f.load(ctx, triggers, workflows); err != nil {
		return 0, err
	}
	f.snapshot = news.Snapshot
	f.engine.permit(asked)
	if len(f.slots) == 0 {
		return pollEvery, nil
	}

	if err := f.locate(ctx); err != nil {
		return 0, err
	}
	moreParked, err := f.unpark(ctx)
	if err != nil {
		return 0, err
	}
	more, err := f.claim(ctx)
	if more || moreParked {
		return 0, err
	}
	return pollEvery, err
}

// claim takes the next page of the runs that are nearly ready.
func (f *feeder) claim(ctx context.Context) (more bool, err error) {
	now := f.Clock.Now()
	f.mu.Lock()
	span := db.Span{Slots: f.slots, From: f.from, FromID: f.fromID, To: now.Add(claimAhead)}
	f.from, f.fromID = now.Add(-lookBack), uuid.Nil
	f.mu.Unlock()

	// Looking first keeps an idle worker from writing, which a claim's lock on its row would.
	if _, found, err := f.Store.Earliest(ctx, span); err != nil || !found {
		return false, err
	}
	runs, err := f.Store.Claim(ctx, f.claimant, span, claimPage)
	if err != nil {
		return false, err
	}
	if more = len(runs) == claimPage; more {
		f.rewindTo(runs[claimPage-1].ReadyAt, runs[claimPage-1].ID)
	}
	return more, f.admit(ctx, runs, true)
}

// unpark takes a page of parked runs for each workflow that has room again.
func (f *feeder) unpark(ctx context.Context) (more bool, err error) {
	for _, p := range f.engine.roomy() {
		runs, err := f.Store.ClaimParked(ctx, f.claimant, f.slots, p.id, claimPage)
		if err != nil {
			return false, err
		}
		if len(runs) == claimPage {
			more = true
		} else {
			f.engine.unparked(p)
		}
		if err := f.admit(ctx, runs, false); err != nil {
			return false, err
		}
	}
	return more, nil
}

// rewind makes the next read of the queue start no later than at.
func (f *feeder) rewind(at time.Time) { f.rewindTo(at, uuid.Nil) }

func (f *feeder) rewindTo(at time.Time, id uuid.UUID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if at.Before(f.from) || at.Equal(f.from) && id == uuid.Nil {
		f.from, f.fromID = at, id
	}
}

// expect tells the feeder of an unclaimed run that is ready at the given time.
func (f *feeder) expect(at time.Time) {
	f.rewind(at)
	if at.Before(f.Clock.Now().Add(claimAhead)) {
		f.wake.Raise()
	}
}

// sweep looks now and then for runs behind the feeder's place. That can be slow, so it is
// done aside and for at most a tenth of the time.
func (f *feeder) sweep(ctx context.Context) {
	for took := time.Duration(0); loop.Sleep(ctx, sweepEvery+10*took); {
		f.mu.Lock()
		behind := db.Span{Slots: f.slots, To: f.from}
		f.mu.Unlock()
		began := time.Now()
		call, cancel := f.Call(ctx)
		if at, found, _ := f.Store.Earliest(call, behind); found {
			f.expect(at)
		}
		cancel()
		took = time.Since(began)
	}
}
