package bed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// transport takes no proxy from the environment, and keeps a connection for each of many callers.
var transport = &http.Transport{MaxIdleConnsPerHost: 256}

// Client calls a JSON API. It follows no redirect, and is safe for concurrent use.
type Client struct {
	// URL is the scheme, host and port.
	URL string
	key string
}

// NewClient returns a client that sends key as its bearer key, or none if key is empty.
func NewClient(url, key string) *Client { return &Client{URL: url, key: key} }

// WithKey returns a client for the same server with another key, or with none.
func (c *Client) WithKey(key string) *Client { return NewClient(c.URL, key) }

// Request is one call.
type Request struct {
	Method string
	// Path may include a query.
	Path string
	// Body is sent as it is if it is a string or []byte, and else as JSON. Nil sends none.
	Body any
	// Header overrides the client's own Authorization and Content-Type.
	Header http.Header
}

// Response is a whole answer.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Decode reads the body as JSON.
func (r Response) Decode(into any) error {
	if err := json.Unmarshal(r.Body, into); err != nil {
		return fmt.Errorf("decode %.500q: %w", r.Body, err)
	}
	return nil
}

// Do sends a request. No status is an error.
func (c *Client) Do(ctx context.Context, r Request) (Response, error) {
	if c.URL == "" {
		return Response{}, errors.New("no API node is running")
	}
	body, err := encode(r.Body)
	if err != nil {
		return Response{}, err
	}
	ctx, cancel := bounded(ctx)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, r.Method, c.URL+r.Path, bytes.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	if r.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	for name, values := range r.Header {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return Response{}, fmt.Errorf("%s %s: %w", r.Method, request.URL, err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return Response{Status: response.StatusCode, Header: response.Header, Body: answer}, err
}

func encode(body any) ([]byte, error) {
	switch body := body.(type) {
	case nil:
		return nil, nil
	case []byte:
		return body, nil
	case string:
		return []byte(body), nil
	default:
		return json.Marshal(body)
	}
}

// Call sends a request, requires a status, and decodes the answer unless into is nil.
func (c *Client) Call(ctx context.Context, r Request, status int, into any) error {
	response, err := c.Do(ctx, r)
	switch {
	case err != nil:
		return err
	case response.Status != status:
		return fmt.Errorf("%s %s: got %d, want %d: %.2000s", r.Method, r.Path, response.Status, status, response.Body)
	case into == nil:
		return nil
	}
	return response.Decode(into)
}

// Get is a Call that reads path and requires 200.
func (c *Client) Get(ctx context.Context, path string, into any) error {
	return c.Call(ctx, Request{Method: http.MethodGet, Path: path}, http.StatusOK, into)
}

// Create is a Call that posts body and requires 201.
func (c *Client) Create(ctx context.Context, path string, body, into any) error {
	return c.Call(ctx, Request{Method: http.MethodPost, Path: path, Body: body}, http.StatusCreated, into)
}

// List reads every page of a list. Filters and `limit` go in the path's query.
func List[Item any](ctx context.Context, c *Client, path string) ([]Item, error) {
	next, err := url.Parse(path)
	if err != nil {
		return nil, err
	}
	query := next.Query()
	var items []Item
	for {
		var page struct {
			Items      []Item `json:"items"`
			NextCursor string `json:"nextCursor"`
		}
		if err := c.Get(ctx, next.String(), &page); err != nil {
			return nil, err
		}
		items = append(items, page.Items...)
		if page.NextCursor == "" {
			return items, nil
		}
		query.Set("cursor", page.NextCursor)
		next.RawQuery = query.Encode()
	}
}
