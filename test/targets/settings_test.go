package targets_test

import (
	"testing"
)

func TestATargetHasOnlyItsTypesFields(t *testing.T) {
	u := onSharedFleet(t)
	const url = "http://workflow.invalid/"
	edit := "PATCH /v1/workflows/" + u.create("/v1/workflows", object{"target": object{"type": "http", "url": url, "method": "PUT", "headers": object{"A": "b"}}})
	retarget := func(target object) any { return u.expect(200, edit, object{"target": target})["target"] }

	u.badFields(edit, object{"target": object{"name": "job", "taskQueue": "q"}}, "target.name", "target.taskQueue")
	u.badFields(edit, object{"target": object{"type": "temporal", "url": url}}, "target.url", "target.integrationId", "target.workflowType", "target.taskQueue")
	u.equal(retarget(object{"type": "command", "name": "job"}), object{"type": "command", "name": "job"})
	u.badFields(edit, object{"target": object{"type": "handler"}}, "target.name")
	u.equal(retarget(object{"type": "http", "url": url}), object{"type": "http", "url": url, "method": "POST", "body": "envelope", "completion": "response"})
}

func TestTheDigestCoversTheInputSchema(t *testing.T) {
	u := onSharedFleet(t)
	path := "/v1/workflows/" + u.local("default", "command", "echo")
	plain := u.expect(200, "GET "+path, nil)
	schema := object{"type": "object", "description": "a < b"}
	strict := u.expect(200, "PATCH "+path, object{"inputSchema": schema})
	u.equal(strict["inputSchema"], schema)
	u.equal(u.expect(200, "GET "+path, nil), strict)
	if strict["digest"] == plain["digest"] {
		t.Error("the digest is the same")
	}
	u.badFields("PATCH "+path, object{"inputSchema": object{"type": "thing"}}, "inputSchema")
	u.equal(u.expect(200, "PATCH "+path, object{"inputSchema": nil})["digest"], plain["digest"])
}

func TestIntegrations(t *testing.T) {
	u := onSharedFleet(t)
	u.badFields("POST /v1/integrations", object{"name": "bad", "type": "temporal", "config": object{
		"address": "https://temporal.invalid", "apiKey": "cfg:UNSET", "tls": object{"ca": "text", "key": "[redacted]"},
	}}, "config.address", "config.apiKey", "config.tls.key", "config.tls.ca")
	u.badFields("POST /v1/integrations", object{"name": "bad", "type": "temporal", "config": object{"address": "127.0.0.2:7233"}}, "config.address")

	const address = "temporal.invalid:7233"
	u.expect(200, "PUT /v1/config/DEV_KEY", object{"value": "dev-key"})
	body := object{"name": "cloud", "type": "temporal", "config": object{"address": address, "apiKey": "s3cret"}, "devConfig": object{"address": address, "apiKey": "cfg:DEV_KEY"}}
	made := u.expect(201, "POST /v1/integrations", body)
	path := "/v1/integrations/" + made["id"].(string)
	u.expect(409, "POST /v1/integrations", body)
	u.equal(made["config"], object{"address": address, "namespace": "default", "apiKey": "[redacted]"})
	u.equal(made["devConfig"].(object)["apiKey"], "cfg:DEV_KEY")
	u.equal(u.expect(200, "GET /v1/integrations?name=cloud", nil)["items"], []object{made})
	u.equal(u.expect(200, "PATCH "+path, object{"config": made["config"]})["version"], 2)
	u.mentions(u.expect(409, "DELETE /v1/config/DEV_KEY", nil)["detail"], "integrations", `"cloud"`)

	target := object{"type": "temporal", "integrationId": made["id"], "workflowType": "w", "taskQueue": "q"}
	u.create("/v1/projects", object{"id": "other"})
	u.badFields("POST /v1/workflows", object{"projectId": "other", "name": "borrower", "target": target}, "target.integrationId")
	user := u.create("/v1/workflows", object{"name": "its user", "target": target})
	u.mentions(u.expect(409, "DELETE "+path, nil)["detail"], `"its user"`)
	u.expect(200, "PATCH /v1/workflows/"+user, object{"target": object{"type": "command", "name": "echo"}})
	u.expect(204, "DELETE "+path, nil)
	u.expect(204, "DELETE /v1/config/DEV_KEY", nil)
	u.expect(404, "POST /v1/workflows", object{"name": "late", "target": target})
}
