package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
)

// attempt calls the run's workflow once, and works out what becomes of the run.
func (e *engine) attempt(r *run) db.Result {
	result := r.result(r.trigger)
	record := trigger.Attempt{Worker: e.life.Name, StartedAt: trigger.Stamp(r.started)}

	payload, err := e.payload(r)
	if err != nil {
		record.Interrupted, record.Error = true, err.Error()
		result.State, result.Attempts, result.RetryAt = trigger.Retrying, append(r.Attempts, record), r.started.Add(time.Second)
		return result
	}
	events := []trigger.Event{{ID: r.ID.String(), Data: payload}}

	outcome := trigger.Outcome{Final: true}
	if lost := trigger.Interruptions(r.Attempts); lost >= trigger.MaxInterruptions {
		outcome.Error = fmt.Sprintf("given up after %d attempts during which the worker stopped", lost)
	} else {
		outcome = e.call(r, payload, events)
		record.FinishedAt, record.Status, record.Error = trigger.Stamp(e.life.Clock.Now()), outcome.Status, outcome.Error
		result.Attempts = append(r.Attempts, record)
	}

	now := e.life.Clock.Now()
	result.State = trigger.Succeeded
	if outcome.Error != "" {
		if delay, again := r.trigger.Rules.Retry(result.Attempts, outcome); again {
			result.State, result.RetryAt = trigger.Retrying, now.Add(delay)
			return result
		}
		result.State, result.Error = trigger.Failed, outcome.Error
	}
	result.FinishedAt, result.Output, result.OutputCut = trigger.Stamp(now), outcome.Output, outcome.OutputCut
	result.Input = trigger.AppendEvents(nil, events)
	if result.State == trigger.Failed {
		result.Letters = deadLetters(&result.Run, events)
	}
	return result
}

// payload reads a large payload only now, so that it takes no memory while the run waits.
func (e *engine) payload(r *run) (json.RawMessage, error) {
	if !r.trigger.LargePayload {
		return r.trigger.Payload, nil
	}
	ctx, cancel := e.life.Call(e.ctx)
	defer cancel()
	payload, err := e.life.Store.Payload(ctx, r.TriggerID)
	if err != nil || !e.life.Trusted() {
		return nil, errors.New("the worker could not read the trigger's payload in time")
	}
	return payload, nil
}

func (e *engine) call(r *run, payload json.RawMessage, events []trigger.Event) trigger.Outcome {
	w := r.workflow
	if w.broken != nil {
		return trigger.Outcome{Error: w.broken.Error()}
	}
	if len(r.Attempts) == 0 {
		e.metrics.lateness.Observe(r.started.Sub(r.Due).Seconds())
	}
	e.metrics.running.Inc()
	defer e.metrics.running.Dec()

	ctx, cancel := context.WithTimeoutCause(e.ctx, w.Timeout(), w.timedOut)
	defer cancel()
	outcome := w.target.Call(ctx, &trigger.Call{Now: r.started, Envelope: &trigger.Envelope{
		RunID: r.ID, Attempt: len(r.Attempts) + 1, ThreadID: r.ID,
		Trigger:  trigger.TriggerRef{ID: r.TriggerID, Name: r.trigger.Name, Type: r.trigger.Type},
		Workflow: w.ref, ScheduledAt: r.Due, Payload: payload, Events: events,
	}})
	e.metrics.duration.Observe(e.life.Clock.Now().Sub(r.started).Seconds())
	return outcome
}

func deadLetters(failed *trigger.Run, events []trigger.Event) []trigger.DeadLetter {
	letters := make([]trigger.DeadLetter, len(events))
	for i, event := range events {
		letters[i] = trigger.DeadLetter{
			ID: trigger.IDAt(failed.FinishedAt, uuid.Must(uuid.NewV7())), CreatedAt: failed.FinishedAt,
			ProjectID: failed.ProjectID, TriggerID: failed.TriggerID, WorkflowID: failed.WorkflowID, RunID: failed.ID,
			Event: event, Error: failed.Error,
		}
	}
	return letters
}
