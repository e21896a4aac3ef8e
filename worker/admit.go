package worker

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
)

// origin is which read a page of runs came from.
type origin int

const (
	fromQueue origin = iota
	fromParking
	fromLaneBacklog
)

// admit gives claimed runs to the engine, and gives back those that it has no room for.
func (f *feeder) admit(ctx context.Context, claimed []db.Claimed, from origin) error {
	if len(claimed) == 0 {
		return nil
	}
	runs, unloaded := f.engine.hold(claimed)
	// An event that was fired after an edit must not run under the settings from before it.
	if claimed[0].AfterNews {
		if _, err := f.loadChanges(ctx); err != nil {
			return err
		}
		f.hear(db.NewsHint)
	}
	if err := f.load(ctx, unloaded, nil); err != nil {
		return err
	}
	for workflowID, overflow := range f.engine.schedule(runs, from) {
		if err := f.park(ctx, workflowID, overflow); err != nil {
			return err
		}
	}
	return f.doChores(ctx)
}

// definitions is what the feeder read for the engine.
type definitions struct {
	// A trigger or workflow that is nil has been deleted.
	triggers  map[uuid.UUID]*db.Definition
	workflows map[uuid.UUID]*workflow
	// starts has the recent starts of triggers whose rate limit is new to the engine.
	starts map[uuid.UUID][]time.Time
}

// load reads triggers and workflows into the engine, with any other workflow that those
// triggers need.
func (f *feeder) load(ctx context.Context, triggerIDs, workflowIDs []uuid.UUID) (err error) {
	if len(triggerIDs)+len(workflowIDs) == 0 {
		return nil
	}
	d := definitions{triggers: make(map[uuid.UUID]*db.Definition, len(triggerIDs)), workflows: map[uuid.UUID]*workflow{}}
	for some := range slices.Chunk(triggerIDs, claimPage) {
		page, err := f.Store.Definitions(ctx, some)
		if err != nil {
			return err
		}
		for _, id := range some {
			d.triggers[id] = nil
		}
		for _, t := range page {
			d.triggers[t.ID] = &t
		}
	}
	lacking, limits := f.engine.lacking(d.triggers)
	for _, id := range slices.Concat(workflowIDs, lacking) {
		d.workflows[id] = nil
	}
	if len(d.workflows) > 0 {
		runnables, err := f.Store.Runnables(ctx, keysOf(d.workflows))
		if err != nil {
			return err
		}
		for i := range runnables {
			d.workflows[runnables[i].ID] = f.worker.newWorkflow(&runnables[i])
		}
	}
	if d.starts, err = f.Store.RecentStarts(ctx, limits, f.Clock.Now()); err == nil {
		f.engine.define(&d)
	}
	return err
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
		r := &run{Claimed: claimed[i], lane: l}
		runs[i], e.runs[r.ID] = r, r
		e.bytes += r.size()
	}
	return runs, unloaded
}

// known sorts out of ids what is in memory. The runs among them are watched until the next locate.
func (e *engine) known(ids []uuid.UUID) (triggers, workflows []uuid.UUID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, id := range ids {
		if e.lanes[id] != nil {
			triggers = append(triggers, id)
		}
		if e.pools[id] != nil {
			workflows = append(workflows, id)
		}
		if e.runs[id] != nil || e.away[id] != nil {
			e.watched[id] = true
		}
	}
	return triggers, workflows
}

// lacking lists the triggers' workflows that are not in memory, and their rate limits that are not.
func (e *engine) lacking(triggers map[uuid.UUID]*db.Definition) (workflows []uuid.UUID, limits map[uuid.UUID]*trigger.RateLimit) {
	e.mu.Lock()
	defer e.mu.Unlock()
	limits = map[uuid.UUID]*trigger.RateLimit{}
	for id, t := range triggers {
		if t == nil {
			continue
		}
		if t.WorkflowID != uuid.Nil && e.pools[t.WorkflowID] == nil {
			workflows = append(workflows, t.WorkflowID)
		}
		if l := e.lanes[id]; t.Rules.RateLimit != nil && l != nil && len(l.starts) == 0 {
			limits[id] = t.Rules.RateLimit
		}
	}
	return workflows, limits
}

// define installs what load read. An edit of a trigger or of its workflow ends its streak.
func (e *engine) define(d *definitions) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := e.life.Clock.Now()
	edited := false
	for id, w := range d.workflows {
		if e.pools[id] == nil {
			e.pools[id] = &pool{id: id, usedAt: e.informedUntil}
		}
		edited = edited || e.pools[id].lanes > 0
		e.pools[id].workflow = w
	}
	for id, t := range d.triggers {
		if l := e.lanes[id]; l != nil {
			e.redefine(l, t, d.starts[id])
			e.advance(l, now)
		}
	}
	if !edited {
		return
	}
	for _, l := range e.lanes {
		if l.trigger == nil {
			continue
		}
		if _, ok := d.workflows[l.trigger.WorkflowID]; ok {
			l.streak = trigger.Streak{}
			e.advance(l, now)
		}
	}
}

func (e *engine) redefine(l *lane, t *db.Definition, starts []time.Time) {
	l.trigger, l.loaded, l.streak = t, true, trigger.Streak{}
	if l.join(nil); t == nil {
		// The runs that these were waiting for may have been cancelled without a word.
		for _, queue := range l.keys {
			l.waiting = append(l.waiting, queue.followers...)
		}
		l.keys = nil
		return
	}
	l.kind = t.Type
	l.join(e.pools[t.WorkflowID])
	for id, b := range l.busy.runs {
		if starts = append(starts, b.since); !l.minds(b) {
			e.clear(l, id)
		}
	}
	if t.Rules.RateLimit != nil && len(l.starts) == 0 {
		l.starts = slices.SortedFunc(slices.Values(starts), time.Time.Compare)
	}
}
