// Package handlertarget runs a workflow by calling a Go function that is linked into the worker.
package handlertarget

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"time"

	"github.com/belfry/belfry/internal/redact"
	"github.com/belfry/belfry/trigger"
)

// Handler is a Go function that workflows can name.
type Handler struct {
	Name string
	// Projects lists the projects that may use it. If it is empty, only "default" may.
	Projects []string
	// Func makes one attempt, which an error or a panic fails. It is called from many goroutines,
	// and should return soon after ctx ends. The envelope is its own to keep or change.
	Func func(ctx context.Context, envelope *trigger.Envelope) (Result, error)
}

// Result is what the run log keeps of an attempt, whether or not it failed.
type Result struct {
	// Output is JSON, other text or any bytes.
	Output []byte
	// Usage holds named counts, such as tokens spent.
	Usage map[string]int64
}

type finalError struct{ error }

func (f finalError) Unwrap() error { return f.error }

// Final marks an error, unless it is nil, as one that no retry would mend.
func Final(err error) error {
	if err == nil {
		return nil
	}
	return finalError{err}
}

// Check says what is wrong with a worker's handlers.
func Check(handlers []Handler) error {
	seen := map[string]bool{}
	for _, h := range handlers {
		switch {
		case !trigger.IsOfferName(h.Name):
			return fmt.Errorf("%q is not a name for a handler; %s", h.Name, trigger.OfferNameRule)
		case seen[h.Name]:
			return fmt.Errorf("two handlers are named %q", h.Name)
		case h.Func == nil:
			return fmt.Errorf("the handler %q has no Func", h.Name)
		}
		seen[h.Name] = true
	}
	return nil
}

// Target is a handler, ready to be called.
type Target struct {
	handler Handler
	log     *slog.Logger
}

// New prepares a handler that has passed Check.
func New(h Handler, log *slog.Logger) *Target { return &Target{h, log.With("handler", h.Name)} }

// Call makes one attempt. A goroutine cannot be killed, so one that outlasts ctx is left behind.
func (t *Target) Call(ctx context.Context, call *trigger.Call) trigger.Outcome {
	var outcome trigger.Outcome
	if ctx.Err() == nil {
		done := make(chan trigger.Outcome, 1)
		go t.run(ctx, call.Envelope.JSON(), done)
		select {
		case outcome = <-done:
			if outcome.Error == "" || ctx.Err() == nil {
				return outcome
			}
		case <-ctx.Done():
			if errors.Is(context.Cause(ctx), trigger.ErrCancelled) {
				select {
				case outcome = <-done:
				case <-time.After(trigger.CancelGrace):
				}
			}
		}
	}
	outcome.Error, outcome.Final = context.Cause(ctx).Error(), false
	return outcome
}

// run decodes an envelope of the handler's own, since the worker's shares its bytes with other runs.
func (t *Target) run(ctx context.Context, encoded []byte, done chan<- trigger.Outcome) {
	var envelope trigger.Envelope
	var none redact.Secrets
	outcome := trigger.Outcome{Error: "the handler ended its goroutine without returning"}
	defer func() {
		if value := recover(); value != nil {
			outcome.Error = none.Error(fmt.Sprint("the handler panicked: ", value))
			t.log.Error("a handler panicked", "error", outcome.Error, "stack", string(debug.Stack()))
		}
		done <- outcome
	}()

	var result Result
	err := json.Unmarshal(encoded, &envelope)
	if err == nil {
		result, err = t.handler.Func(ctx, &envelope)
	}
	output, shortened := none.Output(result.Output)
	outcome = trigger.Outcome{Output: bytes.Clone(output), OutputCut: shortened}
	if bad := trigger.CheckUsage(result.Usage); bad != nil {
		t.log.Warn("a handler's usage is ignored", "error", bad)
	} else {
		outcome.Usage = maps.Clone(result.Usage)
	}
	if err != nil {
		_, outcome.Final = errors.AsType[finalError](err)
		outcome.Error = cmp.Or(none.Error(err.Error()), "the handler failed")
	}
}
