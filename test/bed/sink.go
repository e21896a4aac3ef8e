package bed

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Arrival is one request that reached a Sink.
type Arrival struct {
	At     time.Time
	Method string
	// Path includes the query.
	Path   string
	Header http.Header
	Body   []byte
	// Envelope is zero if the body is not one.
	Envelope Envelope
}

// Lateness is how long after its due time a timed run arrived. It is negative for an early one.
func (a Arrival) Lateness() time.Duration { return a.At.Sub(a.Envelope.ScheduledAt) }

// Handler answers an arrival that has already been recorded. The request's context ends when the
// caller hangs up or the sink closes.
type Handler func(w http.ResponseWriter, r *http.Request, a Arrival)

// Sink stands in for a workflow: an HTTP server on loopback that records every request.
type Sink struct {
	// URL is the scheme, host and port. Every path is served.
	URL string

	server *http.Server
	served chan struct{}

	mu       sync.Mutex
	handler  Handler
	arrivals []Arrival
	// changed is closed and replaced on each arrival.
	changed chan struct{}
}

// NewSink starts a sink. With a nil handler it answers 200 at once.
func NewSink(handler Handler) (*Sink, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Sink{
		URL: "http://" + listener.Addr().String(), handler: handler,
		served: make(chan struct{}), changed: make(chan struct{}),
	}
	s.server = &http.Server{Handler: http.HandlerFunc(s.receive)}
	go func() {
		defer close(s.served)
		_ = s.server.Serve(listener) // returns only on Close
	}()
	return s, nil
}

// Close stops listening and drops open connections.
func (s *Sink) Close() error {
	err := s.server.Close()
	<-s.served
	return err
}

// Handle replaces the handler for later arrivals.
func (s *Sink) Handle(handler Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler = handler
}

func (s *Sink) receive(w http.ResponseWriter, r *http.Request) {
	a := Arrival{At: time.Now(), Method: r.Method, Path: r.RequestURI, Header: r.Header}
	var err error
	if a.Body, err = io.ReadAll(r.Body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest) // the sender died: no workflow would run this
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(a.Body))
	if json.Unmarshal(a.Body, &a.Envelope) != nil {
		a.Envelope = Envelope{}
	}

	s.mu.Lock()
	s.arrivals = append(s.arrivals, a)
	close(s.changed)
	s.changed = make(chan struct{})
	handler := s.handler
	s.mu.Unlock()

	if handler != nil {
		handler(w, r, a)
	}
}

// Arrivals returns what has arrived so far, in the order recorded.
func (s *Sink) Arrivals() []Arrival {
	arrivals, _ := s.snapshot()
	return slices.Clone(arrivals)
}

func (s *Sink) snapshot() ([]Arrival, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.arrivals), s.changed
}

// Wait returns all arrivals once they meet a condition, which must not change its argument. If
// time runs out, it returns those so far with the error.
func (s *Sink) Wait(ctx context.Context, holds func([]Arrival) bool) ([]Arrival, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	for {
		arrivals, changed := s.snapshot()
		if holds(arrivals) {
			return slices.Clone(arrivals), nil
		}
		select {
		case <-ctx.Done():
			return slices.Clone(arrivals), fmt.Errorf("waiting at the sink, with %d arrivals: %w", len(arrivals), ctx.Err())
		case <-changed:
		}
	}
}

// WaitCount waits for at least n arrivals.
func (s *Sink) WaitCount(ctx context.Context, n int) ([]Arrival, error) {
	return s.Wait(ctx, func(arrivals []Arrival) bool { return len(arrivals) >= n })
}
