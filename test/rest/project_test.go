package rest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

// object is a JSON object.
type object map[string]any

// UnmarshalJSON keeps numbers as they are written.
func (o *object) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode((*map[string]any)(o))
}

func (o object) text(name string) string {
	text, _ := o[name].(string)
	return text
}

func (o object) with(more object) object {
	merged := maps.Clone(o)
	maps.Copy(merged, more)
	return merged
}

// project is one test's own project, and a key to call the API with: at first its admin's.
type project struct {
	*testing.T
	id     string
	client *bed.Client
}

var serial atomic.Int64

func unique(prefix string) string { return fmt.Sprintf("%s-%d", prefix, serial.Add(1)) }

// begin starts a parallel test.
func begin(t *testing.T) project {
	t.Parallel()
	return newProject(t)
}

func newProject(t *testing.T) project {
	p := project{t, unique("project"), fleet.Client()}
	p.create("/v1/projects", object{"id": p.id})
	return p.as(p.create("/v1/keys", object{"projectId": p.id, "user": "owner", "role": "admin"}).text("secret"))
}

func (p project) as(key string) project { return project{p.T, p.id, p.client.WithKey(key)} }

func (p project) root() project { return p.as(fleet.AdminKey) }

func (p project) onReplica(key string) project {
	return project{p.T, p.id, fleet.ClientOf(replica).WithKey(key)}
}

func (p project) key(role string) object {
	return p.create("/v1/keys", object{"user": role, "role": role})
}

func (p project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// send takes a route such as "GET /v1/runs", and headers as name and value in turn.
func (p project) send(route string, body any, header ...string) bed.Response {
	p.Helper()
	method, path, _ := strings.Cut(route, " ")
	request := bed.Request{Method: method, Path: path, Body: body, Header: http.Header{}}
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := p.client.Do(p.Context(), request)
	if err != nil {
		p.Errorf("%.200s: %v", route, err)
	}
	return response
}

func (p project) expect(status int, route string, body any, header ...string) (answer object) {
	p.Helper()
	response := p.send(route, body, header...)
	if response.Status != status {
		p.Fatalf("%.200s: got %d, want %d: %.1000s", route, response.Status, status, response.Body)
	}
	if status != http.StatusNoContent {
		p.must(response.Decode(&answer))
	}
	return answer
}

func (p project) get(path string) object {
	p.Helper()
	return p.expect(200, "GET "+path, nil)
}

func (p project) create(path string, body any) object {
	p.Helper()
	return p.expect(201, "POST "+path, body)
}

// column reads one field of every item of a list, through all its pages.
func (p project) column(path, field string) []string {
	p.Helper()
	values := []string{}
	for _, item := range list[object](p, path) {
		values = append(values, item.text(field))
	}
	return values
}

func list[T any](p project, path string) []T {
	p.Helper()
	items, err := bed.List[T](p.Context(), p.client, path)
	p.must(err)
	return items
}

// equal compares two values as JSON.
func (p project) equal(what string, got, want any) {
	p.Helper()
	gotJSON, _ := json.Marshal(got)
	wantJSON, _ := json.Marshal(want)
	if string(gotJSON) != string(wantJSON) {
		p.Errorf("%s:\n got %.1500s\nwant %.1500s", what, gotJSON, wantJSON)
	}
}

func (p project) has(got, want object) {
	p.Helper()
	for name, value := range want {
		if _, ok := got[name]; !ok {
			p.Errorf("%s is missing from %v", name, got)
		}
		p.equal(name, got[name], value)
	}
}

func (p project) mentions(text string, parts ...string) {
	p.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			p.Errorf("%q is not in %.1000q", part, text)
		}
	}
}

type problem struct {
	Type, Title, Detail string
	Status              int
	Errors              []struct{ Field, Cause, Fix string }
}

// refused requires an RFC 9457 problem.
func (p project) refused(status int, route string, body any, header ...string) (got problem) {
	p.Helper()
	response := p.send(route, body, header...)
	if response.Decode(&got) != nil || response.Status != status || got.Status != status ||
		response.Header.Get("Content-Type") != "application/problem+json" || got.Type == "" || got.Title == "" || got.Detail == "" {
		p.Errorf("%.200s: got %d %.1000s, want a problem with %d", route, response.Status, response.Body, status)
	}
	return got
}

// badFields requires a 400 that lists just these fields, each with a cause and a fix.
func (p project) badFields(route string, body any, want ...string) {
	p.Helper()
	var fields []string
	for _, e := range p.refused(400, route, body).Errors {
		if fields = append(fields, e.Field); e.Cause == "" || e.Fix == "" {
			p.Errorf("%s: %+v lacks a cause or a fix", route, e)
		}
	}
	p.equal(route+": bad fields", slices.Sorted(slices.Values(fields)), slices.Sorted(slices.Values(want)))
}

// together makes n requests at once.
func together(n int, send func(i int) bed.Response) []bed.Response {
	responses := make([]bed.Response, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { responses[i] = send(i) })
	}
	wg.Wait()
	return responses
}

func statuses(responses []bed.Response) map[int]int {
	counts := map[int]int{}
	for _, response := range responses {
		counts[response.Status]++
	}
	return counts
}

// idleURL is the target of workflows that no test starts.
const idleURL = "http://workflow.invalid/run"

func triggerBody() object { return object{"name": unique("trigger"), "schedule": "@yearly"} }

func workflowBody(url string, target object) object {
	return object{"name": unique("workflow"), "target": object{"type": "http", "url": url}.with(target)}
}

func (p project) workflow(url string, target object) object {
	p.Helper()
	return p.create("/v1/workflows", workflowBody(url, target))
}

// startOnce makes a trigger that runs once, soon. A raw payload is sent as it is written.
func (p project) startOnce(workflow, settings object) object {
	p.Helper()
	// A time that has passed when it is saved never runs, so a slow save is made again.
	for lead := 300 * time.Millisecond; lead < bed.Patience; lead *= 2 {
		at := time.Now().Add(lead).UTC().Format("2006-01-02T15:04:05.000Z")
		body := object{"name": unique("once"), "schedule": "@at " + at, "workflowId": workflow["id"], "active": true}.with(settings)
		raw, isRaw := body["payload"].(json.RawMessage)
		if isRaw {
			body["payload"] = "RAW"
		}
		text, err := json.Marshal(body)
		p.must(err)
		if made := p.create("/v1/triggers", strings.Replace(string(text), `"RAW"`, string(raw), 1)); made["nextRunAt"] != nil {
			return made
		}
	}
	p.Fatal("no trigger got a next run")
	return nil
}

type run struct {
	ID, TriggerID, WorkflowID, State, Error string
	ScheduledAt, StartedAt, FinishedAt      time.Time
	RetryAt                                 time.Time
	Input                                   []bed.Event
	Output                                  json.RawMessage
	OutputBase64                            []byte
	OutputTruncated                         bool
	Usage                                   map[string]int
	Count                                   int
	Attempts                                []struct {
		Worker, Error string
		Status        int
	}
}

// await waits until a trigger's only run is in a state.
func (p project) await(trigger object, state string) (found run) {
	p.Helper()
	p.must(bed.Eventually(p.Context(), func(ctx context.Context) error {
		runs, err := bed.List[run](ctx, p.client, "/v1/runs?triggerId="+trigger.text("id"))
		if p.must(err); len(runs) != 1 {
			return fmt.Errorf("%d runs", len(runs))
		}
		if found = runs[0]; found.State != state && found.FinishedAt.IsZero() {
			return fmt.Errorf("the run is %s", found.State)
		}
		return nil
	}))
	if found.State != state {
		p.Fatalf("the run is %s (%s), want %s", found.State, found.Error, state)
	}
	return found
}

// answering starts a sink that always gives one reply, with headers as name and value in turn.
func (p project) answering(status int, body string, header ...string) *bed.Sink {
	return bed.SinkForTest(p, func(w http.ResponseWriter, _ *http.Request, _ bed.Arrival) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}
