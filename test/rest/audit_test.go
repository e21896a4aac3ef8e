package rest_test

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestEveryChangeIsAuditedWithoutItsValues(t *testing.T) {
	p := begin(t)
	const secret = "hunter2-do-not-log"
	d, _ := p.withLetters(2)
	seen := len(p.column("/v1/audit", "id"))
	change := func(action, route string, body any, header ...string) (answer object) {
		t.Helper()
		began, response := in(-time.Second), p.send(route, body, header...)
		if _ = response.Decode(&answer); response.Status/100 != 2 {
			t.Fatalf("%s: got %d %s", route, response.Status, response.Body)
		}
		entries := list[struct {
			Action, User, SubjectID string
			At                      time.Time
		}](p, "/v1/audit")
		if last := entries[0]; len(entries) != seen+1 || last.Action != action || last.User != "owner" || last.SubjectID == "" || last.At.Before(began) {
			t.Errorf("%s: %d new entries, the last %+v; want one %s", route, len(entries)-seen, last, action)
		}
		seen = len(entries)
		return answer
	}

	change("project.update", "PATCH /v1/projects/"+p.id, object{"name": "Renamed"})
	key := change("key.create", "POST /v1/keys", object{"user": "u", "role": "viewer"})
	change("key.delete", "DELETE /v1/keys/"+key.text("id"), nil)
	change("config.put", "PUT /v1/config/TOKEN", object{"value": secret})
	change("config.delete", "DELETE /v1/config/TOKEN", nil)
	credentials := object{"config": object{"address": replica.OpsAddr, "apiKey": secret}}
	path := "/v1/integrations/" + change("integration.create", "POST /v1/integrations", credentials.with(object{"name": "mine", "type": "temporal"})).text("id")
	change("integration.update", "PATCH "+path, credentials)
	change("integration.delete", "DELETE "+path, nil)
	target := object{"headers": object{"X-Key": secret}}
	workflow := change("workflow.create", "POST /v1/workflows", workflowBody(idleURL, target))
	path = "/v1/workflows/" + workflow.text("id")
	change("workflow.update", "PATCH "+path, object{"target": target})
	rotated := change("workflow.rotate-secret", "POST "+path+"/rotate-secret", object{})
	change("workflow.delete", "DELETE "+path, nil)

	change("dead-letters.discard", "POST /v1/dead-letters/discard", object{"ids": []string{d.letters(2)[0].ID}})
	change("dead-letters.replay", replay, object{"triggerId": d.id})
	d.runs("succeeded", 1)
	d.sink.Handle(newGate().hold)
	change("runs.rerun", "POST /v1/runs/rerun", object{"triggerId": d.id, "state": "succeeded"})
	change("run.cancel", "POST /v1/runs/"+d.runs("running", 1)[0].ID+"/cancel", nil)

	yearly := triggerBody().with(object{"workflowId": d.workflowID, "active": true, "payload": secret, "backfill": object{"enabled": true}})
	id := change("trigger.create", "POST /v1/triggers", yearly).text("id")
	path = "/v1/triggers/" + id
	change("trigger.create", "POST /v1/triggers/batch", object{"items": []object{triggerBody()}})
	p.refused(400, "PATCH "+path, object{secret: 1})
	change("trigger.update", "PATCH "+path, object{"payload": secret + "!"})
	change("trigger.backfill", "POST "+path+"/backfill", years(0, 0))
	change("trigger.fire", "POST "+path+"/fire", object{"data": secret}, keyed()...)
	change("trigger.pause", "POST "+path+"/pause", nil)
	change("trigger.resume", "POST "+path+"/resume", nil)
	change("trigger.delete", "DELETE "+path, nil)

	p.equal("the trigger's entries", len(p.column("/v1/audit?subjectId="+id, "id")), 7)
	if !slices.Contains(p.column("/v1/audit", "action"), "project.create") {
		t.Error("the project's creation is not in its log")
	}
	log := string(p.send("GET /v1/audit?limit=1000", nil).Body)
	for _, value := range []string{secret, key.text("secret"), workflow.text("signingSecret"), rotated.text("signingSecret")} {
		if strings.Contains(log, value) {
			t.Errorf("the audit log has %q", value)
		}
	}
}
