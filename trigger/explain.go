package trigger

import "fmt"

// Reason is one obstacle between a trigger and its next run.
type Reason struct {
	Code    string `json:"code" enum:"inactive,paused,no_workflow,workflow_inactive,definition_changed,ended,no_leader,no_worker,target_missing,target_down,overlap,rate_limit"`
	Message string `json:"message"`
}

// Situation is what bears on whether a trigger runs, besides its own settings.
type Situation struct {
	// Workflow is nil if the trigger has none.
	Workflow *Workflow
	// Ended is true of a schedule that has no further occurrence.
	Ended     bool
	HasLeader bool
	// Worker owns the trigger. It is empty if no live one does.
	Worker string
	// WorkerLacksTarget is true if that worker does not offer the workflow's handler or command.
	WorkerLacksTarget       bool
	TargetDown, RateLimited bool
	// InTheWay is the oldest run that is running or retrying, if any.
	InTheWay string
}

type reasons []Reason

func (r *reasons) add(applies bool, code, message string) {
	if applies {
		*r = append(*r, Reason{code, message})
	}
}

// Blocks lists the settings that keep a trigger from accepting a run.
func (t *Trigger) Blocks(w *Workflow) []Reason {
	found := reasons{}
	found.add(!t.Active, "inactive", `the trigger is inactive; set "active": true`)
	found.add(t.Paused, "paused", "the trigger is paused; resume it")
	found.add(w == nil, "no_workflow", "the trigger has no workflow; set workflowId")
	found.add(w != nil && !w.Active, "workflow_inactive", `the trigger's workflow is inactive; set "active": true on it`)
	return found
}

// Explain lists every obstacle.
func (t *Trigger) Explain(s *Situation) []Reason {
	found := reasons(t.Blocks(s.Workflow))
	if s.Workflow != nil {
		changed := t.DigestMismatch(s.Workflow.Digest())
		found.add(changed != "", "definition_changed", changed+", so runs are dead-lettered; update definitionDigest")
	}
	found.add(s.Ended, "ended", "the schedule is past its end, and has no further occurrence")
	found.add(t.Type == TypeSchedule && !s.HasLeader, "no_leader", "no scheduler leads, so nothing is planned; check belfry-scheduler and etcd")
	found.add(s.Worker == "", "no_worker", "no live worker holds the trigger; check belfry-worker, and that a scheduler leads")
	found.add(s.WorkerLacksTarget, "target_missing", "the worker "+s.Worker+" does not offer the workflow's handler or command to this project")
	found.add(s.TargetDown, "target_down",
		fmt.Sprintf("%d or more attempts failed in a row, so runs wait and one at a time probes the workflow", HoldAfter))
	found.add(t.Type == TypeSchedule && s.InTheWay != "" && t.Width() == 1 && !t.OverlapPolicy.Stops(), "overlap",
		fmt.Sprintf("run %s has not finished, and the overlap policy is %s", s.InTheWay, t.OverlapPolicy))
	found.add(s.RateLimited, "rate_limit", "runs are waiting for the trigger's rateLimit")
	return found
}

// DigestMismatch says why the trigger must not run a workflow with this digest, if it must not.
func (r *Rules) DigestMismatch(digest string) string {
	if r.DefinitionDigest == "" || r.DefinitionDigest == digest {
		return ""
	}
	return fmt.Sprintf("the workflow's digest is %s, and the trigger's definitionDigest is %s", digest, r.DefinitionDigest)
}
