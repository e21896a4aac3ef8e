package main

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/belfry/belfry/test/bed"
)

const (
	// stallLimit is how long the sink may stay silent while runs are missing.
	stallLimit = 30 * time.Second
	// repeatWait gives a repeated delivery time to show.
	repeatWait = 1500 * time.Millisecond
)

// sink is the handle on a sink process.
type sink struct {
	client *bed.Client
	// url is where runs are posted.
	url string
}

func startSink(ctx context.Context, t *trial) (*sink, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	addr, err := bed.FreeAddr()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), sinkVariable+"="+addr, "GOGC=400")
	process, err := bed.StartProcess("sink", filepath.Join(t.folder, "sink.log"), cmd)
	if err != nil {
		return nil, err
	}
	t.onEnd(process.Close)
	base := "http://" + addr
	return &sink{client: bed.NewClient(base, ""), url: base + "/run"}, process.WaitServing(ctx, base+"/count")
}

// collect returns everything that arrived, once n runs due in the window have or the flow has
// stalled. It asks nothing before the window's end, so as not to disturb the measurement.
func (s *sink) collect(ctx context.Context, due window, n int) ([]arrival, error) {
	if err := sleepUntil(ctx, time.Unix(0, due.to)); err != nil {
		return nil, err
	}
	for count, lastChange := 0, time.Now(); count < n && time.Since(lastChange) < stallLimit; {
		if err := sleepUntil(ctx, time.Now().Add(250*time.Millisecond)); err != nil {
			return nil, err
		}
		before := count
		if err := s.client.Get(ctx, fmt.Sprintf("/count?from=%d&to=%d", due.from, due.to), &count); err != nil {
			return nil, err
		}
		if count != before {
			lastChange = time.Now()
		}
	}
	if err := sleepUntil(ctx, time.Now().Add(repeatWait)); err != nil {
		return nil, err
	}
	response, err := s.client.Do(ctx, bed.Request{Method: http.MethodGet, Path: "/arrivals"})
	if err != nil {
		return nil, err
	}
	var arrivals []arrival
	err = gob.NewDecoder(bytes.NewReader(response.Body)).Decode(&arrivals)
	return arrivals, err
}
