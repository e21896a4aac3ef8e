package rest_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"
)

func TestPaging(t *testing.T) {
	p := begin(t)
	p.equal("an empty list", p.get("/v1/triggers"), object{"items": []any{}, "nextCursor": nil})
	items, names := make([]object, 52), make([]string, 52)
	for i := range items {
		items[i] = triggerBody()
		names[i] = items[i].text("name")
	}
	p.create("/v1/triggers/batch", object{"items": items})

	first := p.get("/v1/triggers")
	p.equal("the default limit", len(first["items"].([]any)), 50)
	p.has(p.get("/v1/triggers?limit=52"), object{"nextCursor": nil})
	p.equal("by cursor", p.column("/v1/triggers?limit=7", "name"), names)
	p.equal("the last page", p.column("/v1/triggers?limit=20&page=3", "name"), names[40:])
	p.equal("past the end", p.column("/v1/triggers?page=3", "name"), []string{})

	last := first["items"].([]any)[49].(map[string]any)
	p.expect(204, "DELETE /v1/triggers/"+last["id"].(string), nil)
	p.equal("after a deleted item", p.column("/v1/triggers?cursor="+first.text("nextCursor"), "name"), names[50:])

	for query, field := range map[string]string{
		"limit=0": "limit", "limit=1001": "limit", "limit=ten": "limit", "page=0": "page", "cursor=x": "cursor",
		"active=maybe": "active", "title=x": "title", "name=a&name=b": "name",
	} {
		p.badFields("GET /v1/triggers?"+query, nil, field)
	}
}

func TestEveryListPages(t *testing.T) {
	p := begin(t)
	for i := range 3 {
		p.key("viewer")
		p.workflow(idleURL, nil)
		p.expect(200, fmt.Sprint("PUT /v1/config/KEY", i), object{"value": "x"})
	}
	for path, count := range map[string]int{"/v1/keys": 4, "/v1/workflows": 3, "/v1/config": 3} {
		whole := list[object](p, path)
		p.equal(path, len(whole), count)
		p.equal(path, list[object](p, path+"?limit=2"), whole)
	}
}

func TestTriggerFilters(t *testing.T) {
	p := begin(t)
	workflow := p.workflow(idleURL, nil).text("id")
	all := []string{"Nightly Report", "report", "100% Übersicht"}
	p.create("/v1/triggers", triggerBody().with(object{"name": all[0], "active": true}))
	p.create("/v1/triggers", triggerBody().with(object{"name": all[1], "workflowId": workflow}))
	p.create("/v1/triggers", triggerBody().with(object{"name": all[2]}))
	for query, want := range map[string][]string{
		"name=report": all[1:2], "name=Report": {}, "search=REPORT": all[:2], "search=%25": all[2:], "search=_": {},
		"search=" + url.QueryEscape("übers"): all[2:], "active=true": all[:1], "active=false&search=rep": all[1:2],
		"workflowId=" + workflow: all[1:2], "workflowId=unknown": {}, "type=schedule": all, "type=kafka": {}, "projectId=" + p.id: all,
	} {
		p.equal(query, p.column("/v1/triggers?"+query, "name"), want)
	}
}

func TestRunFilters(t *testing.T) {
	p := begin(t)
	good, bad := p.workflow(p.answering(200, "").URL, nil), p.workflow(p.answering(500, "").URL, nil)
	older := p.await(p.startOnce(good, nil), "succeeded")
	newer := p.await(p.startOnce(bad, object{"maxAttempts": 1}), "failed")
	between := url.QueryEscape(newer.ScheduledAt.In(time.FixedZone("", 19800)).Format(time.RFC3339Nano))
	for query, want := range map[string][]string{
		"": {newer.ID, older.ID}, "limit=1": {newer.ID, older.ID}, "state=failed": {newer.ID}, "state=running": {},
		"triggerId=" + older.TriggerID: {older.ID}, "workflowId=" + bad.text("id"): {newer.ID},
		"since=" + between: {newer.ID}, "until=" + between: {older.ID},
	} {
		p.equal(query, p.column("/v1/runs?"+query, "id"), want)
	}
	p.equal("letters", p.column("/v1/dead-letters?triggerId="+newer.TriggerID, "runId"), []string{newer.ID})
	p.equal("letters", p.column("/v1/dead-letters?triggerId="+older.TriggerID, "runId"), []string{})
	p.badFields("GET /v1/runs?since=yesterday&until=2027-03-01", nil, "since", "until")
	p.badFields("GET /v1/runs?state=done", nil, "state")
}
