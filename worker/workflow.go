package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/egress"
	"github.com/belfry/belfry/internal/node"
	"github.com/belfry/belfry/internal/redact"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/dataschema"
	"github.com/belfry/belfry/worker/commandtarget"
	"github.com/belfry/belfry/worker/handlertarget"
	"github.com/belfry/belfry/worker/httptarget"
	"github.com/belfry/belfry/worker/temporaltarget"
)

// target makes attempts, any number at once. See trigger.ErrCancelled for what the end of ctx means.
type target interface {
	Call(ctx context.Context, call *trigger.Call) trigger.Outcome
}

// workflow is one version of a workflow, ready to be called.
type workflow struct {
	trigger.Workflow
	ref      trigger.WorkflowRef
	target   target
	timedOut error
	// broken is why there is no target. Every attempt then fails with it.
	broken error
	// schema is compiled when it is first needed.
	schema func() (*dataschema.Schema, error)
}

func (w *Worker) newWorkflow(r *db.Runnable) *workflow {
	made := &workflow{
		Workflow: r.Workflow,
		ref:      trigger.WorkflowRef{ID: r.ID, Name: r.Name, Digest: r.Digest()},
		timedOut: fmt.Errorf("%w: the workflow did not answer within its timeoutMs of %d", trigger.ErrTimedOut, r.TimeoutMs),
	}
	made.schema = sync.OnceValues(func() (*dataschema.Schema, error) { return dataschema.Compile(made.InputSchema) })
	made.MaxConcurrency = max(made.MaxConcurrency, 1)
	var err error
	if made.target, err = w.targets.open(r); err != nil {
		made.target, made.broken = nil, errors.New(redact.Secrets{}.Error(err.Error()))
	}
	return made
}

// checkInput checks an event's data against the inputSchema, if there is one.
func (w *workflow) checkInput(data json.RawMessage) error {
	if w.InputSchema == nil {
		return nil
	}
	schema, err := w.schema()
	if err != nil {
		return err
	}
	return schema.Check("data", data).Err()
}

// Local is the work that the operator gave a worker to do in its own process or on its own host.
type Local struct {
	Handlers []handlertarget.Handler
	Commands []*commandtarget.Command
}

// targets is what the targets of a worker's workflows share.
type targets struct {
	log       *slog.Logger
	transport *http.Transport
	temporal  *temporaltarget.Pool
	offered   []offered
}

type offered struct {
	trigger.Offer
	target target
}

// newTargets also makes the node say what it offers, so it must be called before the node runs.
func newTargets(n *node.Node, guard *egress.Guard, local Local) *targets {
	t := &targets{log: n.Log, transport: httptarget.NewTransport(guard), temporal: temporaltarget.NewPool(guard)}
	offer := func(o trigger.Offer, to target) {
		t.offered, n.Offered = append(t.offered, offered{o, to}), append(n.Offered, o)
	}
	for _, h := range local.Handlers {
		offer(trigger.NewOffer(trigger.TargetHandler, h.Name, h.Projects), handlertarget.New(h, n.Log))
	}
	for _, c := range local.Commands {
		offer(trigger.NewOffer(trigger.TargetCommand, c.Name, c.Projects), c)
	}
	return t
}

// open is the registry of target types.
func (t *targets) open(r *db.Runnable) (target, error) {
	if r.Unreadable != nil {
		return nil, r.Unreadable
	}
	switch r.Target.Type {
	case trigger.TargetHTTP:
		return httptarget.New(t.transport, &r.Workflow, r.Config, t.log.With("workflow", r.ID))
	case trigger.TargetTemporal:
		return temporaltarget.New(t.temporal, &r.Target, r.Integration)
	}
	for _, o := range t.offered {
		if o.Serves(r.ProjectID, &r.Target) {
			return o.target, nil
		}
	}
	// One message for both causes, so that a project does not learn the names of another's.
	return nil, fmt.Errorf("this worker has no %s %q that the project %s may use", r.Target.Type, r.Target.Name, r.ProjectID)
}

func (t *targets) closeIdle() {
	t.transport.CloseIdleConnections()
	t.temporal.CloseIdle()
}
