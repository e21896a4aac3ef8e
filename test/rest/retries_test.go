package rest_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

func TestRetriesDoubleTheirDelayAndKeepTheRun(t *testing.T) {
	p := begin(t)
	sink := bed.SinkForTest(t, func(w http.ResponseWriter, _ *http.Request, a bed.Arrival) {
		if a.Envelope.Attempt < 4 {
			http.Error(w, "not yet", http.StatusBadGateway)
		}
	})
	workflow := p.workflow(sink.URL, nil)
	done := p.await(p.startOnce(workflow, object{"maxAttempts": 5, "retryDelayMs": 300}), "succeeded")
	arrivals := sink.Arrivals()
	if len(arrivals) != 4 || len(done.Attempts) != 4 {
		t.Fatalf("%d requests and %d attempts, want 4", len(arrivals), len(done.Attempts))
	}
	for i, a := range arrivals {
		want := arrivals[0].Envelope
		want.Attempt = i + 1
		p.equal("the envelope", a.Envelope, want)
		p.equal("webhook-id", a.Header.Get("Webhook-Id"), done.ID)
		p.verify(workflow, a)
		if i > 0 {
			if gap, least := a.At.Sub(arrivals[i-1].At), 290*time.Millisecond<<(i-1); gap < least {
				t.Errorf("attempt %d came after %v, want at least %v", i+1, gap, least)
			}
			p.mentions(done.Attempts[i-1].Error, "502", "not yet")
		}
	}
	if arrivals[3].Header.Get("Webhook-Timestamp") <= arrivals[0].Header.Get("Webhook-Timestamp") {
		t.Error("a retry kept the first timestamp")
	}
	p.equal("the outcome", []any{done.Error, len(p.column("/v1/dead-letters", "id"))}, []any{"", 0})
}

func TestRetryAfterIsHonouredUpToAnHour(t *testing.T) {
	p := begin(t)
	for value, want := range map[string]time.Duration{
		"600": 10 * time.Minute, "99999999999999999999": time.Hour,
		time.Now().Add(30 * time.Minute).UTC().Format(http.TimeFormat): 30 * time.Minute,
	} {
		trigger := p.startOnce(p.workflow(p.answering(429, "", "Retry-After", value).URL, nil), object{"retryDelayMs": 0})
		waiting := p.await(trigger, "retrying")
		if delay := waiting.RetryAt.Sub(waiting.StartedAt); (delay - want).Abs() > bed.Patience {
			t.Errorf("Retry-After: %s gave %v, want %v", value, delay, want)
		}
		p.expect(204, "DELETE /v1/triggers/"+trigger.text("id"), nil)
		p.await(trigger, "cancelled")
	}
}

func TestWhatAReplyMeans(t *testing.T) {
	t.Parallel()
	reply := func(status int, body string, header http.Header) bed.Handler {
		return func(w http.ResponseWriter, _ *http.Request, a bed.Arrival) {
			for name := range header {
				w.Header().Set(name, header.Get(name))
			}
			w.WriteHeader(status)
			fmt.Fprint(w, strings.ReplaceAll(body, "EVENT", a.Envelope.Events[0].ID))
		}
	}
	for name, c := range map[string]struct {
		handler  bed.Handler
		attempts int
		// cause is empty for a success.
		cause string
	}{
		"204":               {reply(204, "", nil), 1, ""},
		"404":               {reply(404, "", nil), 2, "404"},
		"no retry":          {reply(500, "", http.Header{"Belfry-Retry": {"false"}}), 1, "500"},
		"207, none failed":  {reply(207, `{"failed":[]}`, nil), 1, ""},
		"207, event failed": {reply(207, `{"failed":["EVENT"]}`, nil), 2, "207"},
		"207, unknown id":   {reply(207, `{"failed":["other"]}`, nil), 2, "207"},
		"207, unreadable":   {reply(207, `<multistatus/>`, nil), 2, "207"},
		"redirect":          {reply(307, "", http.Header{"Location": {"/elsewhere"}}), 2, "redirect"},
		"broken off":        {reply(200, "half", http.Header{"Content-Length": {"100"}}), 2, "broke off"},
	} {
		t.Run(name, func(t *testing.T) {
			p := begin(t)
			sink := bed.SinkForTest(t, c.handler)
			state, letters := "failed", 1
			if c.cause == "" {
				state, letters = "succeeded", 0
			}
			got := p.await(p.startOnce(p.workflow(sink.URL, nil), object{"maxAttempts": 2, "retryDelayMs": 0}), state)
			p.mentions(got.Error, c.cause)
			p.equal("attempts, requests and dead letters", []int{len(got.Attempts), len(sink.Arrivals()), len(p.column("/v1/dead-letters", "id"))},
				[]int{c.attempts, c.attempts, letters})
		})
	}
}

func TestTimeOutCoversTheWholeReply(t *testing.T) {
	p := begin(t)
	sink := bed.SinkForTest(t, func(w http.ResponseWriter, r *http.Request, a bed.Arrival) {
		if a.Envelope.Attempt == 2 {
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	})
	workflow := p.create("/v1/workflows", workflowBody(sink.URL, nil).with(object{"timeoutMs": 500}))
	failed := p.await(p.startOnce(workflow, object{"maxAttempts": 2, "retryDelayMs": 0}), "failed")
	p.equal("attempts", len(failed.Attempts), 2)
	for _, attempt := range failed.Attempts {
		p.mentions(attempt.Error, "timed out", "timeoutMs")
	}
}
