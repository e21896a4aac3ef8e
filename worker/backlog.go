package worker

import (
	"bytes"
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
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
	if l.shut() {
		return 0
	}
	if e.bytes < tightAbove || l.trigger == nil {
		return laneCapacity
	}
	// A schedule needs room for the runs that its overlap policy lets wait.
	return 2*min(l.trigger.Rules.Width(), laneCapacity/2) + 2
}

func (e *engine) fallBehind(l *lane) { l.behind, e.behind[l] = true, struct{}{} }

// schedule sets the runs' timers, and returns those to park instead, by workflow.
func (e *engine) schedule(runs []*run, from origin) map[uuid.UUID][]*run {
	e.mu.Lock()
	defer e.mu.Unlock()
	if from != fromLaneBacklog {
		e.shed(runs)
	}
	park := map[uuid.UUID][]*run{}
	for _, r := range runs {
		// Once some are parked, the later ones queue behind them.
		switch p := r.lane.pool; {
		case r.gone:
		case from == fromQueue && p != nil && (p.parked || p.load() >= poolCapacity) && r.fresh():
			p.parked, park[p.id] = true, append(park[p.id], r)
		default:
			e.setTimer(r)
		}
	}
	e.rearm.Raise()
	return park
}

// fresh reports whether a run has not begun, and so can wait anywhere.
func (r *run) fresh() bool {
	_, begun := r.lane.busy.runs[r.ID]
	return len(r.Attempts) == 0 && !begun
}

// shed gives back the last runs of lanes that are over their capacity. A lane that takes most
// of a full page falls behind too, however quickly it ends its runs, so that others get their turn.
func (e *engine) shed(runs []*run) {
	for _, r := range slices.Backward(runs) {
		l := r.lane
		if l.held >= e.capacity(l) || len(runs) == claimPage && l.held >= claimPage/2 {
			e.fallBehind(l)
		}
		if l.held > e.capacity(l) && !r.gone && r.fresh() {
			e.giveBack(r)
		}
	}
}

// giveBack leaves a run in Postgres, for its lane to page in again.
func (e *engine) giveBack(r *run) {
	e.leave(r)
	r.lane.after, e.chores.unclaim = uuid.Nil, append(e.chores.unclaim, r.ID)
	e.feed.Raise()
}

// park gives runs back to Postgres. Parked runs are in no lane, so the overlap policy is
// applied here: else the backlog of a workflow that cannot keep up would grow for ever.
func (f *feeder) park(ctx context.Context, workflowID uuid.UUID, runs []*run) error {
	ids := make([]uuid.UUID, len(runs))
	for i, r := range runs {
		ids[i] = r.ID
	}
	ahead, err := f.Store.Ahead(ctx, ids, trigger.MaxBuffered+2)
	if err != nil {
		return err
	}
	return f.Store.Unclaim(ctx, f.claimant, f.engine.letGo(runs, ahead), &workflowID)
}

// letGo skips the runs that have too many others ahead of them, and returns the rest.
func (e *engine) letGo(runs []*run, ahead map[uuid.UUID]db.Ahead) (ids []uuid.UUID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, r := range runs {
		// One of the others is the run in the way, and one may end before this one is due.
		others := ahead[r.ID]
		if others.Count >= 2 && e.overlaps(r) && r.lane.trigger.Rules.OverlapPolicy.Skips(others.Count-2) {
			e.skip(r, others.First)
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
	for _, p := range f.engine.roomyPools() {
		runs, err := f.Store.ClaimParked(ctx, f.claimant, f.slots, p.id, claimPage)
		if err != nil {
			return false, err
		}
		f.engine.setParked(p, len(runs) == claimPage)
		if err := f.admit(ctx, runs, fromParking); err != nil {
			return false, err
		}
		more = more || len(runs) == claimPage
	}
	for _, page := range f.engine.roomyLanes() {
		runs, err := f.Store.ClaimBacklog(ctx, f.claimant, page.lane.id, page.after, f.Clock.Now().Add(claimAhead), page.room)
		if err == nil {
			err = f.admit(ctx, runs, fromLaneBacklog)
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

// pagesAtOnce bounds a pass, since the feeder must soon read the news again.
const pagesAtOnce = 16

// roomyPools lists some of the pools that have parked runs and room for them.
func (e *engine) roomyPools() (pools []*pool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range e.pools {
		if p.parked && p.load()+claimPage <= poolCapacity && len(pools) < pagesAtOnce && e.settler.roomy() {
			pools = append(pools, p)
		}
	}
	return pools
}

// roomyLanes lists pages for some of the lanes that are behind and have room.
func (e *engine) roomyLanes() (pages []page) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for l := range e.behind {
		capacity := e.capacity(l)
		if l.held <= capacity/2 && !l.shut() && len(pages) < pagesAtOnce && e.settler.roomy() {
			pages = append(pages, page{l, l.after, min(capacity-l.held, claimPage)})
		}
	}
	return pages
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
