// Command handler is a Belfry worker with one handler linked in. It takes the settings of
// belfry-worker. A workflow uses the handler with the target {"type": "handler", "name": "greet"}.
package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/belfry/belfry/sdk/host"
)

func main() { host.MainWorker(host.Handler{Name: "greet", Func: greet}) }

func greet(_ context.Context, run *host.Envelope) (host.Result, error) {
	var data struct{ Name string }
	if json.Unmarshal(run.Events[0].Data, &data) != nil || data.Name == "" {
		return host.Result{}, host.DoNotRetry(errors.New("the event has no name"))
	}
	return host.Result{Output: []byte("Hello, " + data.Name), Usage: map[string]int64{"greetings": 1}}, nil
}
