package rest_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	everyone = "viewer caller creator admin"
	readers  = "viewer creator admin"
	writers  = "creator admin"
	admins   = "admin"
	starters = "caller creator admin"
	// runItself is the holder of a run's token, and no key.
	runItself = "run"
)

// routeTable has a row for each route in /openapi.json. Without roles, a route is for
// BELFRY_ADMIN_KEY alone.
var routeTable = map[string]struct {
	roles string
	body  func(fixture) object
}{
	"GET /v1/projects":          {everyone, nil},
	"POST /v1/projects":         {"", func(fixture) object { return object{"id": unique("project")} }},
	"GET /v1/projects/{id}":     {everyone, nil},
	"PATCH /v1/projects/{id}":   {admins, rename},
	"GET /v1/keys":              {admins, nil},
	"POST /v1/keys":             {admins, func(f fixture) object { return object{"projectId": f.id, "user": "u", "role": "caller"} }},
	"GET /v1/keys/{id}":         {admins, nil},
	"DELETE /v1/keys/{id}":      {admins, nil},
	"GET /v1/config":            {writers, nil},
	"PUT /v1/config/{key}":      {writers, func(f fixture) object { return object{"projectId": f.id, "value": "v"} }},
	"DELETE /v1/config/{key}":   {writers, nil},
	"GET /v1/workflows":         {readers, nil},
	"POST /v1/workflows":        {writers, fixture.newWorkflow},
	"GET /v1/workflows/{id}":    {readers, nil},
	"PATCH /v1/workflows/{id}":  {writers, fixture.newWorkflow},
	"DELETE /v1/workflows/{id}": {writers, nil},

	"POST /v1/workflows/{id}/rotate-secret": {writers, func(fixture) object { return object{"overlapSeconds": 0} }},
	"GET /v1/integrations":                  {writers, nil},
	"POST /v1/integrations":                 {writers, fixture.newIntegration},
	"GET /v1/integrations/{id}":             {writers, nil},
	"PATCH /v1/integrations/{id}":           {writers, fixture.newIntegration},
	"DELETE /v1/integrations/{id}":          {writers, nil},
	"POST /v1/integrations/{id}/test":       {writers, nil},

	"GET /v1/triggers":              {readers, nil},
	"POST /v1/triggers":             {writers, fixture.newTrigger},
	"POST /v1/triggers/batch":       {writers, func(f fixture) object { return object{"items": []object{f.newTrigger()}} }},
	"GET /v1/triggers/{id}":         {readers, nil},
	"PATCH /v1/triggers/{id}":       {writers, fixture.newTrigger},
	"DELETE /v1/triggers/{id}":      {writers, nil},
	"POST /v1/triggers/{id}/pause":  {writers, nil},
	"POST /v1/triggers/{id}/resume": {writers, nil},
	"POST /v1/schedules/preview":    {readers, func(fixture) object { return object{"schedule": "@every 1h"} }},
	"GET /v1/fleet":                 {admins, nil},
	"GET /v1/audit":                 {admins, nil},

	"POST /v1/triggers/{id}/fire":     {starters, func(fixture) object { return object{"data": 1} }},
	"POST /v1/triggers/{id}/backfill": {writers, func(fixture) object { return object{"from": "2020-01-01T00:00:00Z", "to": "2020-01-02T00:00:00Z"} }},
	"GET /v1/triggers/{id}/explain":   {readers, nil},

	"POST /v1/scheduled-starts":                 {starters, func(f fixture) object { return object{"triggerId": f.door.id, "startAt": in(time.Hour)} }},
	"GET /v1/scheduled-starts":                  {everyone, nil},
	"GET /v1/scheduled-starts/{id}":             {everyone, nil},
	"POST /v1/scheduled-starts/{id}/reschedule": {starters, func(fixture) object { return object{"startAt": in(time.Hour)} }},
	"POST /v1/scheduled-starts/{id}/cancel":     {starters, func(fixture) object { return object{"expectedVersion": 1} }},

	"GET /v1/runs":                  {everyone, nil},
	"GET /v1/runs/{id}":             {everyone, nil},
	"POST /v1/runs/{id}/cancel":     {writers, nil},
	"POST /v1/runs/{id}/complete":   {runItself, func(fixture) object { return object{"output": 1} }},
	"POST /v1/runs/rerun":           {writers, fixture.choice},
	"GET /v1/dead-letters":          {readers, nil},
	"POST /v1/dead-letters/replay":  {writers, fixture.choice},
	"POST /v1/dead-letters/discard": {writers, fixture.choice},
}

// fixture is a project with a failed run, in which any route can be called.
type fixture struct {
	project
	run run
	// idle is an inactive workflow, so that triggers of it can be active.
	idle string
	// door's runs wait for their completion. caller makes all of them, and all scheduled starts.
	door   door
	caller string
}

func newFixture(p project) fixture {
	failed := p.await(p.startOnce(p.workflow(p.answering(500, "").URL, nil), object{"maxAttempts": 1}), "failed")
	idle := p.create("/v1/workflows", workflowBody(idleURL, nil).with(object{"active": false}))
	return fixture{p, failed, idle.text("id"), p.callbackDoor(nil, nil), p.key("caller").text("secret")}
}

func (f fixture) choice() object { return object{"projectId": f.id, "triggerId": f.run.TriggerID} }

// headers are those that a route requires.
func headers(route string) []string {
	if route == "POST /v1/scheduled-starts" {
		return keyed()
	}
	return nil
}

// asRun has the token of the run in a filled route.
func (f fixture) asRun(route string) project {
	return f.as(f.door.token(strings.Split(route, "/")[3], 1))
}

func rename(fixture) object { return object{"name": unique("renamed")} }

func (f fixture) newWorkflow() object {
	return workflowBody(idleURL, nil).with(object{"projectId": f.id})
}

// newIntegration is at an address that the guard refuses, so testing it connects to nothing.
func (f fixture) newIntegration() object {
	return object{"projectId": f.id, "name": unique("integration"), "type": "temporal", "config": object{"address": replica.OpsAddr}}
}

func (f fixture) newTrigger() object {
	return triggerBody().with(object{"projectId": f.id, "workflowId": f.idle, "active": true})
}

func (f fixture) body(route string) any {
	if body := routeTable[route].body; body != nil {
		return body(f)
	}
	return nil
}

// fill puts into a route the id of a resource that is made for the purpose.
func (f fixture) fill(route string) string {
	if !strings.Contains(route, "{") {
		return route
	}
	var id string
	switch kind := strings.Split(route, "/")[2]; {
	case kind == "projects":
		id = f.id
	case kind == "runs":
		id = f.as(f.caller).expect(202, f.door.route("fire"), nil).text("runId")
	case kind == "scheduled-starts":
		id = f.as(f.caller).expect(201, "POST /v1/"+kind, f.body("POST /v1/"+kind), keyed()...).text("id")
	case strings.HasSuffix(route, "/fire"):
		id = f.door.id
	case strings.HasSuffix(route, "/backfill"):
		id = f.scheduleDoor(nil, object{"backfill": object{"enabled": true}}).id
	case kind == "config":
		id = f.expect(200, "PUT /v1/config/"+unique("KEY"), object{"value": "v"}).text("key")
	default:
		id = f.create("/v1/"+kind, f.body("POST /v1/"+kind)).text("id")
	}
	return strings.NewReplacer("{id}", id, "{key}", id).Replace(route)
}

type schema struct {
	Ref        string `json:"$ref"`
	Properties map[string]schema
}

type parameter struct{ Name, In string }

type operation struct {
	route       string
	body        schema
	Parameters  []parameter
	RequestBody struct {
		Content map[string]struct{ Schema schema }
	}
}

// operations reads /openapi.json, and requires that it and routeTable have the same routes.
func operations(p project) (all []operation) {
	var document struct {
		Paths      map[string]map[string]operation
		Components struct{ Schemas map[string]schema }
	}
	p.must(p.client.WithKey("").Get(p.Context(), "/openapi.json", &document))
	var resolve func(schema) schema
	resolve = func(s schema) schema {
		if s.Ref != "" {
			s = document.Components.Schemas[strings.TrimPrefix(s.Ref, "#/components/schemas/")]
		}
		for name, property := range s.Properties {
			s.Properties[name] = resolve(property)
		}
		return s
	}
	for path, methods := range document.Paths {
		for method, op := range methods {
			op.route, op.body = strings.ToUpper(method)+" "+path, resolve(op.RequestBody.Content["application/json"].Schema)
			if row, ok := routeTable[op.route]; !ok || (row.body != nil) != (len(op.body.Properties) > 0) {
				p.Fatalf("routeTable has no row for %s, or disagrees on whether it has a body", op.route)
			}
			all = append(all, op)
		}
	}
	p.equal("routes in /openapi.json", len(all), len(routeTable))
	slices.SortFunc(all, func(a, b operation) int { return cmp.Compare(a.route, b.route) })
	return all
}

// aimed is a filled route that also names the fixture's project, if it can in its query.
func (f fixture) aimed(op operation) string {
	if slices.Contains(op.Parameters, parameter{"projectId", "query"}) {
		return f.fill(op.route) + "?projectId=" + f.id
	}
	return f.fill(op.route)
}

func TestEveryRouteAgainstEveryRole(t *testing.T) {
	p := begin(t)
	f := newFixture(p)
	keys := map[string]string{"root": fleet.AdminKey}
	for role := range strings.FieldsSeq(everyone) {
		keys[role] = p.key(role).text("secret")
	}
	keys["caller"] = f.caller
	for _, op := range operations(p) {
		route, roles := f.aimed(op), routeTable[op.route].roles
		p.as("").refused(401, route, f.body(op.route))
		p.as("bk_unknown").refused(401, route, f.body(op.route))
		for role, key := range keys {
			if roles == runItself || role != "root" && !strings.Contains(roles, role) {
				p.as(key).refused(403, route, f.body(op.route), headers(route)...)
			} else if response := p.as(key).send(f.aimed(op), f.body(op.route), headers(route)...); response.Status/100 != 2 {
				t.Errorf("%s as %s: got %d %s", op.route, role, response.Status, response.Body)
			}
		}
	}
}

func TestARunTokenOnlyCompletesItsOwnRun(t *testing.T) {
	p := begin(t)
	f := newFixture(p)
	own := f.fill("POST /v1/runs/{id}/complete")
	run := f.asRun(own)
	for _, op := range operations(p) {
		switch op.route {
		case "GET /v1/projects":
			p.equal("its projects", run.column("/v1/projects", "id"), []string{})
		case "GET /v1/projects/{id}":
			run.refused(404, f.aimed(op), nil)
		default:
			run.refused(403, f.aimed(op), f.body(op.route), headers(op.route)...)
		}
	}
	run.expect(200, own, nil)
}

func TestAnotherProjectIsNotThere(t *testing.T) {
	p := begin(t)
	f, stranger := newFixture(p), newProject(t)
	unscoped := []string{"GET /v1/projects", "POST /v1/projects", "POST /v1/schedules/preview", "GET /v1/fleet", "POST /v1/runs/{id}/complete"}
	for _, op := range operations(p) {
		if !slices.Contains(unscoped, op.route) {
			stranger.refused(404, f.aimed(op), f.body(op.route), headers(op.route)...)
		}
	}
	for _, path := range []string{
		"/v1/config", "/v1/workflows", "/v1/triggers", "/v1/runs", "/v1/dead-letters", "/v1/triggers?workflowId=" + f.run.WorkflowID,
		"/v1/runs?triggerId=" + f.run.TriggerID, "/v1/dead-letters?workflowId=" + f.run.WorkflowID,
		"/v1/scheduled-starts", "/v1/scheduled-starts?triggerId=" + f.door.id, "/v1/audit?subjectId=" + f.door.id,
	} {
		if own, others := list[object](p, path), list[object](stranger, path); len(own) == 0 || len(others) != 0 {
			t.Errorf("%s: the owner sees %d items and the stranger %d", path, len(own), len(others))
		}
	}

	letters := p.column("/v1/dead-letters", "id")
	for _, path := range []string{"dead-letters/replay", "dead-letters/discard", "runs/rerun"} {
		for _, choice := range []object{{"triggerId": f.run.TriggerID}, {"ids": append(letters, f.run.ID)}} {
			p.has(stranger.expect(200, "POST /v1/"+path, choice), object{"count": 0})
		}
	}
	foreign := f.choice().with(object{"toTriggerId": stranger.door(nil, nil).id})
	p.refused(404, "POST /v1/dead-letters/replay", foreign)
	p.root().refused(409, "POST /v1/dead-letters/replay", foreign)
	p.equal("dead letters", p.column("/v1/dead-letters", "id"), letters)

	borrowed := triggerBody().with(object{"projectId": stranger.id, "workflowId": f.idle})
	stranger.refused(404, "POST /v1/triggers", borrowed)
	stranger.refused(404, "PATCH /v1/triggers/"+stranger.create("/v1/triggers", triggerBody()).text("id"), borrowed)
	p.root().badFields("POST /v1/triggers", borrowed, "workflowId")
	stranger.badFields("POST /v1/keys", object{"user": "u", "role": "caller", "triggerIds": []string{f.run.TriggerID}}, "triggerIds[0]")
	stranger.badFields("POST /v1/workflows", workflowBody(idleURL, object{"headers": object{"X-Key": "cfg:" + p.column("/v1/config", "key")[0]}}),
		"target.headers.X-Key")
}
