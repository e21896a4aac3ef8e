package trigger

import (
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/google/uuid"
)

// State is where a run stands.
type State string

// The first three states are those of a run that is not finished.
const (
	Scheduled State = "scheduled"
	Running   State = "running"
	Retrying  State = "retrying"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
	Skipped   State = "skipped"
	Missed    State = "missed"
)

// Finished reports whether a run in this state is over.
func (s State) Finished() bool { return s != Scheduled && s != Running && s != Retrying }

// MaxOutput is how much of a workflow's reply the log keeps.
const MaxOutput = 64 << 10

// Why runs did not run.
const (
	ReasonDeleted  = "the trigger was deleted"
	ReasonDowntime = "Belfry could not run the trigger, and was back too late to catch up"
)

// Run hands events to a workflow, in one or more attempts.
type Run struct {
	ID          uuid.UUID       `json:"id"`
	ProjectID   string          `json:"projectId"`
	TriggerID   uuid.UUID       `json:"triggerId"`
	WorkflowID  *uuid.UUID      `json:"workflowId" nullable:"true"`
	State       State           `json:"state" enum:"scheduled,running,retrying,succeeded,failed,cancelled,skipped,missed"`
	ScheduledAt time.Time       `json:"scheduledAt" doc:"When it was due; for a missed record, the first that was missed"`
	FinishedAt  time.Time       `json:"finishedAt,omitzero"`
	RetryAt     time.Time       `json:"retryAt,omitzero"`
	Attempts    []Attempt       `json:"attempts"`
	Input       json.RawMessage `json:"input,omitempty" doc:"The events that the workflow was given"`
	Output      []byte          `json:"-"`
	OutputCut   bool            `json:"outputTruncated,omitempty" doc:"The output was longer than 64 KiB"`
	Error       string          `json:"error,omitempty" doc:"Why it failed or did not run"`
	Count       int64           `json:"count,omitempty" doc:"How many occurrences a missed record stands for"`
}

// Attempt is one call of a workflow.
type Attempt struct {
	Worker      string    `json:"worker"`
	StartedAt   time.Time `json:"startedAt"`
	FinishedAt  time.Time `json:"finishedAt,omitzero"`
	Status      int       `json:"status,omitempty" doc:"The workflow's HTTP status"`
	Error       string    `json:"error,omitempty"`
	Interrupted bool      `json:"interrupted,omitempty" doc:"Cut short by Belfry, and not counted as a failure"`
}

// DeadLetter is an event whose run was out of attempts.
type DeadLetter struct {
	ID         uuid.UUID  `json:"id"`
	ProjectID  string     `json:"projectId"`
	TriggerID  uuid.UUID  `json:"triggerId"`
	WorkflowID *uuid.UUID `json:"workflowId" nullable:"true"`
	RunID      uuid.UUID  `json:"runId"`
	Event      Event      `json:"event"`
	Error      string     `json:"error"`
	CreatedAt  time.Time  `json:"createdAt"`
}

// IDAt returns the UUIDv7 that has the time at and the other bits of from, so that runs and
// dead letters sort by time. With uuid.Nil it is the least id of that millisecond.
func IDAt(at time.Time, from uuid.UUID) uuid.UUID {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:], uint64(min(max(at.UnixMilli(), 0), 1<<48-1))<<16)
	copy(id[6:], from[6:])
	return id
}

// OccurrenceID is the id of the run that a trigger has due at a time. An occurrence has this
// one id however often it is planned.
func OccurrenceID(triggerID uuid.UUID, due time.Time) uuid.UUID { return IDAt(due, triggerID) }

// Stamp puts a time in the form that Belfry stores and shows: UTC, in milliseconds.
func Stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
