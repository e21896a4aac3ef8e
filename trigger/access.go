package trigger

import (
	"time"

	"github.com/google/uuid"
)

// DefaultProject exists from the first start.
const DefaultProject = "default"

// Project keeps one team's or tenant's resources apart from the others'.
type Project struct {
	ID        string    `json:"id" doc:"The project's slug"`
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"createdAt"`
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
