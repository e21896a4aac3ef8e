package api

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/dataschema"
	"github.com/belfry/belfry/trigger/input"
)

// maxInlets bounds the cache of triggers.
const maxInlets = 10_000

// intake is the way by which events become runs. It checks each against a cached trigger, and
// the statement that stores it makes sure that the cache was right.
type intake struct {
	service    *Service
	maxBacklog int
	writes     group[*arrival]
	// ids is for writes' flush alone.
	ids trigger.Sequence

	mu     sync.Mutex
	inlets map[uuid.UUID]*inlet
}

func newIntake(s *Service, maxBacklog int) *intake {
	in := &intake{service: s, maxBacklog: maxBacklog, inlets: map[uuid.UUID]*inlet{}}
	in.writes.flush = in.write
	return in
}

// inlet is a trigger as far as its events are checked against it.
type inlet struct {
	trigger.Trigger
	// workflow and schema are nil if there is none.
	workflow *trigger.Workflow
	schema   *dataschema.Schema
	// badPayload is why the payload cannot stand in for data. The payload itself is not kept.
	badPayload error
	room       *room
}

// loadInlet reads a trigger that the caller may see.
func (s *Service) loadInlet(ctx context.Context, c Caller, id string) (*inlet, error) {
	listed, err := s.listedTrigger(ctx, c, id)
	if err != nil {
		return nil, err
	}
	in := &inlet{Trigger: listed.Trigger, room: &room{}}
	if in.Payload = nil; in.WorkflowID == nil {
		return in, nil
	}
	workflow, err := s.store.Workflow(ctx, *in.WorkflowID)
	if err != nil {
		return nil, c.found("workflow", in.WorkflowID.String(), "", err)
	}
	if in.workflow = &workflow; workflow.InputSchema != nil {
		if in.schema, err = dataschema.Compile(workflow.InputSchema); err == nil && in.Type != trigger.TypeSchedule {
			in.badPayload = in.schema.Check("data", listed.Payload).Err()
		}
	}
	return in, err
}

// inlet returns a trigger from the cache, unless it is not there or is to be read afresh.
func (in *intake) inlet(ctx context.Context, c Caller, id string, afresh bool) (found *inlet, cached bool, err error) {
	in.mu.Lock()
	known := in.inlets[input.ID(id)]
	in.mu.Unlock()
	if known != nil && !afresh && c.sees(known.ProjectID) {
		return known, true, nil
	}
	if found, err = in.service.loadInlet(ctx, c, id); err != nil {
		return nil, false, err
	}
	if known != nil {
		found.room = known.room
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.inlets) >= maxInlets {
		clear(in.inlets)
	}
	in.inlets[found.ID] = found
	return found, false, nil
}

// mayFire refuses a caller that may not start this trigger's runs.
func (in *inlet) mayFire(c Caller) error {
	if c.TriggerIDs != nil && !slices.Contains(c.TriggerIDs, in.ID) {
		return refuse(http.StatusForbidden, "the key may fire only the triggers in its triggerIds")
	}
	if in.Type == trigger.TypeSchedule {
		return c.need(trigger.Creator)
	}
	return nil
}

// canRun refuses a trigger whose settings keep it from running.
func (in *inlet) canRun() error {
	var reasons []string
	for _, reason := range in.Blocks(in.workflow) {
		reasons = append(reasons, reason.Message)
	}
	if len(reasons) == 0 {
		return nil
	}
	return refuse(http.StatusConflict, "it cannot run: %s", strings.Join(reasons, ". Also, "))
}

// checkData checks an event's data, or the payload that stands in for it, against the inputSchema.
func (in *inlet) checkData(data json.RawMessage) error {
	if in.schema == nil || data == nil {
		return in.badPayload
	}
	return in.schema.Check("data", data).Err()
}

// checked is for a trigger that can run.
func (in *inlet) checked() db.Checked {
	return db.Checked{TriggerID: in.ID, ProjectID: in.ProjectID, TriggerVersion: in.Version, WorkflowVersion: in.workflow.Version}
}

// room is how many more runs a trigger can take before its backlog has to be counted again.
type room struct {
	mu     sync.Mutex
	credit int
	fullAt time.Time
}

// reserve refuses a run for a trigger whose backlog is at its limit. Each count is good for
// half the room that it finds, so counts are rare, and replicas overshoot little.
func (in *intake) reserve(ctx context.Context, t *inlet) error {
	r := t.room
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.credit == 0 && time.Since(r.fullAt) > time.Second {
		backlog, err := in.service.store.Backlog(ctx, t.ID, in.maxBacklog)
		if err != nil {
			return err
		}
		if r.credit = (in.maxBacklog - int(backlog.Waiting+backlog.Running) + 1) / 2; r.credit == 0 {
			r.fullAt = time.Now()
		}
	}
	if r.credit == 0 {
		return refuse(http.StatusTooManyRequests, "the trigger has %d unfinished runs, which is BELFRY_MAX_BACKLOG; try again later", in.maxBacklog)
	}
	r.credit--
	return nil
}

// arrival is a run on its way to being stored.
type arrival struct {
	db.NewRun
	rejection db.Rejection
	err       error
}

func (in *intake) write(ctx context.Context, arrivals []*arrival) {
	s, now := in.service, in.service.now()
	runs := make([]db.NewRun, len(arrivals))
	var hint db.Hint
	for i, a := range arrivals {
		a.ID, a.Due = in.ids.Next(now, a.ID), now
		runs[i], hint = a.NewRun, hint.With(db.RunsHint(trigger.SlotOf(a.TriggerID)))
	}
	rejected, err := s.store.QueueRuns(ctx, runs)
	s.hint(hint)
	for _, a := range arrivals {
		a.rejection, a.err = rejected[a.ID], err
	}
}
