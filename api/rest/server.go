// Package rest is the HTTP face of the operations: routes, status codes, RFC 9457 problems
// and the OpenAPI document.
package rest

import (
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/belfry/belfry/api"
	"github.com/belfry/belfry/internal/node"
	"github.com/belfry/belfry/internal/telemetry"
	"github.com/belfry/belfry/internal/version"
	"github.com/belfry/belfry/trigger/input"
)

type server struct {
	service *api.Service
	log     *slog.Logger
	mux     *http.ServeMux
	huma    huma.API

	requests *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

// NewHandler serves /v1, /openapi.json, /livez and /readyz.
func NewHandler(service *api.Service, n *node.Node, publicURL string) http.Handler {
	config := huma.DefaultConfig("Belfry", version.String())
	// The stock docs page loads scripts from elsewhere, and the hooks add $schema to every reply.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	// huma's own route fills its cache of the document without a lock.
	config.OpenAPIPath = ""
	config.Servers = []*huma.Server{{URL: publicURL}}
	config.FieldsOptionalByDefault = true
	config.RejectUnknownQueryParameters = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"key": {}}}

	s := &server{service: service, log: n.Log, mux: http.NewServeMux()}
	s.requests = n.Metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "belfry_api_requests_total", Help: "API requests, by operation and class of status.",
	}, []string{"operation", "code"})
	s.duration = n.Metrics.NewHistogramVec(prometheus.HistogramOpts{
		Name: "belfry_api_request_duration_seconds", Help: "How long API requests took.",
	}, []string{"operation"})
	s.huma = humago.New(s.mux, config)
	s.huma.UseMiddleware(s.measure, s.admit)
	s.addRoutes()
	s.addTargetRoutes()
	s.addDocument()
	s.mux.HandleFunc("/", s.refuseRoute)
	telemetry.AddHealth(s.mux, n.Ready)
	return s
}

func (s *server) addDocument() {
	render := sync.OnceValues(s.huma.OpenAPI().MarshalJSON)
	s.mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, r *http.Request) {
		document, err := render()
		if err != nil {
			s.problemOf(r.Context(), err).write(w)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(document) // The client has gone.
	})
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	s.mux.ServeHTTP(w, r)
}

// refuseRoute answers what no route takes. The mux would do so in plain text.
func (s *server) refuseRoute(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodDelete, http.MethodGet, http.MethodHead, http.MethodPatch, http.MethodPost, http.MethodPut} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != r.Pattern {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		newProblem(http.StatusNotFound, "there is no such route; /openapi.json lists them").write(w)
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	newProblem(http.StatusMethodNotAllowed, "this route takes "+w.Header().Get("Allow")).write(w)
}

func (s *server) measure(ctx huma.Context, next func(huma.Context)) {
	began := time.Now()
	next(ctx)
	operation := ctx.Operation().OperationID
	s.requests.WithLabelValues(operation, strconv.Itoa(ctx.Status()/100)+"xx").Inc()
	s.duration.WithLabelValues(operation).Observe(time.Since(began).Seconds())
}

type callerKey struct{}

// admit authenticates a request before its body is read.
func (s *server) admit(ctx huma.Context, next func(huma.Context)) {
	scheme, key, _ := strings.Cut(ctx.Header("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		key = ""
	}
	caller, err := s.service.Authenticate(ctx.Context(), strings.TrimSpace(key))
	if err == nil {
		err = checkURL(ctx.URL())
	}
	if err != nil {
		p := s.problemOf(ctx.Context(), err)
		_, w := humago.Unwrap(ctx)
		p.setHeaders(w.Header())
		ctx.SetStatus(p.Status)
		p.writeBody(w)
		return
	}
	next(huma.WithValue(ctx, callerKey{}, caller))
}

// checkURL keeps out of every path and query what is not text, and a query that would be
// read only in part.
func checkURL(u url.URL) error {
	isText := func(s string) bool { return utf8.ValidString(s) && !strings.ContainsRune(s, 0) }
	const cause, fix = "it holds a NUL or bytes that are not UTF-8", "remove them"
	var problems input.Problems
	if !isText(u.Path) {
		problems.Add("path", cause, fix)
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		problems.Add("query", err.Error(), "percent-encode its values")
	}
	for name, values := range query {
		if len(values) > 1 {
			problems.Add(name, "it is given more than once", "give one value")
		} else if !isText(values[0]) {
			problems.Add(name, cause, fix)
		}
	}
	return problems.Err()
}
