package trigger

import (
	"bytes"
	"encoding/json"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
)

// Envelope is what a workflow is given, whatever its target and its trigger's type.
type Envelope struct {
	RunID       uuid.UUID       `json:"runId"`
	Attempt     int             `json:"attempt"`
	ThreadID    uuid.UUID       `json:"threadId"`
	Trigger     TriggerRef      `json:"trigger"`
	Workflow    WorkflowRef     `json:"workflow"`
	ScheduledAt time.Time       `json:"scheduledAt,omitzero"`
	Payload     json.RawMessage `json:"payload"`
	Events      []Event         `json:"events"`
}

// TriggerRef names the trigger in an envelope.
type TriggerRef struct {
	ID   uuid.UUID `json:"id"`
	Name string    `json:"name"`
	Type Type      `json:"type"`
}

// WorkflowRef names the workflow in an envelope.
type WorkflowRef struct {
	ID     uuid.UUID `json:"id"`
	Name   string    `json:"name"`
	Digest string    `json:"digest"`
}

// Event is something that happened. Its id is the same on every delivery.
type Event struct {
	ID   string          `json:"id"`
	Data json.RawMessage `json:"data"`
	Meta struct{}        `json:"meta"`
}

// Encode returns JSON in which users' data is as they wrote it, with no HTML escapes added.
func Encode[T Envelope | Event | []Event | string](value T) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// Present returns a body as a JSON value: itself if it is JSON, or a string if it is other
// text. Bytes that are not UTF-8 come back as binary instead.
func Present(body []byte) (value json.RawMessage, binary []byte) {
	switch {
	case len(body) == 0:
		return nil, nil
	case !utf8.Valid(body):
		return nil, body
	case json.Valid(body):
		return body, nil
	}
	value, _ = Encode(string(body)) // A string always encodes.
	return value, nil
}
