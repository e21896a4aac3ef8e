package rest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

func TestCreateAnswersWithTheWholeResource(t *testing.T) {
	p := begin(t)
	workflow := p.workflow(idleURL, nil)
	p.has(workflow, object{
		"projectId": p.id, "active": true, "timeoutMs": 300000, "maxConcurrency": 256, "version": 1,
		"target": object{"type": "http", "url": idleURL, "method": "POST", "body": "envelope", "completion": "response"},
	})
	delete(workflow, "signingSecret")
	p.equal("the workflow read back", p.get("/v1/workflows/"+workflow.text("id")), workflow)

	trigger := p.create("/v1/triggers", triggerBody().with(object{"workflowId": workflow["id"], "input": object{"a": 1}}))
	p.has(trigger, object{
		"projectId": p.id, "type": "schedule", "active": false, "paused": false, "timezone": "UTC", "version": 1,
		"maxAttempts": 3, "retryDelayMs": 1000, "payload": object{"a": 1}, "nextRunAt": nil, "lastRun": nil, "disabledReason": nil,
	})
	p.mentions(trigger["warnings"].([]any)[0].(string), "active")
	delete(trigger, "warnings")
	p.equal("the trigger read back", p.get("/v1/triggers/"+trigger.text("id")), trigger)

	timed := p.create("/v1/triggers", triggerBody().with(object{
		"workflowId": workflow["id"], "active": true, "schedule": "@at 2999-03-01T08:00:00.250+05:30",
	}))
	p.has(timed, object{"warnings": []string{}, "nextRunAt": "2999-03-01T02:30:00.25Z"})
}

func TestProjectIsImpliedByTheKey(t *testing.T) {
	p := begin(t)
	p.has(p.root().create("/v1/triggers", triggerBody()), object{"projectId": "default"})
	p.has(p.root().create("/v1/triggers", triggerBody().with(object{"projectId": p.id})), object{"projectId": p.id})
	p.root().refused(404, "POST /v1/triggers", triggerBody().with(object{"projectId": "nowhere"}))
	p.root().refused(409, "POST /v1/projects", object{"id": p.id})
	p.equal("visible projects", p.column("/v1/projects", "id"), []string{p.id})
}

func TestPatchChangesOnlyWhatItNames(t *testing.T) {
	p := begin(t)
	workflow := p.workflow(idleURL, object{"method": "PUT", "headers": object{"X-One": "1", "X-Two": "2"}})
	made := p.create("/v1/triggers", triggerBody().with(object{
		"workflowId": workflow["id"], "description": "old", "payload": object{"a": 1}, "maxAttempts": 5, "timezone": "Asia/Tokyo",
	}))
	route := "PATCH /v1/triggers/" + made.text("id")

	edited := p.expect(200, route, object{"description": "new", "projectId": "default", "type": "kafka"})
	p.equal("the edit", edited, made.with(object{
		"description": "new", "version": 2, "updatedAt": edited["updatedAt"], "digest": edited["digest"], "warnings": []string{},
	}))
	if edited["digest"] == made["digest"] {
		t.Error("the digest did not follow the settings")
	}
	p.has(p.expect(200, route, object{"payload": object{"b": 2}}), object{"payload": object{"b": 2}})
	p.has(p.expect(200, route, object{"description": nil, "payload": nil, "maxAttempts": nil, "workflowId": nil, "timezone": nil}),
		object{"description": "", "payload": nil, "maxAttempts": 3, "workflowId": nil, "timezone": "UTC", "name": made["name"]})
	p.badFields(route, object{"name": nil, "schedule": nil}, "name", "schedule")

	changed := p.expect(200, "PATCH /v1/workflows/"+workflow.text("id"), object{"target": object{"headers": object{"X-One": nil}}})
	p.has(changed, object{"version": 2, "target": object{
		"type": "http", "url": idleURL, "method": "PUT", "body": "envelope", "completion": "response", "headers": object{"X-Two": "[redacted]"},
	}})
}

func TestPatchFindsAHeaderInAnyCase(t *testing.T) {
	p := begin(t)
	workflow := p.workflow(idleURL, object{"headers": object{"Authorization": "old", "X-Key": "old"}})
	changed := p.expect(200, "PATCH /v1/workflows/"+workflow.text("id"), object{"target": object{"headers": object{"authorization": nil, "x-key": "new"}}})
	p.equal("headers", changed["target"].(map[string]any)["headers"], object{"x-key": "[redacted]"})
}

func TestIfMatchLetsOneEditWin(t *testing.T) {
	p := begin(t)
	for _, path := range []string{
		"/v1/triggers/" + p.create("/v1/triggers", triggerBody()).text("id"),
		"/v1/workflows/" + p.workflow(idleURL, nil).text("id"),
	} {
		tag := p.send("GET "+path, nil).Header.Get("ETag")
		edits := together(8, func(int) bed.Response { return p.send("PATCH "+path, object{"name": unique("edit")}, "If-Match", tag) })
		p.equal("statuses", statuses(edits), map[int]int{200: 1, 412: 7})
		p.refused(412, "PATCH "+path, object{"name": "stale"}, "If-Match", "1")
		p.has(p.expect(200, "PATCH "+path, object{"name": "fresh"}, "If-Match", "2"), object{"version": 3})
	}
}

func TestOneNameIsTakenOnce(t *testing.T) {
	p := begin(t)
	for path, body := range map[string]object{"/v1/triggers": triggerBody(), "/v1/workflows": workflowBody(idleURL, nil)} {
		p.equal(path, statuses(together(12, func(int) bed.Response { return p.send("POST "+path, body) })), map[int]int{201: 1, 409: 11})
		p.equal(path, p.column(path, "name"), []any{body["name"]})
		other := p.create(path, body.with(object{"name": "other"}))
		p.mentions(p.refused(409, "PATCH "+path+"/"+other.text("id"), object{"name": body["name"]}).Detail, body.text("name"))
		newProject(t).create(path, body)
	}
}

func TestWhatIsInUseCannotBeDeleted(t *testing.T) {
	p := begin(t)
	p.expect(200, "PUT /v1/config/TOKEN", object{"value": "x"})
	workflow := p.workflow(idleURL, object{"headers": object{"X-Token": "cfg:TOKEN"}})
	trigger := p.create("/v1/triggers", triggerBody().with(object{"workflowId": workflow["id"]}))
	paths := []string{"/v1/triggers/" + trigger.text("id"), "/v1/workflows/" + workflow.text("id"), "/v1/config/TOKEN"}

	p.mentions(p.refused(409, "DELETE "+paths[1], nil).Detail, trigger.text("name"))
	p.mentions(p.refused(409, "DELETE "+paths[2], nil).Detail, workflow.text("name"))
	for _, path := range paths {
		p.expect(204, "DELETE "+path, nil)
		p.refused(404, "DELETE "+path, nil)
	}
}

func TestConfigThatAHeaderUsesMustFitInAHeader(t *testing.T) {
	p := begin(t)
	p.expect(200, "PUT /v1/config/PEM", object{"value": "two\nlines"})
	p.badFields("POST /v1/workflows", workflowBody(idleURL, object{"headers": object{"X-Pem": "cfg:PEM"}}), "target.headers.X-Pem")
	p.expect(200, "PUT /v1/config/TOKEN", object{"value": "one line"})
	p.workflow(idleURL, object{"headers": object{"X-Token": "cfg:TOKEN"}})
	p.badFields("PUT /v1/config/TOKEN", object{"value": "from a file\n"}, "value")
}

func TestPauseAndResume(t *testing.T) {
	p := begin(t)
	made := p.create("/v1/triggers", triggerBody().with(object{"workflowId": p.workflow(idleURL, nil)["id"], "active": true, "schedule": "@every 9000h"}))
	path := "/v1/triggers/" + made.text("id")
	for range 2 {
		p.has(p.expect(200, "POST "+path+"/pause", nil), object{"paused": true, "active": true, "nextRunAt": nil})
	}
	p.has(p.expect(200, "PATCH "+path, object{"description": "edited"}), object{"paused": true})
	p.has(p.expect(200, "POST "+path+"/resume", nil), object{"paused": false, "nextRunAt": made["nextRunAt"]})
}

func TestIdempotencyKeyGivesTheFirstAnswer(t *testing.T) {
	p := begin(t)
	key := p.key("admin").text("secret")
	for path, body := range map[string]object{
		"/v1/triggers":       triggerBody().with(object{"payload": object{"html": "<&>"}}),
		"/v1/triggers/batch": {"items": []object{triggerBody(), triggerBody()}},
		"/v1/workflows":      workflowBody(idleURL, nil),
		"/v1/keys":           {"user": "twice", "role": "viewer"},
	} {
		replicas := []project{p.as(key), p.onReplica(key)}
		answers := together(24, func(i int) bed.Response { return replicas[i%2].send("POST "+path, body, "Idempotency-Key", "same") })
		p.equal(path, statuses(answers), map[int]int{201: 24})
		for _, answer := range answers {
			p.equal(path, string(answer.Body), string(answers[0].Body))
		}
		p.mentions(p.as(key).refused(409, "POST "+path, body.with(object{"projectId": p.id}), "Idempotency-Key", "same").Detail, "Idempotency-Key")
	}
	p.equal("triggers", len(p.column("/v1/triggers", "id")), 3)
	p.equal("users", p.column("/v1/keys", "user"), []string{"owner", "admin", "twice"})
}

func TestIdempotencyKeyIsSpentOnlyByItsOwnSuccess(t *testing.T) {
	p := begin(t)
	body := triggerBody()
	p.refused(400, "POST /v1/triggers", object{"name": "no schedule"}, "Idempotency-Key", "k")
	path := "/v1/triggers/" + p.expect(201, "POST /v1/triggers", body, "Idempotency-Key", "k").text("id")
	other := newProject(t)
	other.has(other.expect(201, "POST /v1/triggers", body, "Idempotency-Key", "k"), object{"projectId": other.id})

	p.expect(200, "POST "+path+"/pause", nil, "Idempotency-Key", "k")
	p.expect(200, "POST "+path+"/resume", nil, "Idempotency-Key", "k")
	p.has(p.expect(200, "POST "+path+"/pause", nil, "Idempotency-Key", "k"), object{"paused": true})
	p.has(p.get(path), object{"paused": false})
}

func TestBatchIsAllOrNothing(t *testing.T) {
	p := begin(t)
	const route = "POST /v1/triggers/batch"
	batch := func(items ...object) object { return object{"items": items} }
	taken, twice := triggerBody(), triggerBody()
	p.create("/v1/triggers", taken)

	p.badFields(route, batch(triggerBody(), object{"name": "x", "schedule": "@daily"}, triggerBody().with(object{"schedule": "61 * * * *"})),
		"items[1].name", "items[2].schedule")
	p.mentions(p.refused(409, route, batch(triggerBody(), taken)).Detail, "items[1]", taken.text("name"))
	p.mentions(p.refused(409, route, batch(twice, triggerBody(), twice)).Detail, "items[2]", "items[0]")
	p.mentions(p.refused(404, route, batch(triggerBody(), triggerBody().with(object{"workflowId": "gone"}))).Detail, "items[1]")
	items, names := make([]object, 1001), make([]string, 1001)
	for i := range items {
		items[i] = triggerBody()
		names[i] = items[i].text("name")
	}
	p.badFields(route, batch(items...), "items")
	p.equal("saved", p.column("/v1/triggers", "name"), []any{taken["name"]})

	var answered []string
	for _, item := range p.create("/v1/triggers/batch", batch(items[:1000]...))["items"].([]any) {
		answered = append(answered, object(item.(map[string]any)).text("name"))
	}
	p.equal("answered", answered, names[:1000])
	p.equal("saved", p.column("/v1/triggers?limit=1000", "name")[1:], names[:1000])
}

func TestPreview(t *testing.T) {
	p := begin(t)
	const route = "POST /v1/schedules/preview"
	p.equal("across a change of clocks", p.expect(200, route, object{
		"schedule": "30 7 * * MON-FRI", "timezone": "Europe/Berlin", "after": "2027-03-26T00:00:00+09:00", "count": 2,
	}), object{"description": "At 07:30 on weekdays", "next": []string{"2027-03-26T06:30:00Z", "2027-03-29T05:30:00Z"}, "warnings": []string{}})

	before := time.Now().UTC().Format(time.RFC3339)
	next := p.expect(200, route, object{"schedule": "@daily"})["next"].([]any)
	if first := next[0].(string); len(next) != 5 || first < before || !strings.HasSuffix(first, "T00:00:00Z") {
		t.Errorf("by default: %v", next)
	}
	past := p.expect(200, route, object{"schedule": "@at 2001-01-01T00:00:00Z"})
	p.equal("a time that has passed", []any{past["next"], len(past["warnings"].([]any))}, []any{[]any{}, 1})
	p.badFields(route, object{"schedule": "0 0 30 2 *", "timezone": "+05:30", "count": 0, "after": "today"}, "schedule", "timezone", "count", "after")
}
