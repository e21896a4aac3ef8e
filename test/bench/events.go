package main

import (
	"context"
	"slices"
	"time"
)

// queue is a system that starts a run for each event, as soon as it can.
type queue interface {
	recorder
	// send hands over event number seq in a call of its own, and returns once it is committed.
	send(ctx context.Context, seq int) error
	// fill hands over events 0 to n-1 in the quickest way there is.
	fill(ctx context.Context, n int) error
	// startWorker lets runs start, in a system that was opened with no worker.
	startWorker(ctx context.Context, t *trial) error
}

// backlog measures how fast waiting runs are drained. The clock runs from the first arrival to
// the last, which leaves out the worker's start.
func backlog[Q queue](open func(context.Context, *trial) (Q, error)) measureFunc {
	return func(ctx context.Context, t *trial) (figures, error) {
		system, err := open(ctx, t)
		if err != nil {
			return nil, err
		}
		n := t.scaled(100_000)
		if err := system.fill(ctx, n); err != nil {
			return nil, err
		}
		released := slices.Repeat([]time.Time{time.Now()}, n)
		if err := system.startWorker(ctx, t); err != nil {
			return nil, err
		}
		arrivals, err := receiveEvents(ctx, t, system, released)
		if err != nil {
			return nil, err
		}
		first, last := span(arrivals)
		return figures{backlogRate: float64(n) / last.Sub(first).Seconds()}, nil
	}
}

// ingest has 64 clients send one event a call. The clock stops when the last reaches the sink.
func ingest[Q queue](start func(context.Context, *trial) (Q, error), events int) measureFunc {
	return func(ctx context.Context, t *trial) (figures, error) {
		system, err := start(ctx, t)
		if err != nil {
			return nil, err
		}
		sent := make([]time.Time, t.scaled(events))
		began := time.Now()
		err = inParallel(ctx, connections, len(sent), func(ctx context.Context, seq int) error {
			sent[seq] = time.Now()
			return system.send(ctx, seq)
		})
		if err != nil {
			return nil, err
		}
		arrivals, err := receiveEvents(ctx, t, system, sent)
		if err != nil {
			return nil, err
		}
		_, last := span(arrivals)
		return figures{ingestRate: float64(len(sent)) / last.Sub(began).Seconds()}, nil
	}
}

// idle measures the time from just before a lone event is sent to its arrival.
func idle[Q queue](start func(context.Context, *trial) (Q, error)) measureFunc {
	// A prime gap keeps the events from falling into step with either side's polling.
	const gap = 31 * time.Millisecond
	return func(ctx context.Context, t *trial) (figures, error) {
		system, err := start(ctx, t)
		if err != nil {
			return nil, err
		}
		sent := make([]time.Time, t.scaled(150))
		previous := time.Now()
		for seq := range sent {
			if err := sleepUntil(ctx, previous.Add(gap)); err != nil {
				return nil, err
			}
			sent[seq] = time.Now()
			if err := system.send(ctx, seq); err != nil {
				return nil, err
			}
			previous = sent[seq]
		}
		arrivals, err := receiveEvents(ctx, t, system, sent)
		if err != nil {
			return nil, err
		}
		return figures{idleP50: lateness(arrivals, 50)}, nil
	}
}

// receiveEvents waits for one run for each event, and checks them all. Each counts as due at
// from[seq].
func receiveEvents(ctx context.Context, t *trial, system recorder, from []time.Time) ([]arrival, error) {
	arrivals, err := t.sink.collect(ctx, untimed, len(from))
	if err != nil {
		return nil, err
	}
	if err := checkEvents(arrivals, from); err != nil {
		return nil, err
	}
	return arrivals, system.checkRecorded(ctx, arrivals)
}
