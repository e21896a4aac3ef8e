package trigger_test

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/trigger"
)

func TestEnvelopeEncodesAsEncodingJSONDoes(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	id := func() uuid.UUID { return uuid.Must(uuid.NewRandomFromReader(source)) }
	text := func() string {
		pieces := []string{"a", " ", "~", `"`, `\`, "/", "<", "&", "\x00", "\n", "\x1f", "\x7f", "é", "😀", "\u2028", "\xff"}
		var b strings.Builder
		for range random.IntN(5) {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		return b.String()
	}
	data := func() json.RawMessage {
		values := []json.RawMessage{nil, []byte("null"), []byte("1.10"), []byte(`{"z":[1e400],"a":"<\u0000>"}`)}
		return values[random.IntN(len(values))]
	}
	for range 2000 {
		envelope := trigger.Envelope{
			RunID: id(), Attempt: random.IntN(20), ThreadID: id(), Payload: data(), Events: []trigger.Event{},
			Trigger:  trigger.TriggerRef{ID: id(), Name: text(), Type: trigger.Type(text())},
			Workflow: trigger.WorkflowRef{ID: id(), Name: text(), Digest: text()},
		}
		if random.IntN(2) == 0 {
			envelope.ScheduledAt = time.UnixMilli(random.Int64N(1 << 42)).UTC()
		}
		for range random.IntN(4) {
			envelope.Events = append(envelope.Events, trigger.Event{ID: text(), Data: data()})
		}
		// Marshalling a raw message checks it and escapes its HTML, and changes nothing else.
		got, err := json.Marshal(json.RawMessage(envelope.JSON()))
		if want, _ := json.Marshal(&envelope); err != nil || string(got) != string(want) {
			t.Fatalf("error %v\n got %s\nwant %s", err, envelope.JSON(), want)
		}
	}
}

func TestAttemptsEncodeAsEncodingJSONDoes(t *testing.T) {
	at := time.Date(2027, 3, 1, 2, 30, 0, 120e6, time.UTC)
	plain := trigger.Attempt{Worker: `wörker "1"`, StartedAt: at, FinishedAt: at.Add(880 * time.Millisecond), Status: 200}
	// Each field in turn is set or cleared, so a new one that the direct way leaves out fails here.
	cases := [][]trigger.Attempt{{}, {plain}, {plain, plain}}
	for i := range reflect.TypeFor[trigger.Attempt]().NumField() {
		other := plain
		switch field := reflect.ValueOf(&other).Elem().Field(i); {
		case !field.IsZero():
			field.SetZero()
		case field.Kind() == reflect.String:
			field.SetString("x")
		case field.Kind() == reflect.Bool:
			field.SetBool(true)
		default:
			field.Set(reflect.ValueOf(map[string]int64{"x": 1}))
		}
		cases = append(cases, []trigger.Attempt{other})
	}
	for _, attempts := range cases {
		want, _ := json.Marshal(attempts)
		if got, err := trigger.EncodeAttempts(attempts); err != nil || string(got) != string(want) {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}
