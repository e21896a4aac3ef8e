package worker

import (
	"errors"
	"slices"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/trigger"
)

// startScreening applies the lane's filter and orderBy to its next runs. That runs users'
// expressions, so each lane does it on a goroutine of its own, in order.
func (e *engine) startScreening(l *lane) {
	const batch = 256
	if len(l.unscreened) == 0 || l.screening || e.closed {
		return
	}
	// No run can be told its place while one that is under way may have any key.
	if l.trigger != nil && l.trigger.Rules.OrderBy != "" && l.busy.keyUnknown > 0 {
		return
	}
	n := min(len(l.unscreened), batch)
	runs, t := slices.Clone(l.unscreened[:n]), l.trigger
	clear(l.unscreened[:n])
	l.unscreened, l.screening = l.unscreened[n:], true
	e.attempts.Go(func() { e.screened(l, runs, e.screen(l, t, runs)) })
}

// screen returns nothing if the worker is stopping.
func (e *engine) screen(l *lane, t *db.Definition, runs []*run) []trigger.Verdict {
	verdicts := make([]trigger.Verdict, len(runs))
	if t == nil {
		return verdicts
	}
	if l.screenOf != t {
		l.screen, _ = t.Rules.Screen() // They compiled when they were saved.
		l.screenOf = t
	}
	for i, r := range runs {
		_, event, err := e.read(r, t)
		for errors.Is(err, db.ErrUnavailable) {
			if !loop.Sleep(e.ctx, pollEvery) {
				return nil
			}
			_, event, err = e.read(r, t)
		}
		if err == nil {
			verdicts[i] = l.screen.Judge(&event)
		}
	}
	return verdicts
}

func (e *engine) screened(l *lane, runs []*run, verdicts []trigger.Verdict) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := e.life.Clock.Now()
	for i, verdict := range verdicts {
		switch r := runs[i]; {
		case r.gone:
		case verdict.State != "":
			e.conclude(r, verdict.State, verdict.Reason)
		default:
			r.OrderKey = verdict.Key
			e.place(r, now)
			e.advance(l, now)
		}
	}
	l.screening = false
	e.advance(l, now)
}
