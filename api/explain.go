package api

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
)

// maxExplainedBacklog is where counting stops.
const maxExplainedBacklog = 100_000

// Explanation says whether a trigger will run, and if not, why.
type Explanation struct {
	WillRun   bool             `json:"willRun" doc:"There is no obstacle as things stand"`
	Reasons   []trigger.Reason `json:"reasons" nullable:"false"`
	Worker    *string          `json:"worker" doc:"The worker that holds the trigger"`
	Backlog   int64            `json:"backlog" doc:"Runs that are due and wait, or wait for a retry; counted up to 100,000"`
	Running   int64            `json:"running"`
	NextRunAt *time.Time       `json:"nextRunAt"`
	LastRun   *db.LastRun      `json:"lastRun"`
}

// Explain lists every obstacle between a trigger and its next run.
func (s *Service) Explain(ctx context.Context, c Caller, id string) (Explanation, error) {
	view, err := s.GetTrigger(ctx, c, id)
	if err != nil {
		return Explanation{}, err
	}
	t, err := s.loadInlet(ctx, c, id)
	if err != nil {
		return Explanation{}, err
	}
	situation := trigger.Situation{Workflow: t.workflow}
	backlog, backlogErr := s.store.Backlog(ctx, t.ID, maxExplainedBacklog)
	nodes, nodesErr := s.store.Nodes(ctx)
	situation.TargetDown, situation.RateLimited, err = s.store.HoldsOf(ctx, t.ID)
	if err := errors.Join(backlogErr, nodesErr, err); err != nil {
		return Explanation{}, err
	}

	answer := Explanation{Backlog: backlog.Waiting, Running: backlog.Running, NextRunAt: view.NextRunAt, LastRun: view.LastRun}
	for _, n := range slices.DeleteFunc(nodes, func(n db.Node) bool { return n.Silence >= db.Silence }) {
		situation.HasLeader = situation.HasLeader || n.Leads
		if slices.Contains(n.Slots, trigger.SlotOf(t.ID)) {
			situation.Worker, answer.Worker = n.Name, &n.Name
			situation.WorkerLacksTarget = t.workflow != nil && !n.Offers(t.ProjectID, &t.workflow.Target)
		}
	}
	if timeline, err := t.Timeline(); err == nil {
		situation.Ended = backlog.Waiting == 0 && timeline.Ended(s.now())
	}
	situation.InTheWay = backlog.Begun
	answer.Reasons = t.Explain(&situation)
	answer.WillRun = len(answer.Reasons) == 0
	return answer, nil
}
