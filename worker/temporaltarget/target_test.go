package temporaltarget

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/belfry/belfry/internal/egress"
	"github.com/belfry/belfry/test/bed"
	"github.com/belfry/belfry/trigger"
)

// The workflows, by type.
var workflows = map[string]func(workflow.Context, trigger.Envelope) (int, error){
	"attempt": func(_ workflow.Context, e trigger.Envelope) (int, error) { return e.Attempt, nil },
	"fail": func(workflow.Context, trigger.Envelope) (int, error) {
		return 0, errors.New("no luck with k3y-of-mine")
	},
	"continue": func(ctx workflow.Context, e trigger.Envelope) (int, error) {
		e.Attempt += 10
		return 0, workflow.NewContinueAsNewError(ctx, "attempt", e)
	},
	"wait": func(ctx workflow.Context, e trigger.Envelope) (int, error) {
		return e.Attempt, workflow.Await(ctx, func() bool { return workflow.GetSignalChannel(ctx, "go").Len() > 0 })
	},
}

type rig struct {
	*testing.T
	server *bed.Temporal
	client client.Client
	pool   *Pool
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) call(ctx context.Context, workflowType string, id uuid.UUID, attempt int) trigger.Outcome {
	config := &trigger.IntegrationConfig{Address: r.server.Addr, Namespace: "default", APIKey: "k3y-of-mine"}
	target, err := New(r.pool, &trigger.Target{WorkflowType: workflowType, TaskQueue: "q"}, config)
	if err != nil {
		r.Error(err)
	}
	return target.Call(ctx, &trigger.Call{Envelope: &trigger.Envelope{RunID: id, Attempt: attempt}})
}

// begin makes an attempt at the workflow "wait", and returns once Temporal is running it.
func (r rig) begin(ctx context.Context, id uuid.UUID, attempt int) <-chan trigger.Outcome {
	done := make(chan trigger.Outcome, 1)
	go func() { done <- r.call(ctx, "wait", id, attempt) }()
	r.must(bed.Eventually(r.Context(), func(context.Context) error { return r.is(id, enums.WORKFLOW_EXECUTION_STATUS_RUNNING) }))
	return done
}

func (r rig) is(id uuid.UUID, want enums.WorkflowExecutionStatus) error {
	described, err := r.client.DescribeWorkflow(r.Context(), id.String(), "")
	if err == nil && described.Status != want {
		err = fmt.Errorf("the execution is %s, want %s", described.Status, want)
	}
	return err
}

func (r rig) expect(got trigger.Outcome, output, failure string, final bool) {
	r.Helper()
	if string(got.Output) != output || got.Error != failure || got.Final != final {
		r.Errorf("output %q, error %q, final %v", got.Output, got.Error, got.Final)
	}
}

func TestAgainstTemporal(t *testing.T) {
	base := rig{T: t}
	var err error
	base.server, err = bed.StartTemporal(t.Context(), t.TempDir())
	base.must(err)
	defer func() { base.must(base.server.Close()) }()
	base.client, err = client.Dial(client.Options{HostPort: base.server.Addr, Logger: slog.New(slog.DiscardHandler)})
	base.must(err)
	defer base.client.Close()
	w := worker.New(base.client, "q", worker.Options{})
	for name, fn := range workflows {
		w.RegisterWorkflowWithOptions(fn, workflow.RegisterOptions{Name: name})
	}
	base.must(w.Start())
	defer w.Stop()
	var loopback egress.Allow
	base.must(loopback.UnmarshalText([]byte("127.0.0.1")))

	test := func(name string, body func(rig, uuid.UUID)) {
		t.Run(name, func(t *testing.T) {
			r := rig{t, base.server, base.client, NewPool(egress.NewGuard(loopback, nil))}
			defer r.pool.CloseIdle()
			body(r, uuid.New())
		})
	}
	test("a retry after the end gets the first result", func(r rig, id uuid.UUID) {
		r.expect(r.call(r.Context(), "attempt", id, 1), "1", "", false)
		r.expect(r.call(r.Context(), "attempt", id, 2), "1", "", false)
	})
	test("a failure is final, and is not started again", func(r rig, id uuid.UUID) {
		r.expect(r.call(r.Context(), "fail", id, 1), "", "the Temporal workflow failed: no luck with [redacted]", true)
		r.expect(r.call(r.Context(), "attempt", id, 2), "", "the Temporal workflow failed: no luck with [redacted]", true)
	})
	test("continue-as-new is followed", func(r rig, id uuid.UUID) {
		r.expect(r.call(r.Context(), "continue", id, 1), "11", "", false)
	})
	for cause, want := range map[error]enums.WorkflowExecutionStatus{
		trigger.ErrCancelled:  enums.WORKFLOW_EXECUTION_STATUS_CANCELED,
		trigger.ErrTerminated: enums.WORKFLOW_EXECUTION_STATUS_TERMINATED,
		trigger.ErrTimedOut:   enums.WORKFLOW_EXECUTION_STATUS_TERMINATED,
		context.Canceled:      enums.WORKFLOW_EXECUTION_STATUS_RUNNING,
	} {
		test("the cause "+cause.Error(), func(r rig, id uuid.UUID) {
			ctx, cancel := context.WithCancelCause(r.Context())
			done := r.begin(ctx, id, 1)
			cancel(cause)
			r.expect(<-done, "", cause.Error(), want != enums.WORKFLOW_EXECUTION_STATUS_RUNNING)
			r.must(r.is(id, want))

			unstarted := uuid.New()
			r.expect(r.call(ctx, "wait", unstarted, 1), "", cause.Error(), false)
			if err := r.is(unstarted, want); !strings.Contains(fmt.Sprint(err), "not found") {
				r.Errorf("a call that had ended started an execution: %v", err)
			}
		})
	}
	test("the guard is asked", func(r rig, id uuid.UUID) {
		r.pool.guard = egress.NewGuard(egress.Allow{}, nil)
		if got := r.call(r.Context(), "attempt", id, 1); !strings.Contains(got.Error, "BELFRY_EGRESS_ALLOW") || got.Final {
			r.Errorf("got %+v", got)
		}
	})
	test("a connection is closed when it is unused, and not before", func(r rig, id uuid.UUID) {
		r.pool.idleLimit = time.Millisecond
		done := r.begin(r.Context(), id, 1)
		r.expect(r.call(r.Context(), "attempt", uuid.New(), 1), "1", "", false)
		r.pool.CloseIdle()
		r.must(r.client.SignalWorkflow(r.Context(), id.String(), "", "go", nil))
		r.expect(<-done, "1", "", false)
		r.must(bed.Eventually(r.Context(), func(context.Context) error {
			r.pool.mu.Lock()
			defer r.pool.mu.Unlock()
			if len(r.pool.open) > 0 {
				return errors.New("a connection is open")
			}
			return nil
		}))
	})
	test("an attempt outlasts an outage", func(r rig, id uuid.UUID) {
		done := r.begin(r.Context(), id, 1)
		r.must(r.server.Kill())
		r.must(r.server.Start(r.Context()))
		r.must(bed.Eventually(r.Context(), func(ctx context.Context) error { return r.client.TerminateWorkflow(ctx, id.String(), "", "by hand") }))
		r.expect(<-done, "", "the Temporal workflow was terminated: by hand", true)
	})
}
