package worker

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
)

// admit gives claimed runs to the engine. If mayPark, it gives back those that have no room.
func (f *feeder) admit(ctx context.Context, claimed []db.Claimed, mayPark bool) error {
	runs, unloaded := f.engine.hold(claimed)
	if err := f.load(ctx, unloaded, nil); err != nil {
		return err
	}
	for workflowID, overflow := range f.engine.schedule(runs, mayPark) {
		if err := f.park(ctx, workflowID, overflow); err != nil {
			return err
		}
	}
	return nil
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
	return f.Store.Park(ctx, f.claimant, workflowID, f.engine.letGo(runs, ahead))
}

// letGo skips the runs that have too many others ahead of them, and returns the rest.
func (e *engine) letGo(runs []*run, ahead map[uuid.UUID][]uuid.UUID) (ids []uuid.UUID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, r := range runs {
		others := ahead[r.ID]
		if len(others) > 0 && !e.catchingUp(r) && r.lane.trigger.Rules.OverlapPolicy.Skips(len(others)-1) {
			e.skip(r, others[0])
		} else {
			ids = append(ids, r.ID)
			r.lane.held--
		}
		e.advance(r.lane, e.life.Clock.Now())
	}
	return ids
}

// load reads triggers and workflows into the engine, with any other workflow that those
// triggers need.
func (f *feeder) load(ctx context.Context, triggerIDs, workflowIDs []uuid.UUID) error {
	var triggers []db.Definition
	for some := range slices.Chunk(triggerIDs, claimPage) {
		page, err := f.Store.Definitions(ctx, some)
		if err != nil {
			return err
		}
		triggers = append(triggers, page...)
	}
	workflows := f.engine.lacking(triggers)
	for _, id := range workflowIDs {
		workflows[id] = nil
	}
	if len(workflows) > 0 {
		runnables, err := f.Store.Runnables(ctx, keysOf(workflows))
		if err != nil {
			return err
		}
		for i := range runnables {
			workflows[runnables[i].ID] = f.worker.newWorkflow(&runnables[i])
		}
	}
	f.engine.define(triggerIDs, triggers, workflows)
	return nil
}

// hold attaches runs to their lanes, which keeps those in memory, and lists the lanes to load.
func (e *engine) hold(claimed []db.Claimed) (runs []*run, unloaded []uuid.UUID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	runs = make([]*run, len(claimed))
	for i := range claimed {
		l := e.lane(claimed[i].TriggerID)
		if l.held++; !l.loaded && l.held == 1 {
			unloaded = append(unloaded, l.id)
		}
		runs[i] = &run{Claimed: claimed[i], lane: l}
	}
	return runs, unloaded
}

// known picks out of ids the triggers and workflows that are in memory.
func (e *engine) known(ids []uuid.UUID) (triggers, workflows []uuid.UUID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, id := range ids {
		if e.lanes[id] != nil {
			triggers = append(triggers, id)
		} else if e.pools[id] != nil {
			workflows = append(workflows, id)
		}
	}
	return triggers, workflows
}

// lacking has a nil entry for each of the triggers' workflows that is not in memory.
func (e *engine) lacking(triggers []db.Definition) map[uuid.UUID]*workflow {
	e.mu.Lock()
	defer e.mu.Unlock()
	lacking := map[uuid.UUID]*workflow{}
	for i := range triggers {
		if id := triggers[i].WorkflowID; id != uuid.Nil && e.pools[id] == nil {
			lacking[id] = nil
		}
	}
	return lacking
}

// define installs what load read. A trigger that was asked for and not found is deleted, and
// so is a workflow that is nil.
func (e *engine) define(asked []uuid.UUID, triggers []db.Definition, workflows map[uuid.UUID]*workflow) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := e.life.Clock.Now()
	edited := false
	for id, w := range workflows {
		if e.pools[id] == nil {
			e.pools[id] = &pool{id: id, usedAt: e.informedUntil}
		}
		edited = edited || e.pools[id].lanes > 0
		e.pools[id].workflow = w
	}

	found := make(map[uuid.UUID]*db.Definition, len(triggers))
	for _, t := range triggers {
		found[t.ID] = &t
	}
	for _, id := range asked {
		if l := e.lanes[id]; l != nil {
			l.trigger, l.loaded = found[id], true
			if l.join(nil); l.trigger != nil {
				l.join(e.pools[l.trigger.WorkflowID])
			}
			e.advance(l, now)
		}
	}
	if edited {
		for _, l := range e.lanes {
			e.advance(l, now)
		}
	}
}

// schedule sets the runs' timers, and returns those to park instead, by workflow.
func (e *engine) schedule(runs []*run, mayPark bool) map[uuid.UUID][]*run {
	e.mu.Lock()
	defer e.mu.Unlock()
	park := map[uuid.UUID][]*run{}
	for _, r := range runs {
		// Once some are parked, the later ones queue behind them.
		l, p := r.lane, r.lane.pool
		if mayPark && p != nil && (p.parked || p.load() >= poolCapacity) && !l.isBusyWith(r.ID) {
			p.parked, park[p.id] = true, append(park[p.id], r)
		} else {
			e.setTimer(r)
		}
	}
	e.rearm.Raise()
	return park
}

// roomy lists the pools that have parked runs, and room for a page of them.
func (e *engine) roomy() (pools []*pool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range e.pools {
		if p.parked && p.load()+claimPage <= poolCapacity {
			pools = append(pools, p)
		}
	}
	return pools
}

func (e *engine) unparked(p *pool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	p.parked = false
}
