package trigger

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/trigger/input"
)

// WorkflowSettings is what users write of a workflow.
type WorkflowSettings struct {
	Name   string `json:"name" required:"true" minLength:"1" maxLength:"255" doc:"Unique in the project; belfry.* is reserved"`
	Active bool   `json:"active" default:"true"`
	Definition
	MaxConcurrency int `json:"maxConcurrency" minimum:"1" maximum:"10000" default:"256" doc:"Runs at once from each worker"`
}

// Definition is what a workflow does: the part that its digest covers.
type Definition struct {
	Target      Target          `json:"target" required:"true"`
	TimeoutMs   int             `json:"timeoutMs" minimum:"1" maximum:"604800000" default:"300000" doc:"For each attempt"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty" doc:"A JSON Schema of the data that the workflow takes"`
}

// Workflow is the work that triggers start.
type Workflow struct {
	ID        uuid.UUID `json:"id"`
	ProjectID string    `json:"projectId"`
	WorkflowSettings
	Version       int64       `json:"version"`
	CreatedAt     time.Time   `json:"createdAt"`
	UpdatedAt     time.Time   `json:"updatedAt"`
	SigningSecret string      `json:"-"`
	OldSecrets    []OldSecret `json:"-"`
}

// OldSecret is a signing secret that was replaced, and still signs for a while.
type OldSecret struct {
	Secret string    `json:"secret"`
	Until  time.Time `json:"until"`
}

// RotateSecret replaces the signing secret. No earlier one signs for longer than overlap from now.
func (w *Workflow) RotateSecret(secret string, now time.Time, overlap time.Duration) {
	end := now.Add(overlap)
	var kept []OldSecret
	for _, old := range append(w.OldSecrets, OldSecret{w.SigningSecret, end}) {
		if old.Until.After(end) {
			old.Until = end
		}
		if old.Until.After(now) {
			kept = append(kept, old)
		}
	}
	w.SigningSecret, w.OldSecrets = secret, kept
}

// Digest identifies the definition. It leaves secrets out, so that it cannot be used to guess them.
func (d Definition) Digest() string {
	d.Target = d.Target.Public()
	return digest(&d)
}

// Timeout is how long one attempt may take.
func (d *Definition) Timeout() time.Duration { return time.Duration(d.TimeoutMs) * time.Millisecond }

// Check adds what is wrong with the settings to problems.
func (s *WorkflowSettings) Check(problems *input.Problems) {
	checkName(s.Name, problems)
	if strings.HasPrefix(strings.ToLower(s.Name), "belfry.") {
		problems.Add("name", "names that begin with belfry. are reserved", "choose another name")
	}
	s.Target.check(problems)
}
