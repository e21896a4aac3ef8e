package dev

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/belfry/belfry/trigger"
)

const demoName = "belfry-demo"

// demo is a workflow's server that prints the runs it is sent.
type demo struct {
	url    string
	server *http.Server
	served sync.WaitGroup

	mu  sync.Mutex
	out io.Writer
}

// startDemo listens where it did last time if it can, since users point their own workflows at it.
func startDemo(dir folder, out io.Writer) (*demo, error) {
	last, _ := os.ReadFile(dir.path("demo-address")) // There is none the first time.
	listener, err := listenOnLoopback(string(last))
	if err != nil {
		if listener, err = listenOnLoopback("127.0.0.1:0"); err != nil {
			return nil, err
		}
	}
	d := &demo{url: "http://" + listener.Addr().String(), out: out}
	d.server = &http.Server{Handler: d, ReadHeaderTimeout: 10 * time.Second}
	d.served.Go(func() { _ = d.server.Serve(listener) })
	if err := dir.write("demo-address", listener.Addr().String()); err != nil {
		d.stop()
		return nil, err
	}
	return d, nil
}

func (d *demo) stop() {
	_ = d.server.Close()
	d.served.Wait()
}

func (d *demo) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	var run trigger.Envelope
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20)).Decode(&run) != nil || run.Attempt == 0 {
		http.Error(w, "the demo workflow takes Belfry's envelope", http.StatusBadRequest)
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	fmt.Fprintf(d.out, "%s  run %s of %q arrived %s after it was due\n",
		arrived.Format(time.TimeOnly), run.RunID, run.Trigger.Name, arrived.Sub(run.ScheduledAt).Round(100*time.Microsecond))
}

// install adds the demo's workflow and schedule. Without a demo, it switches off the schedule
// that an earlier one left, whose runs would all fail.
func (d *demo) install(ctx context.Context, api client) error {
	if d == nil {
		id, err := api.find(ctx, "/v1/triggers", demoName)
		if id != "" {
			_, err = api.save(ctx, "/v1/triggers", demoName, `"active": false`)
		}
		return err
	}
	workflowID, err := api.save(ctx, "/v1/workflows", demoName, fmt.Sprintf(`"target": {"type": "http", "url": %q}`, d.url))
	if err != nil {
		return err
	}
	_, err = api.save(ctx, "/v1/triggers", demoName,
		fmt.Sprintf(`"workflowId": %q, "schedule": "*/2 * * * * *", "payload": {"hello": "world"}, "active": true`, workflowID))
	return err
}
