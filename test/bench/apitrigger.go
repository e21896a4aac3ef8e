package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/belfry/belfry/test/bed"
)

// apiTrigger is a Belfry with one `api` trigger. It is fired through fasthttp, since the load
// shares the cores with what is measured.
type apiTrigger struct {
	*belfry
	client        *fasthttp.HostClient
	fireURL       string
	authorization string
}

type apiTriggerBody struct {
	Name       string `json:"name"`
	Type       string `json:"type"`
	WorkflowID string `json:"workflowId"`
	Active     bool   `json:"active"`
}

func startAPITrigger(ctx context.Context, t *trial) (*apiTrigger, error) {
	return newAPITrigger(ctx, t, 1)
}

// openAPITrigger returns a Belfry that takes events, and runs none until startWorker.
func openAPITrigger(ctx context.Context, t *trial) (*apiTrigger, error) {
	return newAPITrigger(ctx, t, 0)
}

func newAPITrigger(ctx context.Context, t *trial, workers int) (*apiTrigger, error) {
	b, err := startFleet(ctx, t, workers)
	if err != nil {
		return nil, err
	}
	var trigger resource
	body := apiTriggerBody{Name: "bench", Type: "api", WorkflowID: b.workflowID, Active: true}
	if err := b.api.Create(ctx, "/v1/triggers", body, &trigger); err != nil {
		return nil, err
	}
	client := &fasthttp.HostClient{Addr: strings.TrimPrefix(b.api.URL, "http://"), ReadTimeout: stallLimit}
	t.onEnd(func() error { client.CloseIdleConnections(); return nil })
	return &apiTrigger{
		belfry: b, client: client,
		fireURL:       b.api.URL + "/v1/triggers/" + trigger.ID + "/fire",
		authorization: "Bearer " + b.bed.AdminKey,
	}, nil
}

func (a *apiTrigger) send(ctx context.Context, seq int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	request.SetRequestURI(a.fireURL)
	request.Header.SetMethod(fasthttp.MethodPost)
	request.Header.SetContentType("application/json")
	request.Header.Set("Authorization", a.authorization)
	request.AppendBodyString(`{"data":`)
	request.AppendBody(data(seq))
	request.AppendBodyString(`}`)
	if err := a.client.Do(request, response); err != nil {
		return fmt.Errorf("fire event %d: %w", seq, err)
	}
	if status := response.StatusCode(); status != fasthttp.StatusAccepted {
		return fmt.Errorf("fire event %d: got %d, want 202: %.2000s", seq, status, response.Body())
	}
	return nil
}

func (a *apiTrigger) fill(ctx context.Context, n int) error {
	return inParallel(ctx, connections, n, a.send)
}

func (a *apiTrigger) startWorker(ctx context.Context, t *trial) error {
	node, err := a.bed.Start(ctx, bed.Worker, "worker-1")
	if err == nil {
		t.logNodes(node)
	}
	return err
}
