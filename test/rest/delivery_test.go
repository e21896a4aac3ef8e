package rest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/belfry/belfry/test/bed"
)

func (p project) verify(workflow object, a bed.Arrival) {
	p.Helper()
	verifier, err := webhooks.NewWebhook(workflow.text("signingSecret"))
	p.must(err)
	p.must(verifier.Verify(a.Body, a.Header))
}

func TestEnvelopeIsSignedAndLeavesDataUntouched(t *testing.T) {
	p := begin(t)
	const payload = `{"z":12345678901234567890123,"a":[1.10,1e400,-0],"<&>":"é\u00e9\u0000"}`
	sink := p.answering(200, `{"z":1.10,"a":2}`)
	workflow := p.workflow(sink.URL+"/run?x=a%2Fb", nil)
	trigger := p.startOnce(workflow, object{"payload": json.RawMessage(payload), "description": "not sent"})
	done := p.await(trigger, "succeeded")
	a := sink.Arrivals()[0]

	p.equal("the body", string(a.Body), fmt.Sprintf(`{"runId":%q,"attempt":1,"threadId":%q,"trigger":{"id":%q,"name":%q,"type":"schedule"},`+
		`"workflow":{"id":%q,"name":%q,"digest":%q},"scheduledAt":%q,"payload":%s,"events":[{"id":%q,"data":%[9]s,"meta":{}}]}`,
		done.ID, a.Envelope.ThreadID, trigger["id"], trigger["name"], workflow["id"], workflow["name"], workflow["digest"],
		trigger["nextRunAt"], payload, done.Input[0].ID))
	p.equal("the request", []any{len(sink.Arrivals()), a.Method, a.Path, a.Header.Get("Content-Type"), a.Header.Get("Webhook-Id")},
		[]any{1, "POST", "/run?x=a%2Fb", "application/json", done.ID})
	p.verify(workflow, a)
	if a.Envelope.ThreadID == "" || a.Lateness() < 0 || done.StartedAt.Before(done.ScheduledAt) || done.FinishedAt.Before(done.StartedAt) {
		t.Errorf("thread %q, lateness %v, run %+v", a.Envelope.ThreadID, a.Lateness(), done)
	}

	p.equal("the log", []any{string(done.Input[0].Data), string(done.Output), done.Attempts[0].Worker, done.Attempts[0].Status},
		[]any{payload, `{"z":1.10,"a":2}`, "worker-1", 200})
	p.mentions(string(p.send("GET /v1/triggers/"+trigger.text("id"), nil).Body), payload, `"lastRun":{"id":"`+done.ID, `"nextRunAt":null`)
}

func TestRequestFollowsTheWorkflowAsItIsNow(t *testing.T) {
	p := begin(t)
	sink := bed.SinkForTest(t, nil)
	p.expect(200, "PUT /v1/config/TOKEN", object{"value": "first", "devValue": "dev"})
	workflow := p.workflow(sink.URL+"/old", object{"method": "PUT", "body": "data", "headers": object{"x-literal": "kept", "X-Config": "cfg:TOKEN"}})
	next := func(want ...string) {
		t.Helper()
		p.await(p.startOnce(workflow, object{"payload": []int{1}}), "succeeded")
		a := sink.Arrivals()[len(sink.Arrivals())-1]
		p.equal("the request", []string{a.Method, a.Path, a.Header.Get("X-Literal"), a.Header.Get("X-Config"), string(a.Body)}, want)
		p.verify(workflow, a)
	}
	next("PUT", "/old", "kept", "first", "[1]")
	p.expect(200, "PUT /v1/config/TOKEN", object{"value": "second"})
	next("PUT", "/old", "kept", "second", "[1]")

	// A client that sends back the target as it read it keeps the secrets.
	path := "/v1/workflows/" + workflow.text("id")
	target := object(p.get(path)["target"].(map[string]any)).with(object{"url": sink.URL + "/new", "method": "PATCH"})
	if p.expect(200, "PATCH "+path, object{"target": target})["digest"] == workflow["digest"] {
		t.Error("the digest did not follow the definition")
	}
	next("PATCH", "/new", "kept", "second", "[1]")
}

func TestConfigEditReachesARunningSchedule(t *testing.T) {
	p := begin(t)
	sink := bed.SinkForTest(t, nil)
	p.expect(200, "PUT /v1/config/TOKEN", object{"value": "first"})
	workflow := p.workflow(sink.URL, object{"headers": object{"X-Config": "cfg:TOKEN"}})
	trigger := p.create("/v1/triggers", triggerBody().with(object{"schedule": "@every 1s", "workflowId": workflow["id"], "active": true}))
	defer p.expect(204, "DELETE /v1/triggers/"+trigger.text("id"), nil)
	_, err := sink.WaitCount(t.Context(), 1)
	p.must(err)
	p.expect(200, "PUT /v1/config/TOKEN", object{"value": "second"})
	bound := time.Now().Add(time.Second)
	arrivals, err := sink.Wait(t.Context(), func(all []bed.Arrival) bool { return all[len(all)-1].Envelope.ScheduledAt.After(bound) })
	p.must(err)
	first, last := arrivals[0], arrivals[len(arrivals)-1]
	p.equal("values", []string{first.Header.Get("X-Config"), last.Header.Get("X-Config")}, []string{"first", "second"})
	if first.Envelope.ThreadID == last.Envelope.ThreadID || first.Envelope.Events[0].ID == last.Envelope.Events[0].ID {
		t.Errorf("two runs share an id: %s and %s", first.Body, last.Body)
	}
}

func TestLargestPayloadIsWholeInTheDeadLetterAndOutlivesItsTrigger(t *testing.T) {
	p := begin(t)
	payload := `"` + strings.Repeat("x", 256<<10-2) + `"`
	sink := p.answering(503, "down for repairs")
	workflow := p.workflow(sink.URL, nil)
	trigger := p.startOnce(workflow, object{"payload": json.RawMessage(payload), "maxAttempts": 1})
	failed := p.await(trigger, "failed")
	p.expect(204, "DELETE /v1/triggers/"+trigger.text("id"), nil)

	letters := list[struct {
		RunID, TriggerID, Error string
		Event                   bed.Event
	}](p, "/v1/dead-letters")
	if len(letters) != 1 {
		t.Fatalf("%d dead letters", len(letters))
	}
	sent := sink.Arrivals()[0].Envelope.Events[0]
	p.equal("the data sent", string(sent.Data), payload)
	p.equal("the letter", []any{letters[0].RunID, letters[0].TriggerID, letters[0].Event}, []any{failed.ID, trigger["id"], sent})
	p.mentions(letters[0].Error, "503", "down for repairs")
	p.equal("the input", p.await(trigger, "failed").Input, []bed.Event{sent})
	p.get("/v1/workflows/" + workflow.text("id"))
}

func TestOutput(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reply string
		want  run
	}{
		"none":         {"", run{}},
		"text":         {"done <ok>", run{Output: []byte(`"done <ok>"`)}},
		"NUL":          {"a\x00b", run{Output: []byte(`"a\u0000b"`)}},
		"binary":       {"\xff\x00\xfe", run{OutputBase64: []byte("\xff\x00\xfe")}},
		"at the limit": {strings.Repeat("x", 64<<10), run{Output: []byte(`"` + strings.Repeat("x", 64<<10) + `"`)}},
		"cut":          {strings.Repeat("€", 1<<20), run{Output: []byte(`"` + strings.Repeat("€", 64<<10/3) + `"`), OutputTruncated: true}},
	} {
		t.Run(name, func(t *testing.T) {
			p := begin(t)
			good := p.startOnce(p.workflow(p.answering(200, c.reply).URL, nil), nil)
			bad := p.startOnce(p.workflow(p.answering(500, c.reply).URL, nil), object{"maxAttempts": 1})
			for _, got := range []run{p.await(good, "succeeded"), p.await(bad, "failed")} {
				p.equal(got.State, run{Output: got.Output, OutputBase64: got.OutputBase64, OutputTruncated: got.OutputTruncated}, c.want)
			}
		})
	}
}

func TestGuardRefusesALoopbackAddressThatIsNotAllowed(t *testing.T) {
	p := begin(t)
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	p.must(err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{
		ConnState: func(net.Conn, http.ConnState) { t.Error("the worker connected") },
	}}
	server.Start()
	defer server.Close()

	body := workflowBody(server.URL, nil).with(object{"projectId": p.id})
	p.mentions(p.refused(400, "POST /v1/workflows", body).Detail, "target.url", "BELFRY_EGRESS_ALLOW")
	workflow := p.onReplica(fleet.AdminKey).create("/v1/workflows", body)
	p.mentions(p.await(p.startOnce(workflow, object{"maxAttempts": 1}), "failed").Error, "BELFRY_EGRESS_ALLOW")
}

func TestGuardRefusesTheFleetsOpsListeners(t *testing.T) {
	p := begin(t)
	for _, name := range []string{"api", "scheduler-1", "worker-1"} {
		// A worker takes a second to learn of a node that has just joined. Until then it gets a 404.
		workflow := p.workflow("http://"+fleet.Node(name).OpsAddr+"/nothing", nil)
		p.must(bed.Eventually(t.Context(), func(context.Context) error {
			if failed := p.await(p.startOnce(workflow, object{"maxAttempts": 1}), "failed"); !strings.Contains(failed.Error, "own listeners") {
				return fmt.Errorf("%s: %s", name, failed.Error)
			}
			return nil
		}))
	}
}
