package httptarget_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/egress"
	"github.com/belfry/belfry/internal/secret"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/worker/httptarget"
)

type headers = map[string]string

// call makes one attempt at a server of its own.
func call(t *testing.T, sent headers, handler http.HandlerFunc) trigger.Outcome {
	t.Helper()
	return callWith(t, trigger.Target{Headers: sent}, "", handler)
}

func callWith(t *testing.T, settings trigger.Target, token string, handler http.HandlerFunc) trigger.Outcome {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	var allow egress.Allow
	if err := allow.UnmarshalText([]byte("127.0.0.1")); err != nil {
		t.Fatal(err)
	}
	workflow := trigger.Workflow{SigningSecret: "whsec_" + secret.NewKey()}
	workflow.Target = settings
	workflow.Target.URL, workflow.Target.Method = server.URL, http.MethodPost
	target, err := httptarget.New(httptarget.NewTransport(egress.NewGuard(allow, nil)), &workflow, map[string]string{"PIN": "4711"}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return target.Call(ctx, &trigger.Call{Envelope: &trigger.Envelope{Events: []trigger.Event{{ID: "event"}}}, Now: time.Now(), Token: token})
}

func failWith(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusInternalServerError)
		fmt.Fprint(w, body)
	}
}

func TestEchoedSecretsAreRedacted(t *testing.T) {
	const odd = `k3y/+& "é😀\=x`
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("me:hunter2"))
	for name, c := range map[string]struct {
		sent headers
		echo string
	}{
		"as it is":           {headers{"X-A": odd}, odd},
		"JSON, as PHP":       {headers{"X-A": odd}, `k3y\/+& \"\u00e9\ud83d\ude00\\=x`},
		"JSON, as .NET":      {headers{"X-A": odd}, `k3y/\u002B\u0026 \u0022\u00E9\uD83D\uDE00\\=x`},
		"JSON within JSON":   {headers{"X-A": odd}, `k3y/+\\u0026 \\\"é😀\\\\=x`},
		"in a URL":           {headers{"X-A": odd}, url.QueryEscape(odd)},
		"in HTML":            {headers{"X-A": odd}, html.EscapeString(odd)},
		"not ASCII":          {headers{"X-A": "пароль"}, "пароль"},
		"a bearer token":     {headers{"authorization": "Bearer t0ken"}, "t0ken"},
		"a basic password":   {headers{"Authorization": basic}, "hunter2"},
		"one cookie":         {headers{"Cookie": "session=0123456789; theme=dark"}, "0123456789"},
		"short app config":   {headers{"User-Agent": "cfg:PIN"}, "4711"},
		"one within another": {headers{"X-A": "abcdefgh", "X-B": "12abcdefgh34"}, "12abcdefgh34"},
		"overlapping":        {headers{"X-A": "abcdefgh", "X-B": "efgh1234"}, "abcdefgh1234"},
		"the longest":        {headers{"X-A": strings.Repeat("/", 8<<10-1) + "x"}, strings.Repeat("/", 8<<10-1) + "x"},
	} {
		got := call(t, c.sent, failWith("<"+c.echo+">"))
		if string(got.Output) != "<[redacted]>" || got.Error != "the workflow answered 500: <[redacted]>" {
			t.Errorf("%s: output %.100q, error %.100q", name, got.Output, got.Error)
		}
	}
}

func TestCommonValuesAreLeftInAReply(t *testing.T) {
	const reply = `{"type":"application/json","version":"v2","ok":true}`
	got := call(t, headers{"Accept": "application/json", "X-Version": "v2", "X-Debug": "true"}, failWith(reply))
	if string(got.Output) != reply {
		t.Errorf("got %s", got.Output)
	}
}

func TestNoPartOfASecretIsLeftAtTheCut(t *testing.T) {
	token := strings.Repeat("S3", 499) + "!"
	for _, reply := range []string{strings.Repeat(".", trigger.MaxOutput-20) + token, strings.Repeat(token, 500)} {
		got := call(t, headers{"X-Token": token}, failWith(reply))
		if strings.Contains(string(got.Output), "S3") || !strings.HasSuffix(string(got.Output), trigger.Redacted) || !got.OutputCut {
			t.Errorf("cut %v, and the output ends with %q", got.OutputCut, got.Output[max(0, len(got.Output)-40):])
		}
	}
}

func TestHostAndContentTypeCanBeSet(t *testing.T) {
	got := call(t, headers{"host": "billing.invalid", "content-type": "text/plain"}, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Host, r.Header.Values("Content-Type"))
	})
	if string(got.Output) != "billing.invalid[text/plain]" || got.Error != "" {
		t.Errorf("output %q, error %q", got.Output, got.Error)
	}
}

func TestSwitchingProtocolsFailsWithoutWaitingForTheConnection(t *testing.T) {
	got := call(t, nil, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
		if _, err := io.Copy(io.Discard, conn); err != nil {
			fmt.Fprint(conn, "the caller never hung up")
		}
	})
	if got.Error != "the workflow answered 101" {
		t.Errorf("got %q", got.Error)
	}
}
