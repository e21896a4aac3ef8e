// Package httptarget runs a workflow by sending it a request, signed per Standard Webhooks.
package httptarget

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/belfry/belfry/internal/egress"
	"github.com/belfry/belfry/internal/redact"
	"github.com/belfry/belfry/internal/version"
	"github.com/belfry/belfry/trigger"
)

// NewTransport returns the connection pool that a worker's workflows share. It uses no proxy,
// which would hide the real address from the guard.
func NewTransport(guard *egress.Guard) *http.Transport {
	return &http.Transport{
		DialContext:            guard.Dial,
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    10 * time.Second,
		MaxIdleConns:           4096,
		MaxIdleConnsPerHost:    1024,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 64 << 10,
		DisableCompression:     true,
	}
}

// Target is one version of an http workflow, ready to be called.
type Target struct {
	transport  http.RoundTripper
	method     string
	url        *url.URL
	host       string
	header     http.Header
	dataOnly   bool
	callback   bool
	signer     *signer
	oldSigners []oldSigner
	secrets    redact.Secrets
	log        *slog.Logger
	warnOnce   sync.Once
}

// New prepares a workflow. config holds the app config that its headers name.
func New(transport http.RoundTripper, w *trigger.Workflow, config map[string]string, log *slog.Logger) (*Target, error) {
	parsed, err := url.Parse(w.Target.URL)
	if err != nil {
		return nil, err
	}
	signer, err := newSigner(w.SigningSecret)
	if err != nil {
		return nil, err
	}
	t := &Target{
		transport: transport, method: w.Target.Method, url: parsed, signer: signer, log: log,
		dataOnly: w.Target.Body == trigger.BodyData, callback: w.Target.Completion == trigger.CompletionCallback,
		header: http.Header{"Content-Type": {"application/json"}, "User-Agent": {"Belfry/" + version.String()}},
	}
	t.secrets.Add(strings.TrimPrefix(w.SigningSecret, secretPrefix))
	for _, old := range w.OldSecrets {
		signer, err := newSigner(old.Secret)
		if err != nil {
			return nil, err
		}
		t.oldSigners = append(t.oldSigners, oldSigner{signer, old.Until})
		t.secrets.Add(strings.TrimPrefix(old.Secret, secretPrefix))
	}
	for name, value := range w.Target.Headers {
		key, fromConfig := trigger.ConfigKey(value)
		if fromConfig {
			var ok bool
			if value, ok = config[key]; !ok {
				return nil, fmt.Errorf("the header %s needs the app config %s, which is not set", name, key)
			}
		}
		t.header.Set(name, value)
		t.secrets.AddHeader(name, value, fromConfig)
	}
	t.host = t.header.Get("Host")
	return t, nil
}

// Call makes one attempt, signed as of call.Now. It follows no redirect.
func (t *Target) Call(ctx context.Context, call *trigger.Call) trigger.Outcome {
	secrets := t.secrets
	if call.Token != "" {
		secrets = slices.Clone(secrets)
		secrets.Add(call.Token)
	}
	outcome, err := t.call(ctx, call, secrets)
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		outcome.Error = secrets.Error(err.Error())
	}
	return outcome
}

func (t *Target) call(ctx context.Context, call *trigger.Call, secrets redact.Secrets) (trigger.Outcome, error) {
	id, timestamp, body := call.Envelope.RunID.String(), strconv.FormatInt(call.Now.Unix(), 10), t.body(call.Envelope)
	header := make(http.Header, len(t.header)+3)
	maps.Copy(header, t.header)
	header["Webhook-Id"] = []string{id}
	header["Webhook-Timestamp"] = []string{timestamp}
	header["Webhook-Signature"] = []string{t.sign(id, timestamp, body, call.Now)}
	if call.Token != "" {
		header["Belfry-Run-Token"] = []string{call.Token}
	}

	// With GetBody, net/http may send again a request that a closed idle connection never took.
	newBody := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request := http.Request{Method: t.method, URL: t.url, Host: t.host, Header: header, ContentLength: int64(len(body)), GetBody: newBody}
	request.Body, _ = newBody()
	response, err := t.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return trigger.Outcome{}, err
	}
	defer func() { _ = response.Body.Close() }()
	return t.read(response, call, secrets)
}

func (t *Target) body(envelope *trigger.Envelope) []byte {
	if t.dataOnly {
		return trigger.AppendData(nil, envelope.Events[0].Data)
	}
	return envelope.JSON()
}
