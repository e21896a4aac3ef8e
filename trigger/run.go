package trigger

import (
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

// Kind says how a run came about. The numbers are stored.
type Kind int16

// The kinds of run.
const (
	// KindOccurrence is a schedule's own time. Only these are subject to the overlap policy.
	KindOccurrence Kind = iota
	// KindEvent waits its turn: a fired event, a backfill, a replay or a rerun.
	KindEvent
	// KindManual is a schedule that was run by hand, which waits for no other run.
	KindManual
	// KindStart is a scheduled start.
	KindStart
)

// Stop is a request to end a run.
type Stop struct {
	Reason string
	// AtOnce terminates the run, rather than asking it to stop.
	AtOnce bool
}

// MaxOutput is how much of a workflow's reply the log keeps.
const MaxOutput = 64 << 10

// Why runs did not run.
const (
	ReasonDeleted  = "the trigger was deleted"
	ReasonFiltered = "the event did not match the filter"
	ReasonDowntime = "Belfry could not run the trigger, and was back too late to catch up"
)

// Run hands events to a workflow, in one or more attempts.
type Run struct {
	ID          uuid.UUID  `json:"id"`
	ProjectID   string     `json:"projectId"`
	TriggerID   uuid.UUID  `json:"triggerId"`
	WorkflowID  *uuid.UUID `json:"workflowId" nullable:"true"`
	State       State      `json:"state" enum:"scheduled,running,retrying,succeeded,failed,cancelled,skipped,missed"`
	ScheduledAt time.Time  `json:"scheduledAt" doc:"When it was due or accepted; for a missed record, the first that was missed"`
	FinishedAt  time.Time  `json:"finishedAt,omitzero"`
	RetryAt     time.Time  `json:"retryAt,omitzero"`
	Attempts    []Attempt  `json:"attempts"`
	Input       []Event    `json:"input,omitempty" doc:"Its events"`
	Output      []byte     `json:"-"`
	OutputCut   bool       `json:"outputTruncated,omitempty" doc:"The output was longer than 64 KiB"`
	Error       string     `json:"error,omitempty" doc:"Why it failed or did not run"`
	// StartedBy is the key that asked for the run, if one did.
	StartedBy *uuid.UUID `json:"-"`
	Count     int64      `json:"count,omitempty" doc:"How many occurrences a missed record stands for"`
}

// Attempt is one call of a workflow.
type Attempt struct {
	Worker      string           `json:"worker"`
	StartedAt   time.Time        `json:"startedAt"`
	FinishedAt  time.Time        `json:"finishedAt,omitzero"`
	Status      int              `json:"status,omitempty" doc:"The workflow's HTTP status"`
	Error       string           `json:"error,omitempty"`
	Usage       map[string]int64 `json:"usage,omitempty"`
	Interrupted bool             `json:"interrupted,omitempty" doc:"Cut short by Belfry, and not counted as a failure"`
}

// DeadLetter is an event whose run was out of attempts.
type DeadLetter struct {
	ID          uuid.UUID  `json:"id"`
	ProjectID   string     `json:"projectId"`
	TriggerID   uuid.UUID  `json:"triggerId"`
	WorkflowID  *uuid.UUID `json:"workflowId" nullable:"true"`
	RunID       uuid.UUID  `json:"runId"`
	ScheduledAt time.Time  `json:"scheduledAt" doc:"That of its run"`
	Event       Event      `json:"event"`
	Error       string     `json:"error"`
	CreatedAt   time.Time  `json:"createdAt"`
}

// Stamp puts a time in the form that Belfry stores and shows: UTC, in milliseconds.
func Stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
