package trigger

import (
	"time"

	"github.com/google/uuid"
)

// DefaultProject exists from the first start.
const DefaultProject = "default"

// Project keeps one team's or tenant's resources apart from the others'.
type Project struct {
	ID string `json:"id" doc:"The project's slug"`
	ProjectSettings
	CreatedAt time.Time `json:"createdAt"`
}

// ProjectSettings is what an admin writes of a project.
type ProjectSettings struct {
	Name               string `json:"name" maxLength:"255" doc:"For people. Default: the id."`
	MinIntervalSeconds int    `json:"minIntervalSeconds" minimum:"0" maximum:"31536000" doc:"A faster schedule cannot be activated, or edited while active"`
}

// Role is what a key may do in its project.
type Role string

// The roles. A creator may do all that a viewer and a caller may, and an admin all that a creator may.
const (
	Viewer  Role = "viewer"
	Caller  Role = "caller"
	Creator Role = "creator"
	Admin   Role = "admin"
)

// Includes reports whether r may do what needs the role needed.
func (r Role) Includes(needed Role) bool {
	return r == needed || r == Admin || r == Creator && needed != Admin
}

// KeySettings is what an admin writes of a key.
type KeySettings struct {
	User       string      `json:"user" required:"true" minLength:"1" maxLength:"255" doc:"Who or what holds the key"`
	Role       Role        `json:"role" required:"true" enum:"viewer,caller,creator,admin"`
	TriggerIDs []uuid.UUID `json:"triggerIds,omitempty" maxItems:"1000" doc:"For a caller: the only triggers that it may fire"`
}

// Key is an API key, without its secret.
type Key struct {
	ID        uuid.UUID `json:"id"`
	ProjectID string    `json:"projectId"`
	KeySettings
	CreatedAt time.Time `json:"createdAt"`
}

// ConfigEntry is what can be read of one app config value.
type ConfigEntry struct {
	ProjectID   string    `json:"projectId"`
	Key         string    `json:"key"`
	HasDevValue bool      `json:"hasDevValue"`
	UpdatedAt   time.Time `json:"updatedAt"`
}

// AuditEntry records one change: who made it, to what, and when.
type AuditEntry struct {
	ID        uuid.UUID  `json:"id"`
	ProjectID string     `json:"projectId"`
	At        time.Time  `json:"at"`
	User      string     `json:"user"`
	KeyID     *uuid.UUID `json:"keyId" nullable:"true" doc:"null for the admin key"`
	Action    string     `json:"action" doc:"Such as trigger.pause"`
	SubjectID string     `json:"subjectId"`
	Detail    string     `json:"detail" doc:"Its name, the fields that changed, or a count; never a value"`
}
