package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// writePage is how many runs go into one statement of a bulk operation.
const writePage = 5000

// BackfillRequest is the body of Backfill.
type BackfillRequest struct {
	From time.Time `json:"from" required:"true" doc:"Inclusive"`
	To   time.Time `json:"to" required:"true" doc:"Inclusive"`
}

// Backfilled is the answer of Backfill.
type Backfilled struct {
	Count      int `json:"count" doc:"How many runs were made"`
	Duplicates int `json:"duplicates" doc:"Occurrences that a backfill of the last 7 days already has"`
}

// Backfill runs a schedule's occurrences in a past range, in order.
func (s *Service) Backfill(ctx context.Context, c Caller, a Action) (done Backfilled, err error) {
	err = s.withTrigger(ctx, c, a.ID, func(tx *Service, _ *trigger.Trigger) error {
		in, problems := input.New[BackfillRequest](a.Body)
		t, err := tx.loadInlet(ctx, c, a.ID)
		switch {
		case err != nil:
			return err
		case len(problems) > 0:
			return problems
		case t.Backfill == nil || !t.Backfill.Enabled:
			return refuse(http.StatusConflict, `only a schedule with "backfill": {"enabled": true} can be backfilled`)
		}
		timeline, err := t.Timeline()
		if err != nil {
			return err
		}
		past, err := timeline.Past(in.From, in.To, s.now())
		if err == nil {
			err = t.canRun()
		}
		if err == nil {
			done, err = tx.queuePast(ctx, c, t, past)
		}
		if err != nil {
			return err
		}
		return tx.record(ctx, c, change(t.ProjectID, "trigger.backfill", t.ID.String(), fmt.Sprint(done.Count, " runs")))
	})
	return done, err
}

func (s *Service) queuePast(ctx context.Context, c Caller, t *inlet, past []trigger.Occurrence) (done Backfilled, err error) {
	var ids trigger.Sequence
	now := s.now()
	for some := range slices.Chunk(past, writePage) {
		runs := make([]db.NewRun, len(some))
		for i, o := range some {
			runs[i] = db.NewRun{
				Checked: t.checked(), ID: ids.Next(now, uuid.New()), Kind: trigger.KindEvent, Due: o.Due, StartedBy: c.KeyID,
				// No header can hold a NUL, so no Idempotency-Key is like this.
				Key: fmt.Sprint("\x00backfill ", o.At.UnixMilli()),
			}
		}
		rejected, err := s.store.QueueRuns(ctx, runs)
		if err != nil {
			return done, err
		}
		for _, rejection := range rejected {
			if rejection == db.Outdated {
				return done, refuse(http.StatusConflict, "the workflow was edited just now; try again")
			}
		}
		done.Count, done.Duplicates = done.Count+len(runs)-len(rejected), done.Duplicates+len(rejected)
	}
	s.hint(db.RunsHint(trigger.SlotOf(t.ID)))
	return done, nil
}
