package trigger

import (
	"encoding/json"
	"time"

	"github.com/google/uuid"
)

// MaxStartAhead is how far off a scheduled start may be.
const MaxStartAhead = 366 * 24 * time.Hour

// The states of a scheduled start.
const (
	StartScheduled = "scheduled"
	StartStarted   = "started"
	StartCancelled = "cancelled"
)

// Start is one future run of an api trigger, which a client asked for.
type Start struct {
	ID        uuid.UUID       `json:"id" doc:"Also the id of its event"`
	ProjectID string          `json:"projectId"`
	TriggerID uuid.UUID       `json:"triggerId"`
	StartAt   time.Time       `json:"startAt"`
	Data      json.RawMessage `json:"data"`
	Reference string          `json:"reference"`
	State     string          `json:"state" enum:"scheduled,started,cancelled"`
	Version   int64           `json:"version"`
	RunID     uuid.UUID       `json:"runId,omitzero" doc:"Once it has started"`
	CreatedAt time.Time       `json:"createdAt"`
	// StartedBy is the key that made it.
	StartedBy uuid.UUID `json:"-"`
}
