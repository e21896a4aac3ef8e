package rest_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
)

func TestErrorsAreProblems(t *testing.T) {
	p := begin(t)
	p.refused(404, "GET /v1/nothing", nil)
	for _, kind := range []string{"triggers", "workflows", "runs", "keys", "projects"} {
		p.refused(404, "GET /v1/"+kind+"/no-such-id", nil)
		p.refused(404, "GET /v1/"+kind+"/019a0000-0000-7000-8000-000000000000", nil)
	}
	p.refused(405, "PUT /v1/triggers", object{})
	p.mentions(p.send("PUT /v1/triggers", nil).Header.Get("Allow"), "GET", "POST")
	p.refused(413, "POST /v1/triggers", triggerBody().with(object{"description": strings.Repeat("x", 1<<20)}))
	for _, body := range []string{"", "null", "[]", `{"name":`, `{} {}`, "name=x", "{\"name\":\"caf\xe9\"}"} {
		p.refused(400, "POST /v1/triggers", body)
	}
}

func TestEveryBadFieldIsListedAndNothingIsSaved(t *testing.T) {
	p := begin(t)
	trigger := object{
		"name": "x", "description": strings.Repeat("é", 2001), "schedule": "* * *", "timezone": "Mars/Olympus", "active": "yes",
		"maxAttempts": 6, "retryDelayMs": -1, "payload": strings.Repeat("x", 256<<10), "paused": true, "max_attempts": 1,
	}
	workflow := object{"name": "belfry.mine", "timeoutMs": 1.5, "maxConcurrency": 0, "target": object{
		"type": "ftp", "url": "example.com", "method": "YELL", "body": "all", "extra": 1,
		"headers": object{"Bad Name": "x", "X-Split": "a\r\nb", "X-Config": "cfg:UNSET", "Webhook-Id": "x", "X-Number": 1},
	}}
	workflowFields := []string{
		"name", "timeoutMs", "maxConcurrency", "target.type", "target.url", "target.method", "target.body", "target.extra", "target.headers.Bad Name",
		"target.headers.X-Split", "target.headers.X-Config", "target.headers.Webhook-Id", "target.headers.X-Number",
	}
	p.create("/v1/triggers", triggerBody().with(object{"name": "ok", "description": strings.Repeat("é", 2000)}))
	p.workflow(idleURL, nil)
	for _, c := range []struct {
		path   string
		body   object
		fields []string
	}{{"/v1/triggers", trigger, slices.Collect(maps.Keys(trigger))}, {"/v1/workflows", workflow, workflowFields}} {
		before := list[object](p, c.path)
		p.badFields("POST "+c.path, c.body, c.fields...)
		p.badFields("PATCH "+c.path+"/"+before[0].text("id"), c.body, c.fields...)
		p.equal(c.path, list[object](p, c.path), before)
	}
	p.badFields("POST /v1/triggers", object{}, "name", "schedule")
	p.badFields("POST /v1/workflows", object{}, "name", "target")
	p.badFields("POST /v1/keys", object{"role": "owner"}, "user", "role")
	p.badFields("POST /v1/keys", object{"user": "u", "role": "caller", "triggerIds": []string{"unknown"}}, "triggerIds[0]")
	p.badFields("PUT /v1/config/a%20b", object{}, "key", "value")
	p.root().badFields("POST /v1/projects", object{"id": "Not a slug"}, "id")
}

var oddText = []string{
	"", " ", "\x00", "\n", "-1", "0", "99999999999999999999", "1e999", "%", `\`, "'; --", "../..", "💥", "cfg:", "cfg:\x00", "[redacted]",
	"00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff", "http://[", "http://a:0",
	"0000-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "@at 0000-01-01T00:00:00+23:59", "@at 9999-12-31T23:59:59-23:59",
	"@every 2562047h", "@every -1s", "TZ=", strings.Repeat("長", 3000),
}

var oddJSON = []string{
	"null", "true", "-1", "0.5", "1e999", "9223372036854775808", "[]", "[null]", "[[]]", "{}", `{"":null}`, `{"\u0000":"\u0000"}`, `"\ud800"`,
}

// mutations calls visit with body changed in one place, for each field of the schema.
func mutations(s schema, body object, visit func(put func(value any) object)) {
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		visit(func(value any) object { return body.with(object{name: value}) })
		if inner, ok := body[name].(object); ok {
			mutations(s.Properties[name], inner, func(put func(any) object) {
				visit(func(value any) object { return body.with(object{name: put(value)}) })
			})
		}
	}
}

func TestNoInputGetsA500(t *testing.T) {
	p := begin(t)
	f := newFixture(p)
	var values []any
	for _, text := range oddText {
		values = append(values, text)
	}
	for _, text := range oddJSON {
		values = append(values, json.RawMessage(text))
	}
	texts := append(slices.Clone(oddText), "\xff")
	random := rand.New(rand.NewPCG(1, 2))

	for _, op := range operations(p) {
		row, caller := routeTable[op.route], p
		route := f.fill(op.route)
		switch row.roles {
		case "":
			caller = p.root()
		case runItself:
			caller = f.asRun(route)
		}
		try := func(route string, body any, header ...string) {
			if response := caller.send(route, body, append(headers(route), header...)...); response.Status >= 500 || len(response.Body) > 0 && !json.Valid(response.Body) {
				text, _ := json.Marshal(body)
				t.Errorf("%.200s %.300s %.100q: got %d %.300s", route, text, header, response.Status, response.Body)
			}
		}
		for _, parameter := range op.Parameters {
			for _, text := range texts {
				switch {
				case parameter.In == "query":
					try(route+"?"+parameter.Name+"="+url.QueryEscape(text), f.body(op.route))
				case parameter.In == "path" && text != "":
					try(strings.Replace(op.route, "{"+parameter.Name+"}", url.PathEscape(text), 1), f.body(op.route))
				case parameter.In == "header" && !strings.ContainsAny(text, "\x00\n"):
					try(route, f.body(op.route), parameter.Name, text)
				}
			}
		}
		if row.body == nil {
			continue
		}
		for _, value := range values {
			mutations(op.body, row.body(f), func(put func(any) object) {
				body := put(value)
				if name, ok := body["name"].(string); ok && name != value {
					body["name"] = unique("odd")
				}
				if random.IntN(4) == 0 && strings.HasPrefix(route, "POST") {
					try(route, body, "Idempotency-Key", unique("key"))
				} else {
					try(route, body)
				}
			})
		}
	}
	for _, path := range []string{"/v1/triggers", "/v1/workflows", "/v1/keys", "/v1/config", "/v1/runs", "/v1/scheduled-starts", "/v1/audit"} {
		list[object](p, path+"?limit=1000")
	}
}

func TestDeepPayloadIsRefusedOrStaysReadable(t *testing.T) {
	p := begin(t)
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	p.badFields("POST /v1/triggers", `{"name":"deep","schedule":"@daily","payload":`+nested(9999)+`}`, "payload")
	trigger := p.startOnce(p.workflow(p.answering(200, "").URL, nil), object{"payload": json.RawMessage(nested(1000))})
	p.equal("input", string(p.await(trigger, "succeeded").Input[0].Data), nested(1000))
}
