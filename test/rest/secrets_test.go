package rest_test

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/localpg"
	"github.com/belfry/belfry/test/bed"
)

func TestRevokedKeyStopsOnEveryReplica(t *testing.T) {
	p := begin(t)
	key := p.key("viewer")
	here, there := p.as(key.text("secret")), p.onReplica(key.text("secret"))
	here.get("/v1/triggers")
	there.get("/v1/triggers")
	p.expect(204, "DELETE /v1/keys/"+key.text("id"), nil)
	revoked := time.Now()
	here.refused(401, "GET /v1/triggers", nil)
	p.must(bed.Eventually(t.Context(), func(ctx context.Context) error {
		late := time.Since(revoked) > 5*time.Second
		err := there.client.Call(ctx, bed.Request{Method: http.MethodGet, Path: "/v1/triggers"}, 401, nil)
		if err != nil && late {
			t.Fatalf("more than 5 s after the revocation: %v", err)
		}
		return err
	}))
}

func TestSecretsAppearNowhere(t *testing.T) {
	p := begin(t)
	literal, escaped, config, dev := rand.Text(), rand.Text(), rand.Text(), rand.Text()
	sink := bed.SinkForTest(t, nil)
	p.expect(200, "PUT /v1/config/TOKEN", object{"value": config, "devValue": dev})
	body := workflowBody(sink.URL, object{"headers": object{
		"Authorization": "Bearer " + literal, "X-Config": "cfg:TOKEN", "X-Escaped": escaped + `&"/` + escaped,
	}})
	workflow := p.expect(201, "POST /v1/workflows", body, "Idempotency-Key", "kept")
	key := p.expect(201, "POST /v1/keys", object{"user": "u", "role": "viewer"}, "Idempotency-Key", "kept")
	signing := strings.TrimPrefix(workflow.text("signingSecret"), "whsec_")
	sink.Handle(func(w http.ResponseWriter, _ *http.Request, a bed.Arrival) {
		w.WriteHeader(http.StatusUnauthorized)
		_ = json.NewEncoder(w).Encode(object{"a token": literal, "headers": a.Header, "signing": signing})
	})
	trigger := p.startOnce(workflow, object{"maxAttempts": 2, "retryDelayMs": 0})
	failed := p.await(trigger, "failed")
	p.mentions(string(failed.Output), "[redacted]", "Webhook-Id")
	p.as(key.text("secret")).get("/v1/triggers")

	places := map[string]string{}
	workflowPath := "/v1/workflows/" + workflow.text("id")
	for _, path := range []string{
		"/v1/workflows", workflowPath, "/v1/config", "/v1/keys", "/v1/keys/" + key.text("id"), "/v1/triggers",
		"/v1/runs", "/v1/runs/" + failed.ID, "/v1/dead-letters",
	} {
		places[path] = fmt.Sprint(p.get(path))
	}
	places["an edit"] = fmt.Sprint(p.expect(200, "PATCH "+workflowPath, object{"name": "edited"}))
	places["a config edit"] = fmt.Sprint(p.expect(200, "PUT /v1/config/TOKEN", object{"value": config, "devValue": dev}))
	places["errors"] = fmt.Sprint(
		p.refused(400, "PATCH "+workflowPath, object{"target": object{
			"url": "http://user:" + literal + "@host/", "headers": object{"A": literal + "\n", "B": []string{literal}},
		}}),
		p.refused(400, "PUT /v1/config/TOKEN", `{"value": "`+config+`" oops}`),
		p.as(key.text("secret")+"x").refused(401, "GET /v1/triggers", nil))
	for _, node := range fleet.Nodes() {
		log, err := node.Log()
		p.must(err)
		if places["the log of "+node.Name] = log; node.Name == "api" || node.Name == "worker-1" || node.Name == "scheduler-1" {
			places["the metrics of "+node.Name] = string(project{t, p.id, node.Ops()}.send("GET /metrics", nil).Body)
		}
	}
	programs, err := localpg.Find(t.Context())
	p.must(err)
	dump, err := exec.CommandContext(t.Context(), filepath.Join(programs, "pg_dump"), fleet.DatabaseURL()).Output()
	p.must(err)
	places["the dump"] = string(dump)
	p.mentions(places["the dump"], failed.ID, hex.EncodeToString([]byte("Webhook-Id")))

	rawSigning, err := base64.StdEncoding.DecodeString(signing)
	p.must(err)
	for name, secret := range map[string]string{
		"a header": literal, "a header that JSON escapes": escaped, "app config": config, "the dev value": dev, "a key": key.text("secret"),
		"the signing secret": signing, "the signing key": string(rawSigning), "the admin key": fleet.AdminKey, "the secret key": fleet.SecretKey,
	} {
		for place, text := range places {
			if strings.Contains(text, secret) || strings.Contains(text, hex.EncodeToString([]byte(secret))) {
				t.Errorf("%s is in %s", name, place)
			}
		}
	}
}
