package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/valyala/fasthttp"
)

func TestFiringSendsTheEventAndTakesOnly202(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method == http.MethodPost && r.URL.Path == "/fire" && r.Header.Get("Authorization") == "Bearer key" &&
			string(body) == `{"data":`+string(data(7))+`}` {
			w.WriteHeader(http.StatusAccepted)
		}
	}))
	defer server.Close()
	trigger := apiTrigger{
		client:  &fasthttp.HostClient{Addr: server.Listener.Addr().String()},
		fireURL: server.URL + "/fire", authorization: "Bearer key",
	}
	wantError(t, trigger.send(t.Context(), 7), "")
	wantError(t, trigger.send(t.Context(), 8), "got 200, want 202")
}
