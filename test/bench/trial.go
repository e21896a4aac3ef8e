package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// connections is the number of requests in flight to the sink, and of clients that send load.
	connections = 64
	dataBytes   = 200
)

var postgresSettings = map[string]string{"fsync": "on", "synchronous_commit": "on", "shared_buffers": "1GB"}

// trial is one measurement of one side, with a folder and a sink of its own.
type trial struct {
	options
	folder string
	sink   *sink
	// cleanups run in reverse when the trial ends.
	cleanups []func() error
}

type measureFunc func(context.Context, *trial) (figures, error)

// runTrial stops all that the measurement started, and keeps its folder only if it failed.
func runTrial(ctx context.Context, opts options, measure measureFunc) (figures, error) {
	if err := os.MkdirAll(opts.dir, 0o700); err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp(opts.dir, "belfry-bench-")
	if err != nil {
		return nil, err
	}
	t := &trial{options: opts, folder: folder}
	var taken figures
	if t.sink, err = startSink(ctx, t); err == nil {
		taken, err = measure(ctx, t)
	}
	for _, cleanup := range slices.Backward(t.cleanups) {
		err = errors.Join(err, cleanup())
	}
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("%w\ndata and logs are kept in %s", err, folder)
	}
	return taken, errors.Join(err, os.RemoveAll(folder))
}

func (t *trial) onEnd(cleanup func() error) { t.cleanups = append(t.cleanups, cleanup) }

// data is the JSON that run or trigger number seq carries, dataBytes long.
func data(seq int) []byte {
	head := fmt.Sprintf(`{"seq":%d,"pad":"`, seq)
	return []byte(head + strings.Repeat("x", dataBytes-len(head)-2) + `"}`)
}

// inParallel shares calls 0 to n-1 among some clients, each of which makes one call at a time.
func inParallel(ctx context.Context, clients, n int, call func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range clients {
		group.Go(func() error {
			for i := int(taken.Add(1)) - 1; i < n; i = int(taken.Add(1)) - 1 {
				if err := call(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func sleepUntil(ctx context.Context, when time.Time) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(when)):
		return nil
	}
}
