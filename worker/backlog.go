package worker

import (
	"bytes"
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
)

// What does not fit in memory stays in Postgres, in one of two ways. A trigger with many runs
// falls behind: the feeder passes over its runs, and pages them in by trigger. A workflow with
// many triggers has the runs that do not fit parked on it.
const (
	laneCapacity = 4 * claimPage
	poolCapacity = 32 << 10
	// tightAbove is the memory of all runs above which a lane holds little more than can run.
	tightAbove = 96 << 20
)

func (e *engine) capacity(l *lane) int {
	if e.bytes < tightAbove || l.trigger == nil {
		return laneCapacity
	}
	// A schedule needs room for the runs that its overlap policy lets wait.
	return 2*min(l.trigger.Rules.Width(), laneCapacity/2) + 2
}

func (e *engine) fallBehind(l *lane) { l.behind, e.behind[l] = true, struct{}{} }

// schedule sets the runs' timers, and returns those to park instead, by workflow.
func (e *engine) schedule(runs []*run, mayPark bool) map[uuid.UUID][]*run {
	e.mu.Lock()
	defer e.mu.Unlock()
	park := map[uuid.UUID][]*run{}
	for _, r := range runs {
		// Once some are parked, the later ones queue behind them.
		l, p := r.lane, r.lane.pool
		switch {
		case r.gone:
		case mayPark && p != nil && (p.parked || p.load() >= poolCapacity) && len(r.Attempts) == 0 && l.find(r.ID) == nil:
			p.parked, park[p.id] = true, append(park[p.id], r)
		default:
			if e.setTimer(r); l.held >= e.capacity(l) && !l.deleted() {
				e.fallBehind(l)
			}
		}
	}
	e.rearm.Raise()
	return park
}

// park gives runs back to Postgres. Parked runs are in no lane, so the overlap policy is
// applied here: else the backlog of a workflow that cannot keep up would grow for ever.
func (f *feeder) park(ctx context.Context, workflowID uuid.UUID, runs []*run) error {
	ids := make([]uuid.UUID, len(runs))
	for i, r := range runs {
		ids[i] = r.ID
	}
	ahead, err := f.Store.Ahead(ctx, ids, 2)
	if err != nil {
		return err
	}
	return f.Store.Unclaim(ctx, f.claimant, f.engine.letGo(runs, ahead), &workflowID)
}

// letGo skips the runs that have too many others ahead of them, and returns the rest.
func (e *engine) letGo(runs []*run, ahead map[uuid.UUID][]uuid.UUID) (ids []uuid.UUID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, r := range runs {
		others := ahead[r.ID]
		if len(others) > 0 && e.overlaps(r) && r.lane.trigger.Rules.OverlapPolicy.Skips(len(others)-1) {
			e.skip(r, others[0])
		} else {
			ids = append(ids, r.ID)
			e.leave(r)
		}
		e.advance(r.lane, e.life.Clock.Now())
	}
	return ids
}

// pageIn claims more of the backlog of the lanes and pools that have room again.
func (f *feeder) pageIn(ctx context.Context) (more bool, err error) {
	pools, pages := f.engine.roomy()
	for _, p := range pools {
		runs, err := f.Store.ClaimParked(ctx, f.claimant, f.slots, p.id, claimPage)
		if err != nil {
			return false, err
		}
		f.engine.setParked(p, len(runs) == claimPage)
		if err := f.admit(ctx, runs, false); err != nil {
			return false, err
		}
		more = more || len(runs) == claimPage
	}
	for _, page := range pages {
		runs, err := f.Store.ClaimBacklog(ctx, f.claimant, page.lane.id, page.after, f.Clock.Now().Add(claimAhead), page.room)
		if err == nil {
			err = f.admit(ctx, runs, false)
		}
		if err != nil {
			return false, err
		}
		f.engine.paged(page, runs)
		more = more || len(runs) == page.room
	}
	return more, nil
}

// page is a read of one lane's backlog.
type page struct {
	lane  *lane
	after uuid.UUID
	room  int
}

// roomy lists some of the pools and lanes that have runs in Postgres and room for them. It
// lists only so many, since the feeder must soon read the news again.
func (e *engine) roomy() (pools []*pool, pages []page) {
	const most = 16
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range e.pools {
		if p.parked && p.load()+claimPage <= poolCapacity && len(pools) < most {
			pools = append(pools, p)
		}
	}
	for l := range e.behind {
		capacity := e.capacity(l)
		if l.held <= capacity/2 && !l.shut() && len(pages) < most {
			pages = append(pages, page{l, l.after, min(capacity-l.held, claimPage)})
		}
	}
	return pools, pages
}

func (e *engine) setParked(p *pool, parked bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	p.parked = parked
}

// paged moves a lane's place in its backlog. After a short page it has caught up.
func (e *engine) paged(p page, runs []db.Claimed) {
	e.mu.Lock()
	defer e.mu.Unlock()
	l := p.lane
	if len(runs) == p.room {
		l.after = slices.MaxFunc(runs, func(a, b db.Claimed) int { return bytes.Compare(a.ID[:], b.ID[:]) }).ID
		return
	}
	l.behind, l.after = false, uuid.Nil
	delete(e.behind, l)
	e.advance(l, e.life.Clock.Now())
}

// passedOver lists the triggers whose new runs are not claimed in the order of the queue.
func (e *engine) passedOver() []uuid.UUID {
	e.mu.Lock()
	defer e.mu.Unlock()
	ids := make([]uuid.UUID, 0, len(e.behind))
	for l := range e.behind {
		ids = append(ids, l.id)
	}
	return ids
}
