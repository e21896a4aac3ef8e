package trigger

import (
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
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

// The encoders below copy users' data as it is. It was checked when it came in, and
// encoding/json would check it again for every attempt.

// JSON returns the envelope as it is sent.
func (e *Envelope) JSON() []byte {
	size := 512 + len(e.Payload)
	for i := range e.Events {
		size += 96 + len(e.Events[i].Data)
	}
	b := appendID(append(make([]byte, 0, size), `{"runId":`...), e.RunID)
	b = strconv.AppendInt(append(b, `,"attempt":`...), int64(e.Attempt), 10)
	b = appendID(append(b, `,"threadId":`...), e.ThreadID)
	b = appendID(append(b, `,"trigger":{"id":`...), e.Trigger.ID)
	b = appendString(append(b, `,"name":`...), e.Trigger.Name)
	b = appendString(append(b, `,"type":`...), string(e.Trigger.Type))
	b = appendID(append(b, `},"workflow":{"id":`...), e.Workflow.ID)
	b = appendString(append(b, `,"name":`...), e.Workflow.Name)
	b = append(appendString(append(b, `,"digest":`...), e.Workflow.Digest), '}')
	if !e.ScheduledAt.IsZero() {
		b = appendTime(append(b, `,"scheduledAt":`...), e.ScheduledAt)
	}
	b = AppendData(append(b, `,"payload":`...), e.Payload)
	return append(appendEvents(append(b, `,"events":`...), e.Events), '}')
}

// appendEvents appends a list of events as JSON.
func appendEvents(b []byte, events []Event) []byte {
	b = append(b, '[')
	for i := range events {
		if i > 0 {
			b = append(b, ',')
		}
		b = events[i].Append(b)
	}
	return append(b, ']')
}

// Append appends the event as JSON.
func (e *Event) Append(b []byte) []byte {
	b = appendString(append(slices.Grow(b, 80+len(e.Data)), `{"id":`...), e.ID)
	return append(AppendData(append(b, `,"data":`...), e.Data), `,"meta":{}}`...)
}

// AppendData appends a JSON value, or null if there is none.
func AppendData(b []byte, data json.RawMessage) []byte {
	if len(data) == 0 {
		return append(b, "null"...)
	}
	return append(b, data...)
}

func appendID(b []byte, id uuid.UUID) []byte {
	b = hex.AppendEncode(append(b, '"'), id[:4])
	for i := 4; i < 10; i += 2 {
		b = hex.AppendEncode(append(b, '-'), id[i:i+2])
	}
	return append(hex.AppendEncode(append(b, '-'), id[10:]), '"')
}

func appendTime(b []byte, t time.Time) []byte {
	return append(t.AppendFormat(append(b, '"'), time.RFC3339Nano), '"')
}

func appendString(b []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text) // A string always encodes.
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), text...), '"')
}

// EncodeAttempts returns attempts as JSON. Nearly every run has one plain success, which is
// worth writing directly.
func EncodeAttempts(attempts []Attempt) ([]byte, error) {
	if len(attempts) != 1 {
		return json.Marshal(attempts)
	}
	a := &attempts[0]
	if a.FinishedAt.IsZero() || a.Status == 0 || a.Error != "" || a.Usage != nil || a.Interrupted {
		return json.Marshal(attempts)
	}
	b := appendString(append(make([]byte, 0, 128+len(a.Worker)), `[{"worker":`...), a.Worker)
	b = appendTime(append(b, `,"startedAt":`...), a.StartedAt)
	b = appendTime(append(b, `,"finishedAt":`...), a.FinishedAt)
	return append(strconv.AppendInt(append(b, `,"status":`...), int64(a.Status), 10), "}]"...), nil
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
	return appendString(nil, string(body)), nil
}
