package targets_test

import (
	"context"
	"log/slog"
	"testing"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/belfry/belfry/test/bed"
)

// echo returns its payload and the attempt that started it. The payload "wait" waits for a signal or a cancel first.
func echo(ctx workflow.Context, e bed.Envelope) ([]any, error) {
	if string(e.Payload) == `"wait"` {
		ignore := func(workflow.ReceiveChannel, bool) {}
		workflow.NewSelector(ctx).AddReceive(workflow.GetSignalChannel(ctx, "go"), ignore).AddReceive(ctx.Done(), ignore).Select(ctx)
	}
	return []any{e.Payload, e.Attempt}, ctx.Err()
}

// temporal starts a server, and a worker that runs echo on the task queue "q".
func (u user) temporal() (addr string, temporal client.Client) {
	server, err := bed.StartTemporal(u.Context(), u.TempDir())
	u.must(err)
	u.Cleanup(func() { u.must(server.Close()) })
	temporal, err = client.Dial(client.Options{HostPort: server.Addr, Logger: slog.New(slog.DiscardHandler)})
	u.must(err)
	u.Cleanup(temporal.Close)
	w := worker.New(temporal, "q", worker.Options{})
	w.RegisterWorkflow(echo)
	u.must(w.Start())
	u.Cleanup(w.Stop)
	return server.Addr, temporal
}

func TestTemporal(t *testing.T) {
	t.Parallel()
	u := onOwnFleet(t, bed.Config{Env: []string{"BELFRY_DRAIN_TIMEOUT=1s"}})
	addr, temporal := u.temporal()

	u.expect(200, "PUT /v1/config/KEY", object{"value": "first-key\n"})
	integration := u.create("/v1/integrations", object{"type": "temporal", "config": object{"address": u.Node("worker-1").OpsAddr, "apiKey": "cfg:KEY"}})
	path := "/v1/integrations/" + integration
	id := u.create("/v1/workflows", object{"target": object{"type": "temporal", "integrationId": integration, "workflowType": "echo", "taskQueue": "q"}})
	fails := func(why string) {
		t.Helper()
		trial := u.expect(200, "POST "+path+"/test", nil)
		u.equal(trial["ok"], false)
		u.mentions(trial["error"], why)
		u.mentions(u.runOnce(id, nil, "failed").Error, why)
	}
	// The worker keeps the workflow in memory for this trigger, so edits must reach it there.
	u.create("/v1/triggers", object{"workflowId": id, "schedule": "@every 1s", "active": true, "maxAttempts": 1})

	u.expect(200, "PATCH "+path, object{"config": object{"address": addr, "namespace": "nowhere"}})
	fails("nowhere is not found")
	u.expect(200, "PATCH "+path, object{"config": object{"namespace": nil}})
	u.equal(u.expect(200, "POST "+path+"/test", nil), object{"ok": true})
	u.equal(u.runOnce(id, "hello", "succeeded").Output, []any{"hello", 1})
	u.expect(200, "PUT /v1/config/KEY", object{"value": "two\nlines"})
	fails("apiKey: it holds a line break")
	u.expect(200, "PUT /v1/config/KEY", object{"value": "second-key"})
	u.expect(200, "PATCH "+path, object{"config": object{"address": u.Node("api").OpsAddr}})
	fails("one of Belfry's own listeners")
	u.expect(200, "PATCH "+path, object{"config": object{"address": addr}})

	waiting := u.startOnce(id, "wait")
	runID := u.await(waiting, "running").ID
	u.must(bed.Eventually(t.Context(), func(ctx context.Context) error {
		_, err := temporal.DescribeWorkflow(ctx, runID, "")
		return err
	}))
	u.start(bed.Worker, "worker-2")
	u.must(u.Node("worker-1").Term(t.Context()))
	u.must(temporal.SignalWorkflow(t.Context(), runID, "", "go", nil))
	done := u.await(waiting, "succeeded")
	u.equal(done.Output, []any{"wait", 1})
	u.equal(done.Attempts, []object{{"Worker": "worker-1"}, {"Worker": "worker-2"}})
}
