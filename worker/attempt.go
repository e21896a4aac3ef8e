package worker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/trigger"
)

// attempt calls the run's workflow once, or reads the completion that the run waited for, and
// works out what becomes of the run. heard is nil if the workflow had no say.
func (e *engine) attempt(r *run) (result db.Result, heard *trigger.Outcome) {
	result = r.result(r.trigger)
	payload, event, err := e.read(r, r.trigger)
	if err == nil && r.Data == nil {
		if result.Payload = payload; payload == nil {
			result.Payload = json.RawMessage("null")
		}
	}
	if r.Awaiting {
		result.Attempts = slices.Clone(r.Attempts)
		outcome := e.completion(r, trigger.Outcome{Error: "timed out: the run was not completed within the workflow's timeoutMs"})
		outcome.Completed = true
		return e.judge(r, result, &outcome), &outcome
	}
	if r.suspect() {
		done, announceErr := e.announce(r)
		defer done()
		err = cmp.Or(err, announceErr)
	}

	record := trigger.Attempt{Worker: e.life.Name, StartedAt: trigger.Stamp(r.started)}
	if err != nil || !e.life.Trusted() {
		record.Interrupted, record.Error = true, "the worker could not reach Postgres in time to start the attempt"
		result.State, result.Attempts, result.At = trigger.Retrying, append(r.Attempts, record), r.started.Add(time.Second)
		return result, nil
	}
	if refusal := r.refusal(&event); refusal != "" {
		result.State, result.Error, result.At = trigger.Failed, refusal, record.StartedAt
		return result, nil
	}

	outcome := e.call(r, payload, event)
	record.Status, record.Usage = outcome.Status, outcome.Usage
	result.Attempts = append(r.Attempts, record)
	switch {
	case outcome.Accepted:
		result.State, result.At = trigger.Running, r.started.Add(r.workflow.Timeout())
		return result, &outcome
	case r.workflow.Target.Completion == trigger.CompletionCallback:
		// The workflow may have completed the run before its reply went wrong.
		outcome = e.completion(r, outcome)
	}
	return e.judge(r, result, &outcome), &outcome
}

// suspect reports whether a run may have killed an earlier worker. Only a handler shares the
// worker's process.
func (r *run) suspect() bool {
	return !r.Awaiting && r.Returned() && r.workflow.Target.Type == trigger.TargetHandler
}

// announce marks a suspect as running before it is, so that even an instant crash is counted.
// After several crashes suspects take turns, so that the next ones count against the culprit alone.
func (e *engine) announce(r *run) (done func(), err error) {
	done = func() {}
	if trigger.Interruptions(r.Attempts) >= trigger.SuspectAfter {
		select {
		case e.alone <- struct{}{}:
			done = func() { <-e.alone }
		case <-r.ctx.Done():
			return done, r.ctx.Err()
		}
	}
	ctx, cancel := e.life.Call(e.ctx)
	defer cancel()
	return done, e.life.Store.MarkRunning(ctx, e.life.ID, []db.Mark{{RunID: r.ID, Since: r.started, OrderKey: r.OrderKey}})
}

// judge closes the last attempt with its outcome.
func (e *engine) judge(r *run, result db.Result, outcome *trigger.Outcome) db.Result {
	now := e.life.Clock.Now()
	last := &result.Attempts[len(result.Attempts)-1]
	if last.FinishedAt, last.Error = trigger.Stamp(now), outcome.Error; outcome.Usage != nil {
		last.Usage = outcome.Usage
	}
	result.State, result.At, result.Error = trigger.Succeeded, last.FinishedAt, outcome.Error
	if outcome.Error != "" {
		result.State = trigger.Failed
		if r.trigger != nil {
			if delay, again := r.trigger.Rules.Retry(result.Attempts, *outcome); again {
				result.State, result.At = trigger.Retrying, now.Add(delay)
				return result
			}
		}
	}
	result.Output, result.OutputCut = outcome.Output, outcome.OutputCut
	return result
}

// read returns the trigger's payload and the run's event, loading what was too large to keep.
func (e *engine) read(r *run, t *db.Definition) (payload json.RawMessage, event trigger.Event, err error) {
	if t == nil {
		return nil, event, db.ErrNotFound
	}
	payload, event = t.Payload, trigger.Event{ID: r.EventID, Data: r.Data}
	if t.LargePayload || r.LargeData {
		ctx, cancel := e.life.Call(e.ctx)
		defer cancel()
		if t.LargePayload {
			payload, err = e.life.Store.Payload(ctx, r.TriggerID)
		}
		if r.LargeData && err == nil {
			event.Data, err = e.life.Store.EventData(ctx, r.ID)
		}
	}
	if event.ID == "" {
		event.ID = r.ID.String()
	}
	if event.Data == nil {
		event.Data = payload
	}
	return payload, event, err
}

// refusal says why a run fails without a further attempt, if it does.
func (r *run) refusal(event *trigger.Event) string {
	if lost := trigger.Interruptions(r.Attempts); lost >= trigger.MaxInterruptions {
		return fmt.Sprintf("given up after %d attempts during which the worker stopped", lost)
	}
	// The workflow may have changed in the long time since the start was checked.
	if r.Kind == trigger.KindStart {
		if err := r.workflow.checkInput(event.Data); err != nil {
			return "the data does not match the workflow's inputSchema: " + err.Error()
		}
	}
	return ""
}

func (e *engine) call(r *run, payload json.RawMessage, event trigger.Event) trigger.Outcome {
	w, t := r.workflow, r.trigger
	if w.broken != nil {
		return trigger.Outcome{Error: w.broken.Error()}
	}
	if len(r.Attempts) == 0 {
		e.metrics.lateness.Observe(max(r.started.Sub(trigger.TimeOf(r.ID)), 0).Seconds())
	}
	e.metrics.running.Inc()
	defer e.metrics.running.Dec()

	call := trigger.Call{Now: r.started, Envelope: &trigger.Envelope{
		RunID: r.ID, Attempt: len(r.Attempts) + 1, ThreadID: r.ID,
		Trigger:  trigger.TriggerRef{ID: t.ID, Name: t.Name, Type: t.Type},
		Workflow: w.ref, Payload: payload, Events: []trigger.Event{event},
	}}
	if t.Type == trigger.TypeSchedule || r.Kind == trigger.KindStart {
		call.Envelope.ScheduledAt = r.Due
	}
	if t.Rules.ReusesThread() {
		call.Envelope.ThreadID = t.ID
	}
	if w.Target.Completion == trigger.CompletionCallback {
		call.Token = e.life.Store.RunToken(db.AttemptRef{RunID: r.ID, Attempt: call.Envelope.Attempt})
	}
	timeout := time.AfterFunc(w.Timeout(), func() { r.cancel(w.timedOut) })
	defer timeout.Stop()
	outcome := w.target.Call(r.ctx, &call)
	e.metrics.duration.Observe(e.life.Clock.Now().Sub(r.started).Seconds())
	return outcome
}

// completion returns the outcome that the workflow posted for this attempt, or else otherwise.
func (e *engine) completion(r *run, otherwise trigger.Outcome) trigger.Outcome {
	for {
		ctx, cancel := e.life.Call(e.ctx)
		outcome, err := e.life.Store.Resolve(ctx, e.life.ID, r.ID, &otherwise)
		cancel()
		if err == nil {
			return outcome
		}
		if !errors.Is(err, db.ErrUnavailable) || !loop.Sleep(e.ctx, pollEvery) {
			return otherwise
		}
	}
}
