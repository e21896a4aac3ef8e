package dev

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/belfry/belfry/api"
	"github.com/belfry/belfry/internal/loop"
)

// client calls the stack's own API.
type client struct{ url, key string }

func call[T any](ctx context.Context, c client, method, path, body string) (answer T, err error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Authorization", "Bearer "+c.key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		problem, _ := io.ReadAll(response.Body)
		return answer, fmt.Errorf("%s %s: %s", method, path, problem)
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer, err
}

// awaitFleet returns once there is a leader and every slot has a worker.
func (c client) awaitFleet(ctx context.Context) error {
	for loop.Sleep(ctx, 50*time.Millisecond) {
		fleet, err := call[api.Fleet](ctx, c, http.MethodGet, "/v1/fleet", "")
		owned := 0
		for _, worker := range fleet.Workers {
			owned += worker.Slots
		}
		if err == nil && fleet.Leader != nil && owned == fleet.Slots {
			return nil
		}
	}
	return ctx.Err()
}

// find returns the id of the resource with a name in a collection, or "".
func (c client) find(ctx context.Context, collection, name string) (string, error) {
	page, err := call[api.Page[resource]](ctx, c, http.MethodGet, collection+"?name="+name, "")
	if len(page.Items) == 0 {
		return "", err
	}
	return page.Items[0].ID, nil
}

// save creates or updates the resource with a name. members is the rest of its JSON object.
func (c client) save(ctx context.Context, collection, name, members string) (string, error) {
	id, err := c.find(ctx, collection, name)
	if err != nil {
		return "", err
	}
	method, path := http.MethodPost, collection
	if id != "" {
		method, path = http.MethodPatch, collection+"/"+id
	}
	saved, err := call[resource](ctx, c, method, path, fmt.Sprintf(`{"name": %q, %s}`, name, members))
	return saved.ID, err
}

type resource struct{ ID string }
