// Package temporaltarget runs a workflow as a Temporal workflow whose id is the run id. Temporal
// refuses a second start with that id, so every later attempt attaches to the first execution.
package temporaltarget

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/redact"
	"github.com/belfry/belfry/internal/temporal"
	"github.com/belfry/belfry/trigger"
)

const (
	identity = "belfry"

	startTimeout = 10 * time.Second
	// stopTimeout bounds the passing on of a cancel or a terminate.
	stopTimeout = 5 * time.Second
	// pollTimeout is longer than Temporal holds a poll for history, 20 s by default.
	pollTimeout = 65 * time.Second
	retryPause  = 500 * time.Millisecond
)

// Target is one version of a temporal workflow, ready to be called.
type Target struct {
	pool                    *Pool
	key                     string
	config                  *trigger.IntegrationConfig
	workflowType, taskQueue string
	secrets                 redact.Secrets
}

// New prepares a workflow. config is that of its integration, resolved.
func New(pool *Pool, target *trigger.Target, config *trigger.IntegrationConfig) (*Target, error) {
	key, err := json.Marshal(config)
	return &Target{pool, string(key), config, target.WorkflowType, target.TaskQueue, temporal.Secrets(config)}, err
}

// execution is the Temporal workflow of one run.
type execution struct {
	*Target
	client *temporal.Client
	id     string
}

// Call starts the run's Temporal workflow unless it was started before, and waits for its end.
// If ctx has already ended, it starts nothing and only passes the cause on.
func (t *Target) Call(ctx context.Context, call *trigger.Call) trigger.Outcome {
	client, release, err := t.pool.take(t.key, t.config)
	if err != nil {
		return trigger.Outcome{Error: t.secrets.Error("the integration cannot be used: " + err.Error())}
	}
	defer release()
	e := execution{t, client, call.Envelope.RunID.String()}

	var end ending
	if err = ctx.Err(); err == nil {
		err = e.start(ctx, call.Envelope)
	}
	if err == nil {
		end, err = e.await(ctx)
	}
	if err != nil && ctx.Err() != nil {
		end, err = e.stop(context.WithoutCancel(ctx), context.Cause(ctx))
	}
	if err == nil {
		err = end.failure
	}
	// A retry would only find the same end.
	outcome := trigger.Outcome{Final: end.failure != nil}
	output, shortened := t.secrets.Output(end.result)
	outcome.Output, outcome.OutputCut = bytes.Clone(output), shortened
	if err != nil {
		outcome.Error = t.secrets.Error(err.Error())
	}
	return outcome
}

func (e *execution) start(ctx context.Context, envelope *trigger.Envelope) error {
	// A start that is on its way gets a moment to land, so that a stop does not overtake it.
	starting, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, cancel) })()

	input := &common.Payload{Metadata: map[string][]byte{"encoding": []byte("json/plain")}, Data: envelope.JSON()}
	_, err := e.client.StartWorkflowExecution(starting, &workflowservice.StartWorkflowExecutionRequest{
		Namespace: e.config.Namespace, WorkflowId: e.id, RequestId: uuid.NewString(), Identity: identity,
		WorkflowType:          &common.WorkflowType{Name: e.workflowType},
		TaskQueue:             &taskqueue.TaskQueue{Name: e.taskQueue, Kind: enums.TASK_QUEUE_KIND_NORMAL},
		Input:                 &common.Payloads{Payloads: []*common.Payload{input}},
		WorkflowIdReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
	})
	if err == nil || status.Code(err) == codes.AlreadyExists {
		return nil
	}
	return failed("start the Temporal workflow", err)
}

// await follows the execution through continue-as-new, and waits out an outage of Temporal.
func (e *execution) await(ctx context.Context) (ending, error) {
	request := &workflowservice.GetWorkflowExecutionHistoryRequest{
		Namespace: e.config.Namespace, Execution: &common.WorkflowExecution{WorkflowId: e.id},
		WaitNewEvent: true, SkipArchival: true, HistoryEventFilterType: enums.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT,
	}
	for {
		var reply *workflowservice.GetWorkflowExecutionHistoryResponse
		err := persist(ctx, func() (err error) {
			poll, cancel := context.WithTimeout(ctx, pollTimeout)
			defer cancel()
			reply, err = e.client.GetWorkflowExecutionHistory(poll, request)
			return err
		})
		if err != nil {
			return ending{}, failed("follow the Temporal workflow", err)
		}
		request.NextPageToken = reply.GetNextPageToken()
		if events := reply.GetHistory().GetEvents(); len(events) > 0 {
			end := endingOf(events[len(events)-1])
			if end.nextRun == "" {
				return end, nil
			}
			request.Execution.RunId, request.NextPageToken = end.nextRun, nil
		} else if len(request.NextPageToken) == 0 {
			loop.Sleep(ctx, retryPause)
		}
	}
}

// stop passes on why the attempt ended, and returns that as its error. A worker that is itself
// stopping leaves the execution to the next attempt.
func (e *execution) stop(ctx context.Context, cause error) (end ending, _ error) {
	asking, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	current := &common.WorkflowExecution{WorkflowId: e.id}
	var err error
	switch {
	case errors.Is(cause, trigger.ErrCancelled):
		request := &workflowservice.RequestCancelWorkflowExecutionRequest{
			Namespace: e.config.Namespace, WorkflowExecution: current, Identity: identity, Reason: cause.Error(), RequestId: uuid.NewString(),
		}
		if err = persist(asking, func() error { _, err := e.client.RequestCancelWorkflowExecution(asking, request); return err }); err == nil {
			waiting, cancel := context.WithTimeout(ctx, trigger.CancelGrace)
			defer cancel()
			if end, err = e.await(waiting); err != nil {
				return end, fmt.Errorf("%w; the Temporal workflow was asked to stop, and has not yet", cause)
			}
		}
	case errors.Is(cause, trigger.ErrTerminated), errors.Is(cause, trigger.ErrTimedOut):
		request := &workflowservice.TerminateWorkflowExecutionRequest{
			Namespace: e.config.Namespace, WorkflowExecution: current, Identity: identity, Reason: cause.Error(),
		}
		if err = persist(asking, func() error { _, err := e.client.TerminateWorkflowExecution(asking, request); return err }); err == nil {
			end.failure = cause
		}
	}
	// An execution that never started, or has ended, is not found.
	if err != nil && status.Code(err) != codes.NotFound {
		return end, fmt.Errorf("%w; %w", cause, failed("stop the Temporal workflow", err))
	}
	return end, cause
}

// persist repeats a request until it meets no failure that may pass, or ctx ends.
func persist(ctx context.Context, request func() error) error {
	for {
		err := request()
		switch status.Code(err) {
		case codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted, codes.Aborted, codes.Canceled, codes.Internal, codes.Unknown:
			if loop.Sleep(ctx, retryPause) {
				continue
			}
		}
		return err
	}
}

func failed(what string, err error) error {
	return fmt.Errorf("cannot %s: %s", what, status.Convert(err).Message())
}
