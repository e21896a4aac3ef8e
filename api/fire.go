package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// MaxWait is how long a request may wait for its run.
const MaxWait = 5 * time.Minute

// FireBody is the body of Fire.
type FireBody struct {
	Data json.RawMessage `json:"data" doc:"Any JSON. Default: the trigger's payload."`
}

// Fired is the answer of Fire. It has the run's own fields if the request waited for its end.
type Fired struct {
	RunID     uuid.UUID `json:"runId"`
	Duplicate bool      `json:"duplicate" doc:"The Idempotency-Key had already made this run"`
	*RunView
}

// Fire starts a run of an api trigger, or of a schedule by hand. wait may be empty.
func (s *Service) Fire(ctx context.Context, c Caller, a Action, wait string) (Fired, error) {
	if err := c.need(trigger.Caller); err != nil {
		return Fired{}, err
	}
	in, problems := input.New[FireBody](orEmpty(a.Body))
	data := trigger.Compact("data", in.Data, &problems)
	patience, err := time.ParseDuration(cmp.Or(wait, "0"))
	if err != nil || patience < 0 || patience > MaxWait {
		problems.Add("wait", input.Quote(wait)+" is not a length of time up to 5m", "write it like 30s")
	}
	if err := problems.Err(); err != nil {
		return Fired{}, err
	}
	fired, err := s.accept(ctx, c, a, data)
	if err == nil && patience > 0 {
		fired.RunView = s.await(ctx, c, fired.RunID, patience)
	}
	return fired, err
}

// accept stores an event. It starts from the cached trigger, and reads it anew if that refuses
// the event or turns out to be outdated.
func (s *Service) accept(ctx context.Context, c Caller, a Action, data json.RawMessage) (Fired, error) {
	for afresh := false; ; afresh = true {
		t, cached, err := s.intake.inlet(ctx, c, a.ID, afresh)
		if err == nil {
			err = t.mayFire(c)
		}
		if err != nil {
			return Fired{}, err
		}
		run := &arrival{NewRun: db.NewRun{ID: uuid.New(), Kind: trigger.KindEvent, StartedBy: c.KeyID, Data: data, Key: a.IdempotencyKey}}
		if t.Type == trigger.TypeSchedule {
			if run.Kind = trigger.KindManual; run.Key == "" {
				return Fired{}, input.Problems{needsKey}
			}
		}

		run.err = cmp.Or(t.canRun(), t.checkData(data))
		if run.err != nil && cached {
			continue
		}
		if run.err == nil {
			run.err = s.intake.reserve(ctx, t)
		}
		if run.err == nil {
			if run.Checked = t.checked(); run.Kind == trigger.KindManual {
				run.err = s.runNow(ctx, c, t, run)
			} else {
				s.intake.writes.do(run)
			}
		}
		switch {
		case run.rejection == db.Outdated:
		case run.err == nil && run.rejection != db.Repeated:
			return Fired{RunID: run.ID}, nil
		case run.Key == "":
			return Fired{}, run.err
		default:
			// A repeat gets its first answer, whatever has become of the trigger since.
			return s.firstAnswer(ctx, t.ID, run)
		}
	}
}

// runNow stores a schedule's run by hand together with its entry in the audit log.
func (s *Service) runNow(ctx context.Context, c Caller, t *inlet, run *arrival) error {
	run.Due = s.now()
	run.ID = trigger.IDAt(run.Due, newID())
	return s.transact(ctx, func(tx *Service) error {
		rejected, err := tx.store.QueueRuns(ctx, []db.NewRun{run.NewRun})
		if run.rejection = rejected[run.ID]; err != nil || len(rejected) > 0 {
			return err
		}
		tx.hint(db.RunsHint(trigger.SlotOf(t.ID)))
		return tx.record(ctx, c, change(t.ProjectID, "trigger.fire", t.ID.String(), t.Name))
	})
}

func (s *Service) firstAnswer(ctx context.Context, triggerID uuid.UUID, run *arrival) (Fired, error) {
	id, err := s.store.FirstRun(ctx, triggerID, run.Key, run.Data)
	switch {
	case errors.Is(err, db.ErrOtherRequest):
		return Fired{}, errOtherRequest
	case errors.Is(err, db.ErrNotFound):
		// Without a refusal, the key has expired just now.
		return Fired{}, cmp.Or(run.err, db.ErrUnavailable)
	}
	return Fired{RunID: id, Duplicate: true}, err
}

// await returns a run once it has finished, or nil if time runs out or the api is stopping.
func (s *Service) await(ctx context.Context, c Caller, id uuid.UUID, patience time.Duration) *RunView {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for began := time.Now(); loop.Sleep(ctx, min(2*time.Millisecond+time.Since(began)/4, 250*time.Millisecond)); {
		// The event is stored, so a failed look must not turn the answer into an error.
		if run, err := s.GetRun(context.WithoutCancel(ctx), c, id.String()); err == nil && run.State.Finished() {
			return &run
		} else if s.node.Ready() != nil {
			break
		}
	}
	return nil
}
