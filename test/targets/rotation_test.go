package targets_test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/secret"
	"github.com/belfry/belfry/test/bed"
)

func TestOldSigningSecretsSignUntilTheirOverlapEnds(t *testing.T) {
	u := onSharedFleet(t)
	sink := bed.SinkForTest(t, nil)
	made := u.expect(201, "POST /v1/workflows", object{"name": "signed", "target": object{"type": "http", "url": sink.URL}})
	id, secrets := made["id"].(string), []string{made["signingSecret"].(string)}
	route := "POST /v1/workflows/" + id + "/rotate-secret"
	rotate := func(body any) {
		rotated := u.expect(200, route, body)
		u.equal(rotated["digest"], made["digest"])
		secrets = append(secrets, rotated["signingSecret"].(string))
	}
	verifying := func() (valid []int) {
		u.runOnce(id, nil, "succeeded")
		arrival := sink.Arrivals()[len(sink.Arrivals())-1]
		for i, text := range secrets {
			hook, err := standardwebhooks.NewWebhook(text)
			if u.must(err); hook.Verify(arrival.Body, arrival.Header) == nil {
				valid = append(valid, i)
			}
		}
		return valid
	}

	u.badFields(route, object{"overlapSeconds": -1}, "overlapSeconds")
	rotate(nil)
	u.equal(verifying(), []int{0, 1})
	u.equal(u.expect(200, "PATCH /v1/workflows/"+id, object{"maxConcurrency": 5})["signingSecret"], nil)
	for range 3 {
		rotate(object{})
	}
	u.expect(409, route, nil)
	u.equal(verifying(), []int{0, 1, 2, 3, 4})
	rotate(object{"overlapSeconds": 0})
	u.equal(verifying(), []int{5})
	rotate(object{"overlapSeconds": 1})
	u.must(bed.Eventually(t.Context(), func(context.Context) error {
		if valid := fmt.Sprint(verifying()); valid != "[6]" {
			return errors.New("these still verify: " + valid)
		}
		return nil
	}))
}

func TestTheEncryptionKeyCanBeRetired(t *testing.T) {
	t.Parallel()
	u, ctx := onOwnFleet(t, bed.Config{}), t.Context()
	oldKey, newKey := u.SecretKey, secret.NewKey()
	restart := func(name, keys string) {
		t.Helper()
		u.must(u.Node(name).Term(ctx))
		u.start(u.Node(name).Role, name, "BELFRY_SECRET_KEY="+keys)
	}
	awaitKeys := func(want int) {
		t.Helper()
		u.must(bed.Eventually(ctx, func(ctx context.Context) error {
			metrics, err := u.Node("scheduler-1").Ops().Do(ctx, bed.Request{Method: http.MethodGet, Path: "/metrics"})
			if !strings.Contains(string(metrics.Body), fmt.Sprintf("\nbelfry_secret_keys_in_use %d\n", want)) {
				return errors.Join(err, fmt.Errorf("the gauge is not %d", want))
			}
			return nil
		}))
	}
	refused := func(keys string) {
		t.Helper()
		node, err := u.Launch(bed.Worker, unique("refused"), "BELFRY_SECRET_KEY="+keys)
		u.must(err)
		u.mentions(node.Wait(ctx), "BELFRY_SECRET_KEY lacks a key")
	}

	sink := bed.SinkForTest(t, nil)
	u.expect(200, "PUT /v1/config/TOKEN", object{"value": "from-config", "devValue": "dev"})
	integration := u.create("/v1/integrations", object{"type": "temporal", "config": object{"address": "temporal.invalid:1", "apiKey": "key"}})
	create := bed.Request{Method: http.MethodPost, Path: "/v1/workflows", Header: http.Header{"Idempotency-Key": {"once"}},
		Body: object{"name": "w", "target": object{"type": "http", "url": sink.URL, "headers": object{"X-A": "cfg:TOKEN"}}}}
	var made, again object
	u.must(u.Client().Call(ctx, create, 201, &made))
	// These take several batches, by their number and by their size.
	for i := range 600 {
		u.expect(200, fmt.Sprint("PUT /v1/config/FILL", i), object{"value": strings.Repeat("x", 10<<10)})
	}

	restart("api", newKey+","+oldKey)
	restart("scheduler-1", newKey+","+oldKey)
	awaitKeys(2)
	refused(newKey)

	// Edits race with the re-encryption, which begins once the last node has the new key first.
	var editing sync.WaitGroup
	var last string
	done := make(chan struct{})
	editing.Go(func() {
		for {
			last = unique("edit")
			if err := u.Client().Call(ctx, bed.Request{Method: http.MethodPut, Path: "/v1/config/FILL599", Body: object{"value": last}}, 200, nil); err != nil {
				t.Error(err)
			}
			select {
			case <-done:
				return
			case <-ctx.Done():
				return
			default:
			}
		}
	})
	t.Cleanup(editing.Wait)
	restart("worker-1", newKey+","+oldKey)
	awaitKeys(1)
	close(done)
	editing.Wait()
	log, err := u.Node("scheduler-1").Log()
	u.must(err)
	u.equal(strings.Count(log, "the others can be removed"), 1)

	conn, err := pgx.Connect(ctx, u.DatabaseURL())
	u.must(err)
	defer conn.Close(ctx)
	raw, _ := base64.StdEncoding.DecodeString(newKey)
	fingerprint := sha256.Sum256(raw)
	rows, _ := conn.Query(ctx, `SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public' AND column_name LIKE 'sealed\_%'`)
	columns, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ Table, Column string }])
	u.must(err)
	for _, c := range columns {
		var resealed *bool
		u.must(conn.QueryRow(ctx, fmt.Sprintf("SELECT bool_and(substr(%s, 1, 4) = $1) FROM %s", c.Column, c.Table), fingerprint[:4]).Scan(&resealed))
		if resealed == nil || !*resealed {
			t.Errorf("%v has no value in this test, or one under the old key", c)
		}
	}

	// A node that was frozen through all this cannot store what nobody could read.
	var stale secret.Keyring
	u.must(stale.UnmarshalText([]byte(oldKey)))
	store, err := db.Open(u.DatabaseURL(), "test", &stale)
	u.must(err)
	defer store.Close()
	if _, err := store.PutConfig(ctx, "default", "TOKEN", "lost", nil); !errors.Is(err, db.ErrUnavailable) {
		t.Errorf("a write under the old key gave %v", err)
	}

	for _, name := range []string{"api", "scheduler-1", "worker-1"} {
		restart(name, newKey)
	}
	refused(oldKey)
	u.must(u.Client().Call(ctx, create, 201, &again))
	u.equal(again, made)
	u.expect(200, "GET /v1/integrations/"+integration, nil)
	u.expect(200, "PATCH /v1/workflows/"+made["id"].(string), object{"target": object{"headers": object{"X-B": "cfg:FILL599"}}})
	_, err = u.Client().WaitBalanced(ctx, 1)
	u.must(err)
	u.runOnce(made["id"].(string), nil, "succeeded")
	header := sink.Arrivals()[0].Header
	u.equal([]string{header.Get("X-A"), header.Get("X-B")}, []string{"from-config", last})
}
