package targets_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"go.temporal.io/api/enums/v1"

	"github.com/belfry/belfry/test/bed"
)

// stopTwoWays starts a workflow that never ends, and stops one run by a cancel and one by
// terminate_other. began waits until a run has reached its target, and ended until it has left it.
func (u user) stopTwoWays(workflowID string, began func(runID string), ended func(runID string, terminated bool)) {
	u.Helper()
	once := u.startOnce(workflowID, "wait")
	runID := u.await(once, "running").ID
	began(runID)
	u.expect(200, "POST /v1/runs/"+runID+"/cancel", nil)
	u.equal(len(u.await(once, "cancelled").Attempts), 1)
	ended(runID, false)

	id := u.create("/v1/triggers", object{"workflowId": workflowID, "schedule": "@every 1s", "active": true, "payload": "wait", "overlapPolicy": "skip"})
	first := func(state string) (runID string) {
		u.must(bed.Eventually(u.Context(), func(ctx context.Context) error {
			runs, err := bed.List[run](ctx, u.client, "/v1/runs?state="+state+"&triggerId="+id)
			if u.must(err); len(runs) == 0 {
				return fmt.Errorf("no run is %s", state)
			}
			runID = runs[len(runs)-1].ID
			return nil
		}))
		return runID
	}
	runID = first("running")
	began(runID)
	u.expect(200, "PATCH /v1/triggers/"+id, object{"overlapPolicy": "terminate_other"})
	u.equal(first("cancelled"), runID)
	ended(runID, true)
	u.expect(204, "DELETE /v1/triggers/"+id, nil)
}

func TestStoppingARunEndsItsCommand(t *testing.T) {
	t.Parallel()
	u, dir := user{T: t}, t.TempDir()
	// The program writes its pid to a file named for its run, and notes a SIGTERM in another.
	u.must(os.WriteFile(filepath.Join(dir, "hold.sh"), []byte(`run=$(cut -d'"' -f4)
trap 'touch $run.asked; exit 1' TERM
echo $$ >$run
sleep 100 & wait
`), 0o600))
	file := filepath.Join(dir, "commands.json")
	u.must(os.WriteFile(file, []byte(`{"hold": {"argv": ["sh", "hold.sh"]}}`), 0o600))
	u = onOwnFleet(t, bed.Config{Env: []string{"BELFRY_COMMANDS_FILE=" + file}})
	var pid int
	u.stopTwoWays(u.local("default", "command", "hold"), func(runID string) {
		u.must(bed.Eventually(t.Context(), func(context.Context) error {
			text, err := os.ReadFile(filepath.Join(dir, runID))
			if err == nil {
				_, err = fmt.Sscanln(string(text), &pid)
			}
			return err
		}))
	}, func(runID string, terminated bool) {
		u.must(bed.Eventually(t.Context(), func(context.Context) error {
			if syscall.Kill(pid, 0) == nil {
				return fmt.Errorf("process %d still runs", pid)
			}
			return nil
		}))
		_, err := os.Stat(filepath.Join(dir, runID+".asked"))
		u.equal(object{"asked first": err == nil}, object{"asked first": !terminated})
	})
}

func TestStoppingARunEndsItsTemporalWorkflow(t *testing.T) {
	u := onSharedFleet(t)
	addr, temporal := u.temporal()
	integration := u.create("/v1/integrations", object{"type": "temporal", "config": object{"address": addr}})
	id := u.create("/v1/workflows", object{"target": object{"type": "temporal", "integrationId": integration, "workflowType": "echo", "taskQueue": "q"}})
	reaches := func(runID string, want enums.WorkflowExecutionStatus) {
		u.must(bed.Eventually(t.Context(), func(ctx context.Context) error {
			described, err := temporal.DescribeWorkflow(ctx, runID, "")
			if err == nil && described.Status != want {
				err = fmt.Errorf("the workflow is %v, want %v", described.Status, want)
			}
			return err
		}))
	}
	u.stopTwoWays(id, func(runID string) { reaches(runID, enums.WORKFLOW_EXECUTION_STATUS_RUNNING) }, func(runID string, terminated bool) {
		if terminated {
			reaches(runID, enums.WORKFLOW_EXECUTION_STATUS_TERMINATED)
		} else {
			reaches(runID, enums.WORKFLOW_EXECUTION_STATUS_CANCELED)
		}
	})
}
