package bed

import (
	"encoding/json"
	"time"
)

// Envelope is what a workflow receives. It is declared apart from the product's type, so that a
// change to the wire format fails a test.
type Envelope struct {
	RunID    string `json:"runId"`
	Attempt  int    `json:"attempt"`
	ThreadID string `json:"threadId"`
	Trigger  struct {
		ID   string `json:"id"`
		Name string `json:"name"`
		Type string `json:"type"`
	} `json:"trigger"`
	Workflow struct {
		ID     string `json:"id"`
		Name   string `json:"name"`
		Digest string `json:"digest"`
	} `json:"workflow"`
	// ScheduledAt is zero unless the run is timed.
	ScheduledAt time.Time       `json:"scheduledAt"`
	Payload     json.RawMessage `json:"payload"`
	Events      []Event         `json:"events"`
}

// Event is one event of an envelope.
type Event struct {
	ID   string          `json:"id"`
	Data json.RawMessage `json:"data"`
	// Bytes is the decoded dataBase64.
	Bytes []byte          `json:"dataBase64"`
	Meta  json.RawMessage `json:"meta"`
}
