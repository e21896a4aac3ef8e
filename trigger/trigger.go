// Package trigger is Belfry's vocabulary: triggers, workflows and runs, and the rules for
// validating, planning, overlapping and retrying them. It does no I/O and reads no clock.
package trigger

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"

	"github.com/belfry/belfry/trigger/input"
)

// MaxPayload is the size limit of a trigger's payload, in bytes of compact JSON.
const MaxPayload = 256 << 10

// Type says where a trigger's events come from.
type Type string

// The types of trigger.
const (
	// TypeSchedule runs on the clock.
	TypeSchedule Type = "schedule"
	// TypeAPI runs when it is fired, or at a scheduled start.
	TypeAPI Type = "api"
)

// Settings is what users write of a trigger.
type Settings struct {
	Name        string          `json:"name" required:"true" minLength:"2" maxLength:"255" doc:"Unique in the project"`
	Description string          `json:"description" maxLength:"2000"`
	WorkflowID  *uuid.UUID      `json:"workflowId" nullable:"true" doc:"The workflow to start. Without one the trigger idles."`
	Payload     json.RawMessage `json:"payload" alias:"input" doc:"Any JSON up to 256 KiB. May be sent as input."`
	Active      bool            `json:"active" default:"false"`
	Rules
}

// Trigger starts one workflow.
type Trigger struct {
	ID        uuid.UUID `json:"id"`
	ProjectID string    `json:"projectId"`
	Type      Type      `json:"type"`
	Settings
	Paused    bool      `json:"paused" doc:"The operator's switch, apart from active"`
	Version   int64     `json:"version"`
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
	// Anchor is when the schedule's text was saved: the phase of @every.
	Anchor time.Time `json:"-"`
}

// Slots is how many shares the triggers are divided into among workers. Stored rows carry
// their slot, so the number cannot change without a migration.
const Slots = 256

// Slot is one share of the triggers, which one worker owns at a time.
type Slot = int16

// SlotOf returns a trigger's slot. The last byte of an id is random.
func SlotOf(triggerID uuid.UUID) Slot { return Slot(triggerID[15]) % Slots }

// seed is the part of the id that picks the trigger's second within its spread.
func (t *Trigger) seed() uint64 { return binary.BigEndian.Uint64(t.ID[8:]) }

// Armed reports whether the trigger is active and has a workflow, paused or not.
func (t *Trigger) Armed() bool { return t.Active && t.WorkflowID != nil }

// Enabled reports whether the trigger's own settings let it start runs.
func (t *Trigger) Enabled() bool { return t.Armed() && !t.Paused }

// Check tidies the settings of a trigger of some type, and adds what is wrong with them to problems.
func (s *Settings) Check(t Type, problems *input.Problems) {
	checkName(s.Name, problems)
	if s.Payload = Compact("payload", s.Payload, problems); len(s.Payload) > MaxPayload {
		problems.Add("payload", fmt.Sprintf("it is %d bytes", len(s.Payload)),
			fmt.Sprintf("keep it within %d bytes (256 KiB), or send a reference to the data", MaxPayload))
	}
	s.check(t, problems)
}

func checkName(name string, problems *input.Problems) {
	if strings.TrimSpace(name) == "" {
		problems.Add("name", "it is blank", "give a name")
	}
	if strings.ContainsFunc(name, unicode.IsControl) {
		problems.Add("name", "it holds a control character", "write it on one line, in printable characters")
	}
}

// Digest identifies the settings: it changes when they do.
func (s *Settings) Digest() string { return digest(s) }

func digest[T Settings | Definition](value *T) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) // Checked settings always encode.
	return "sha256:" + hex.EncodeToString(hash.Sum(nil))
}
