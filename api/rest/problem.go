package rest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/belfry/belfry/api"
	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger/input"
)

const problemType = "application/problem+json"

// ProblemDetails is an error as RFC 9457 has it.
type ProblemDetails struct {
	Type   string         `json:"type"`
	Title  string         `json:"title"`
	Status int            `json:"status"`
	Detail string         `json:"detail"`
	Errors input.Problems `json:"errors,omitempty" doc:"With a 400: every bad field"`
}

func newProblem(status int, detail string) *ProblemDetails {
	return &ProblemDetails{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: detail}
}

func badInput(problems input.Problems) *ProblemDetails {
	p := newProblem(http.StatusBadRequest, problems.Error())
	p.Errors = problems
	return p
}

func (p *ProblemDetails) Error() string { return p.Detail }

// GetStatus is for huma.
func (p *ProblemDetails) GetStatus() int { return p.Status }

// ContentType is for huma.
func (p *ProblemDetails) ContentType(string) string { return problemType }

// GetHeaders is for huma.
func (p *ProblemDetails) GetHeaders() http.Header {
	switch p.Status {
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		return http.Header{"Retry-After": {"1"}}
	}
	return nil
}

func (p *ProblemDetails) setHeaders(header http.Header) {
	header.Set("Content-Type", problemType)
	for name, values := range p.GetHeaders() {
		header[name] = values
	}
}

func (p *ProblemDetails) writeBody(w io.Writer) {
	_ = json.NewEncoder(w).Encode(p) // The client has gone.
}

func (p *ProblemDetails) write(w http.ResponseWriter) {
	p.setHeaders(w.Header())
	w.WriteHeader(p.Status)
	p.writeBody(w)
}

// problemOf says what the caller needs to know of an operation's error, and logs the rest.
func (s *server) problemOf(ctx context.Context, err error) *ProblemDetails {
	if problems, ok := errors.AsType[input.Problems](err); ok {
		return badInput(problems)
	}
	if refusal, ok := errors.AsType[*api.Refusal](err); ok {
		return newProblem(refusal.Status, refusal.Message)
	}
	if errors.Is(err, db.ErrUnavailable) {
		s.log.DebugContext(ctx, "a request could not use Postgres", "error", err)
		return newProblem(http.StatusServiceUnavailable, "Postgres is unavailable; try again, and give a POST an Idempotency-Key to make that safe")
	}
	s.log.ErrorContext(ctx, "a request failed", "error", err)
	return newProblem(http.StatusInternalServerError, "the request failed; the API's log says why")
}

// huma has one hook, for the whole program, for the errors that it finds itself: bad
// parameters, and bodies that cannot be read.
func init() {
	huma.NewError = func(status int, message string, errs ...error) huma.StatusError {
		var problems input.Problems
		for _, err := range errs {
			if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
				_, field, _ := strings.Cut(detail.Location, ".")
				problems.Add(field, detail.Message, "send it as /openapi.json describes, or leave it out")
			}
		}
		switch {
		case len(problems) > 0:
			return badInput(problems)
		case status == http.StatusInternalServerError && strings.Contains(message, "request body"):
			status = http.StatusBadRequest
		}
		return newProblem(status, message)
	}
}
