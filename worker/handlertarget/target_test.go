package handlertarget_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/worker/handlertarget"
)

type result = handlertarget.Result

func call(ctx context.Context, envelope *trigger.Envelope, fn func(context.Context, *trigger.Envelope) (result, error)) trigger.Outcome {
	return handlertarget.New(handlertarget.Handler{Name: "h", Func: fn}, slog.New(slog.DiscardHandler)).Call(ctx, &trigger.Call{Envelope: envelope})
}

func TestWhatAHandlerDoesBecomesItsOutcome(t *testing.T) {
	usage, long := map[string]int64{"tokens": 3}, []byte(strings.Repeat("x", trigger.MaxOutput+1))
	for name, c := range map[string]struct {
		do   func() (result, error)
		want trigger.Outcome
	}{
		"success":     {func() (result, error) { return result{Output: []byte("hi"), Usage: usage}, nil }, trigger.Outcome{Output: []byte("hi"), Usage: usage}},
		"long output": {func() (result, error) { return result{Output: long}, nil }, trigger.Outcome{Output: long[1:], OutputCut: true}},
		"bad usage":   {func() (result, error) { return result{Usage: map[string]int64{"a\x00": 1}}, nil }, trigger.Outcome{}},
		"failure":     {func() (result, error) { return result{Usage: usage}, errors.New("a\x00b\xff") }, trigger.Outcome{Error: "ab\uFFFD", Usage: usage}},
		"no message":  {func() (result, error) { return result{}, errors.New("") }, trigger.Outcome{Error: "the handler failed"}},
		"final":       {func() (result, error) { return result{}, fmt.Errorf("a: %w", handlertarget.Final(errors.New("b"))) }, trigger.Outcome{Error: "a: b", Final: true}},
		"final nil":   {func() (result, error) { return result{}, handlertarget.Final(nil) }, trigger.Outcome{}},
		"panic":       {func() (result, error) { panic("boom") }, trigger.Outcome{Error: "the handler panicked: boom"}},
		"Goexit":      {func() (result, error) { runtime.Goexit(); return result{}, nil }, trigger.Outcome{Error: "the handler ended its goroutine without returning"}},
	} {
		got := call(t.Context(), &trigger.Envelope{}, func(context.Context, *trigger.Envelope) (result, error) { return c.do() })
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %.300s", name, fmt.Sprintf("%+v", got))
		}
	}
}

func TestAHandlerCannotSpoilTheNextRunsPayload(t *testing.T) {
	envelope := &trigger.Envelope{Payload: []byte(`{"b":1.0,"a":2}`)}
	for range 2 {
		got := call(t.Context(), envelope, func(_ context.Context, own *trigger.Envelope) (result, error) {
			seen := string(own.Payload)
			clear(own.Payload)
			return result{Output: []byte(seen)}, nil
		})
		if string(got.Output) != `{"b":1.0,"a":2}` {
			t.Errorf("got %+v", got)
		}
	}
}

func TestOnlyACancelWaitsForTheHandler(t *testing.T) {
	for _, c := range []struct {
		cause          error
		lingers, waits time.Duration
	}{
		{trigger.ErrCancelled, time.Second, time.Second},
		{trigger.ErrCancelled, time.Hour, trigger.CancelGrace},
		{trigger.ErrTerminated, time.Hour, 0},
		{trigger.ErrTimedOut, time.Hour, 0},
		{context.Canceled, time.Hour, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, c.cause)
			defer cancel()
			began := time.Now()
			got := call(ctx, &trigger.Envelope{}, func(context.Context, *trigger.Envelope) (result, error) {
				time.Sleep(time.Minute + c.lingers)
				return result{}, nil
			})
			if waited := time.Since(began) - time.Minute; waited != c.waits || got.Error != c.cause.Error() {
				t.Errorf("%v: waited %v for %+v", c.cause, waited, got)
			}
			time.Sleep(c.lingers)
		})
	}
}

func TestBadHandlersAreRefused(t *testing.T) {
	good := handlertarget.Handler{Name: "a", Func: func(context.Context, *trigger.Envelope) (result, error) { return result{}, nil }}
	for want, handlers := range map[string][]handlertarget.Handler{"two handlers": {good, good}, "no Func": {{Name: "a"}}, "not a name": {{Func: good.Func}}} {
		if err := handlertarget.Check(handlers); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
