package rest

import (
	"context"
	"maps"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/belfry/belfry/api"
	"github.com/belfry/belfry/internal/node"
)

const (
	maxBody      = 1 << 20
	maxBatchBody = 32 << 20
)

// route is what the OpenAPI document says of one operation.
type route struct {
	id, path, summary string
	// status is that of a success, if it is not 200 (or 204, without a body).
	status int
	// body describes the request body. Operations read bodies themselves, with package input.
	body    *huma.Schema
	maxBody int64
	// patience is how much longer than other requests this one may take.
	patience time.Duration
}

// The parts of requests, for huma.
type (
	// ByID is a resource's id in the path.
	ByID struct {
		ID string `path:"id"`
	}
	// JSON is a request body.
	JSON struct {
		RawBody []byte `contentType:"application/json"`
	}
	// Idempotent is the header that every POST takes.
	Idempotent struct {
		Key string `header:"Idempotency-Key" maxLength:"255" doc:"The same request with the same key gets the first answer, for 7 days"`
	}
)

type reply[T any] struct {
	ETag string `header:"ETag" doc:"The version, if the resource has one"`
	Body T
}

func newReply[T any](body T, err error) (*reply[T], error) {
	r := &reply[T]{Body: body}
	switch view := any(&r.Body).(type) {
	case *api.TriggerView:
		r.ETag = `"` + strconv.FormatInt(view.Version, 10) + `"`
	case *api.IntegrationView:
		r.ETag = `"` + strconv.FormatInt(view.Version, 10) + `"`
	case *api.WorkflowView:
		r.ETag = `"` + strconv.FormatInt(view.Version, 10) + `"`
	}
	return r, err
}

// operation is a method of api.Service that takes one argument.
type operation[In, Out any] func(*api.Service, context.Context, api.Caller, In) (Out, error)

func register[In, Out any](s *server, method string, r route, handle func(context.Context, api.Caller, *In) (*Out, error)) {
	tag, _, _ := strings.Cut(strings.TrimPrefix(r.path, "/v1/"), "/")
	op := huma.Operation{
		OperationID: r.id, Method: method, Path: r.path, Summary: r.summary, Tags: []string{tag}, DefaultStatus: r.status,
		SkipValidateBody: true, MaxBodyBytes: max(r.maxBody, maxBody), BodyReadTimeout: time.Minute,
	}
	if r.body != nil {
		op.RequestBody = &huma.RequestBody{}
	}
	huma.Register(s.huma, op, func(ctx context.Context, in *In) (*Out, error) {
		call, cancel := context.WithTimeout(ctx, node.CallTimeout+r.patience)
		defer cancel()
		out, err := handle(call, ctx.Value(callerKey{}).(api.Caller), in)
		if err != nil {
			return nil, s.problemOf(ctx, err)
		}
		return out, nil
	})
	if r.body != nil {
		op.RequestBody.Content["application/json"].Schema = r.body
	}
	for _, code := range []string{"2xx", "4xx", "5xx"} {
		s.requests.WithLabelValues(r.id, code)
	}
	s.duration.WithLabelValues(r.id)
}

func list[Query, Out any](s *server, r route, op operation[Query, Out]) {
	register(s, http.MethodGet, r, func(ctx context.Context, c api.Caller, q *Query) (*reply[Out], error) {
		return newReply(op(s.service, ctx, c, *q))
	})
}

func get[Out any](s *server, r route, op operation[string, Out]) {
	register(s, http.MethodGet, r, func(ctx context.Context, c api.Caller, in *ByID) (*reply[Out], error) {
		return newReply(op(s.service, ctx, c, in.ID))
	})
}

// post is for a POST with a body.
func post[Out any](s *server, r route, op operation[[]byte, Out]) {
	postKeyed(s, r, func(tx *api.Service, ctx context.Context, c api.Caller, a api.Action) (Out, error) {
		return op(tx, ctx, c, a.Body)
	})
}

// postKeyed is post for an operation that also wants the idempotency key.
func postKeyed[Out any](s *server, r route, op operation[api.Action, Out]) {
	register(s, http.MethodPost, r, func(ctx context.Context, c api.Caller, in *struct {
		Idempotent
		JSON
	}) (*reply[Out], error) {
		return once(ctx, s, c, r, api.Action{IdempotencyKey: in.Key, Body: in.RawBody}, op)
	})
}

func once[Out any](ctx context.Context, s *server, c api.Caller, r route, a api.Action, op operation[api.Action, Out]) (*reply[Out], error) {
	request := api.Request{IdempotencyKey: a.IdempotencyKey, Route: r.id + "/" + a.ID, Body: a.Body}
	return newReply(api.Once(ctx, s.service, c, request, func(tx *api.Service) (Out, error) { return op(tx, ctx, c, a) }))
}

// act is for a POST that does something to one resource, and has no body.
func act[Out any](s *server, r route, op operation[string, Out]) {
	register(s, http.MethodPost, r, func(ctx context.Context, c api.Caller, in *struct {
		Idempotent
		ByID
	}) (*reply[Out], error) {
		return once(ctx, s, c, r, api.Action{ID: in.ID, IdempotencyKey: in.Key}, func(tx *api.Service, ctx context.Context, c api.Caller, a api.Action) (Out, error) {
			return op(tx, ctx, c, a.ID)
		})
	})
}

// actWith is for a POST about one resource, whose body may be left out.
func actWith[Out any](s *server, r route, op operation[api.Action, Out]) {
	register(s, http.MethodPost, r, func(ctx context.Context, c api.Caller, in *struct {
		Idempotent
		ByID
		JSON
	}) (*reply[Out], error) {
		return once(ctx, s, c, r, api.Action{ID: in.ID, IdempotencyKey: in.Key, Body: in.RawBody}, op)
	})
	s.huma.OpenAPI().Paths[r.path].Post.RequestBody.Required = false
}

func patch[Out any](s *server, r route, op operation[api.Edit, Out]) {
	r.body = s.allOptional(r.body)
	register(s, http.MethodPatch, r, func(ctx context.Context, c api.Caller, in *struct {
		ByID
		JSON
		IfMatch string `header:"If-Match" doc:"The version that a trigger or workflow must still have"`
	}) (*reply[Out], error) {
		return newReply(op(s.service, ctx, c, api.Edit{ID: in.ID, IfMatch: in.IfMatch, Body: in.RawBody}))
	})
}

func remove(s *server, r route, op func(*api.Service, context.Context, api.Caller, string) error) {
	register(s, http.MethodDelete, r, func(ctx context.Context, c api.Caller, in *ByID) (*struct{}, error) {
		return nil, op(s.service, ctx, c, in.ID)
	})
}

func schemaOf[T any](s *server) *huma.Schema {
	return s.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
}

// allOptional makes the schema of a PATCH from that of the settings. It drops the defaults,
// which a generated client would send in place of what is stored.
func (s *server) allOptional(schema *huma.Schema) *huma.Schema {
	if schema.Ref != "" {
		schema = s.huma.OpenAPI().Components.Schemas.SchemaFromRef(schema.Ref)
	}
	optional := *schema
	optional.Required, optional.Default, optional.Properties = nil, nil, maps.Clone(schema.Properties)
	for name, property := range optional.Properties {
		optional.Properties[name] = s.allOptional(property)
	}
	return &optional
}
