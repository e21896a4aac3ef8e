// Package targets_test checks the targets, integrations and the rotation of secrets from outside.
package targets_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

// shared is the fleet of the tests that stop no node.
var shared *bed.Bed

func TestMain(m *testing.M) {
	bed.Main(m, bed.Config{Env: []string{"BELFRY_COMMANDS_FILE=../../examples/commands.yaml"}}, 6, func(_ context.Context, b *bed.Bed) error {
		shared = b
		return nil
	})
}

type object = map[string]any

// user calls a fleet's API as its admin.
type user struct {
	*testing.T
	*bed.Bed
	client *bed.Client
}

func onSharedFleet(t *testing.T) user {
	t.Parallel()
	return user{t, shared, shared.Client()}
}

func onOwnFleet(t *testing.T, config bed.Config) user {
	u := user{T: t, Bed: bed.ForTest(t, config)}
	u.must(u.StartFleet(t.Context(), 1, 1))
	u.client = u.Client()
	return u
}

var serial atomic.Int64

func unique(prefix string) string { return fmt.Sprintf("%s-%d", prefix, serial.Add(1)) }

func (u user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u user) start(role bed.Role, name string, env ...string) {
	u.Helper()
	_, err := u.Start(u.Context(), role, name, env...)
	u.must(err)
}

// expect takes a route such as "GET /v1/runs".
func (u user) expect(status int, route string, body any) (answer object) {
	u.Helper()
	method, path, _ := strings.Cut(route, " ")
	var into any
	if status != 204 {
		into = &answer
	}
	u.must(u.client.Call(u.Context(), bed.Request{Method: method, Path: path, Body: body}, status, into))
	return answer
}

func (u user) create(path string, body object) string {
	u.Helper()
	if body["name"] == nil {
		body["name"] = unique("name")
	}
	return u.expect(201, "POST "+path, body)["id"].(string)
}

func (u user) badFields(route string, body object, want ...string) {
	u.Helper()
	var fields []any
	for _, problem := range u.expect(400, route, body)["errors"].([]any) {
		fields = append(fields, problem.(object)["field"])
	}
	u.equal(fields, want)
}

// equal compares two values as JSON.
func (u user) equal(got, want any) {
	u.Helper()
	gotJSON, _ := json.Marshal(got)
	wantJSON, _ := json.Marshal(want)
	if string(gotJSON) != string(wantJSON) {
		u.Errorf("\n got %.1500s\nwant %.1500s", gotJSON, wantJSON)
	}
}

func (u user) mentions(value any, parts ...string) {
	u.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(value), part) {
			u.Errorf("%q is not in %.1000v", part, value)
		}
	}
}

// startOnce makes a trigger that runs the workflow once, soon, and returns its id.
func (u user) startOnce(workflowID string, payload any) string {
	u.Helper()
	project := u.expect(200, "GET /v1/workflows/"+workflowID, nil)["projectId"]
	// A time that has passed when it is saved never runs, so a slow save is made again.
	for lead := 300 * time.Millisecond; lead < bed.Patience; lead *= 2 {
		made := u.expect(201, "POST /v1/triggers", object{
			"projectId": project, "name": unique("once"), "workflowId": workflowID, "active": true, "payload": payload,
			"maxAttempts": 2, "retryDelayMs": 0, "schedule": "@at " + time.Now().Add(lead).UTC().Format("2006-01-02T15:04:05.000Z"),
		})
		if made["nextRunAt"] != nil {
			return made["id"].(string)
		}
	}
	u.Fatal("no trigger got a next run")
	return ""
}

type run struct {
	ID, State, Error string
	FinishedAt       time.Time
	Output           any
	Attempts         []struct{ Worker string }
}

// await waits until a trigger's only run is in a state.
func (u user) await(triggerID, state string) (found run) {
	u.Helper()
	u.must(bed.Eventually(u.Context(), func(ctx context.Context) error {
		runs, err := bed.List[run](ctx, u.client, "/v1/runs?triggerId="+triggerID)
		if err != nil || len(runs) != 1 {
			return errors.Join(err, fmt.Errorf("%d runs", len(runs)))
		}
		if found = runs[0]; found.State != state && found.FinishedAt.IsZero() {
			return fmt.Errorf("the run is %s", found.State)
		}
		return nil
	}))
	if found.State != state {
		u.Fatalf("the run is %s (%s), want %s", found.State, found.Error, state)
	}
	return found
}

func (u user) runOnce(workflowID string, payload any, state string) run {
	u.Helper()
	return u.await(u.startOnce(workflowID, payload), state)
}
