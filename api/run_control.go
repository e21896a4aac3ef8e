package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/google/uuid"

	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// CancelRun ends a run that waits, and asks one that is with a worker to stop. It returns the
// run as it then is.
func (s *Service) CancelRun(ctx context.Context, c Caller, id string) (RunView, error) {
	if err := c.need(trigger.Creator); err != nil {
		return RunView{}, err
	}
	run, err := s.GetRun(ctx, c, id)
	switch {
	case err != nil || run.State == trigger.Cancelled:
		return run, err
	case run.State.Finished():
		return run, refuse(http.StatusConflict, "the run has already finished, as %s", run.State)
	case run.State == trigger.Scheduled && run.ScheduledAt.After(s.node.Clock.Now().Add(trigger.EditGrace/10)):
		return run, refuse(http.StatusConflict, "the run is not due yet; pause or edit its schedule, or cancel its scheduled start")
	}
	err = s.audited(ctx, c, change(run.ProjectID, "run.cancel", run.ID.String(), ""), func(tx *Service) error {
		tx.wakeWorkers()
		return tx.store.StopRun(ctx, run.ID, trigger.Stop{Reason: "cancelled by " + c.User})
	})
	if err != nil {
		return run, err
	}
	return s.GetRun(ctx, c, id)
}

// Completion is the body of CompleteRun.
type Completion struct {
	State  trigger.State    `json:"state" alias:"status" enum:"succeeded,failed" doc:"Default: failed if there is an error, else succeeded"`
	Output json.RawMessage  `json:"output" doc:"Any JSON"`
	Error  string           `json:"error" maxLength:"2000"`
	Retry  bool             `json:"retry" default:"true" doc:"false: do not retry this failure"`
	Usage  map[string]int64 `json:"usage"`
}

// Completed is the answer of CompleteRun.
type Completed struct {
	RunID   uuid.UUID `json:"runId"`
	Attempt int       `json:"attempt"`
}

// CompleteRun ends an attempt of a workflow with completion: callback. It takes that attempt's run token.
func (s *Service) CompleteRun(ctx context.Context, c Caller, a Action) (Completed, error) {
	if c.Run == nil || c.Run.RunID != input.ID(a.ID) {
		return Completed{}, refuse(http.StatusForbidden, "only the run completes itself; send its Belfry-Run-Token as the bearer key")
	}
	in, problems := input.New[Completion](orEmpty(a.Body))
	if err := trigger.CheckUsage(in.Usage); err != nil {
		problems.Add("usage", err.Error(), `send counts such as {"inputTokens": 12}`)
	}
	if in.State == trigger.Succeeded && in.Error != "" {
		problems.Add("error", "the state is succeeded", "send one of them")
	}
	outcome := trigger.Outcome{Error: in.Error, Output: trigger.Compact("output", in.Output, &problems), Usage: in.Usage, Final: !in.Retry}
	if err := problems.Err(); err != nil {
		return Completed{}, err
	}
	if in.State == trigger.Failed {
		outcome.Error = cmp.Or(in.Error, "the workflow completed the run as failed")
	}
	if outcome.OutputCut = len(outcome.Output) > trigger.MaxOutput; outcome.OutputCut {
		outcome.Output = bytes.ToValidUTF8(outcome.Output[:trigger.MaxOutput], nil)
	}
	if stored, err := s.store.Complete(ctx, *c.Run, &outcome); err != nil || !stored {
		return Completed{}, cmp.Or(err, refuse(http.StatusConflict, "attempt %d of the run is over: it was completed, timed out, failed or cancelled", c.Run.Attempt))
	}
	s.wakeWorkers()
	return Completed(*c.Run), nil
}
