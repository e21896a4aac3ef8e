package worker

import (
	"context"
	"slices"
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
	// were slow to commit. The news tells of writes that take longer, and the sweep is the net under both.
	lookBack   = time.Second
	sweepEvery = 3 * time.Second
)

// feeder is the engine's one reader of Postgres. It does one thing at a time, so a definition
// that it loaded is never installed after the news that outdates it.
type feeder struct {
	*node.Life
	engine *engine
	worker *Worker

	claimant db.Claimant
	asked    time.Time
	// writingSince is from the last news.
	writingSince time.Time
	// unsure is set after a failure, which may have claimed runs that the engine never got.
	unsure bool
	// hasNews and hasRuns are set when there is reason to think so.
	hasNews, hasRuns atomic.Bool
	leaving          atomic.Bool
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
	f := &feeder{Life: life, engine: e, worker: w, claimant: db.Claimant{NodeID: life.ID}}
	f.emptied.Store(true)
	return f
}

// hear takes a hint from another process, or from this one.
func (f *feeder) hear(hint db.Hint) {
	f.mu.Lock()
	runs := slices.ContainsFunc(f.slots, hint.HasRuns)
	f.mu.Unlock()
	if runs {
		f.hasRuns.Store(true)
	}
	if hint.HasNews() {
		f.hasNews.Store(true)
	}
	if runs || hint.HasNews() {
		f.engine.feed.Raise()
	}
}

func (f *feeder) run(ctx context.Context) {
	trouble := loop.Trouble{Log: f.Log, What: "read runs"}
	for pause := time.Duration(0); f.engine.feed.Wait(ctx, pause); {
		call, cancel := f.Call(ctx)
		var err error
		pause, err = f.pass(call)
		cancel()
		if trouble.Note(ctx, err); err != nil {
			f.unsure, pause = true, 0
			loop.Sleep(ctx, pollEvery)
		}
	}
}

// pass returns how soon the next one is needed.
func (f *feeder) pass(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	if !f.Trusted() {
		// Only a heartbeat can tell Postgres, and so the news, that this worker has lapsed.
		return pollEvery / 4, nil
	}
	if f.hasNews.Swap(false) || f.unsure || began.Sub(f.asked) >= pollEvery {
		if err := f.readNews(ctx, began); err != nil {
			return 0, err
		}
	}
	pause := pollEvery - began.Sub(f.asked)
	if err := f.doChores(ctx); err != nil {
		return 0, err
	}
	awaited, err := f.locate(ctx)
	if err != nil || len(f.slots) == 0 {
		return pause, err
	}
	if awaited {
		pause = min(pause, pollEvery/4)
	}

	more, err := f.pageIn(ctx)
	if err != nil {
		return 0, err
	}
	claimed, err := f.claim(ctx)
	if more || claimed == claimPage {
		pause = 0
	}
	return pause, err
}

func (f *feeder) readNews(ctx context.Context, asked time.Time) error {
	news, err := f.loadChanges(ctx)
	if err == nil {
		err = f.handOver(ctx, news)
	}
	if err == nil {
		f.asked = asked
		f.engine.permit(asked)
	}
	return err
}

// loadChanges reads the news, and brings the definitions in memory up to date.
func (f *feeder) loadChanges(ctx context.Context) (db.News, error) {
	news, err := f.Store.News(ctx, f.ID, f.claimant.Snapshot)
	if err != nil {
		return news, err
	}
	triggers, workflows := f.engine.known(news.Changed)
	if err = f.load(ctx, triggers, workflows); err == nil {
		f.claimant.Snapshot, f.writingSince = news.Snapshot, news.WritingSince
	}
	return news, err
}

// claim takes the next page of the runs that are nearly ready, and returns how many it took.
func (f *feeder) claim(ctx context.Context) (int, error) {
	now, hinted, except := f.Clock.Now(), f.hasRuns.Swap(false), f.engine.passedOver()
	f.mu.Lock()
	span := db.Span{Slots: f.slots, From: f.from, FromID: f.fromID, To: now.Add(claimAhead), Except: except}
	f.from, f.fromID = now.Add(-lookBack), uuid.Nil
	f.mu.Unlock()
	f.rewind(f.writingSince)

	// Looking first keeps an idle worker from writing, which a claim's lock on its row would.
	if !hinted {
		if _, found, err := f.Store.Earliest(ctx, span); err != nil || !found {
			return 0, err
		}
	}
	runs, err := f.Store.Claim(ctx, f.claimant, span, claimPage)
	if err != nil {
		return 0, err
	}
	if len(runs) == claimPage {
		f.rewindTo(runs[claimPage-1].ReadyAt, runs[claimPage-1].ID)
	}
	return len(runs), f.admit(ctx, runs, fromQueue)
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
		f.engine.feed.Raise()
	}
}

// sweep looks now and then for runs behind the feeder's place. That can be slow, so it is
// done aside and for at most a twentieth of the time.
func (f *feeder) sweep(ctx context.Context) {
	for took := time.Duration(0); loop.Sleep(ctx, sweepEvery+20*took); {
		except := f.engine.passedOver()
		f.mu.Lock()
		behind := db.Span{Slots: f.slots, To: f.from, Except: except}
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
