package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/belfry/belfry/test/bed"
)

const (
	belfrySide = "belfry"
	riverSide  = "river"
)

// A workload is a few steps, each of which measures one side in a trial of its own.
type workload struct {
	name  string
	steps []step
	// once marks a workload too long to repeat.
	once bool
}

type step struct {
	side    string
	measure measureFunc
}

var workloads = []workload{
	{name: "ontime", steps: []step{
		{belfrySide, timed(startBelfry, onTimeP99, 10_000, time.Millisecond)},
		{riverSide, timed(startRiver, onTimeP99, 10_000, time.Millisecond)},
	}},
	{name: "herd", steps: []step{
		{belfrySide, timed(startBelfry, herdP99, 20_000, 0)},
		{riverSide, timed(startRiver, herdP99, 20_000, 0)},
	}},
	{name: "create", steps: []step{
		{belfrySide, create((*belfry).createSingly, createRate, 20_000)},
		{riverSide, riverIngest},
		{belfrySide, create((*belfry).createInBatches, batchCreateRate, 50_000)},
	}},
	{name: "memory", once: true, steps: []step{{belfrySide, memory}}},
}

// timer is a system that starts runs at given times.
type timer interface {
	// notice is how long before the first due time every run must have been created.
	notice() time.Duration
	// schedule creates run number seq for each due[seq].
	schedule(ctx context.Context, due []time.Time) error
	// checkRecorded requires that the system has recorded each of these runs as a success.
	checkRecorded(ctx context.Context, arrivals []arrival) error
}

// timed measures the lateness of runs that are due a gap apart.
func timed[T timer](start func(context.Context, *trial) (T, error), name figure, runs int, gap time.Duration) measureFunc {
	return func(ctx context.Context, t *trial) (figures, error) {
		system, err := start(ctx, t)
		if err != nil {
			return nil, err
		}
		due := make([]time.Time, t.scaled(runs))
		toCreate := time.Second + time.Duration(len(due))*time.Second/5000 + t.lead
		first := time.Now().Add(toCreate + system.notice()).Truncate(time.Millisecond)
		for seq := range due {
			due[seq] = first.Add(time.Duration(seq) * gap)
		}
		if err := system.schedule(ctx, due); err != nil {
			return nil, err
		}
		if short := system.notice() - time.Until(first); short > 0 {
			return nil, fmt.Errorf("creating the runs took %v too long: allow more with -lead", short.Round(time.Millisecond))
		}
		arrivals, err := receiveOnce(ctx, t, system, due)
		if err != nil {
			return nil, err
		}
		return figures{name: p99(arrivals)}, nil
	}
}

// receiveOnce waits for one run for each due time, and checks them all.
func receiveOnce(ctx context.Context, t *trial, system timer, due []time.Time) ([]arrival, error) {
	first, last := slices.MinFunc(due, time.Time.Compare), slices.MaxFunc(due, time.Time.Compare)
	arrivals, err := t.sink.collect(ctx, between(first, last.Add(1)), len(due))
	if err != nil {
		return nil, err
	}
	if err := checkOnce(arrivals, due); err != nil {
		return nil, err
	}
	return arrivals, system.checkRecorded(ctx, arrivals)
}

// riverIngest is the yardstick for creating triggers: 64 clients insert one job a call, in
// process, and the clock stops when the last job reaches the sink.
func riverIngest(ctx context.Context, t *trial) (figures, error) {
	peer, err := startRiver(ctx, t)
	if err != nil {
		return nil, err
	}
	due := make([]time.Time, t.scaled(20_000))
	began := time.Now()
	err = inParallel(ctx, connections, len(due), func(ctx context.Context, seq int) error {
		due[seq] = time.Now()
		return peer.insert(ctx, seq, due[seq])
	})
	if err != nil {
		return nil, err
	}
	arrivals, err := receiveOnce(ctx, t, peer, due)
	if err != nil {
		return nil, err
	}
	last := slices.MaxFunc(arrivals, func(a, b arrival) int { return cmp.Compare(a.At, b.At) })
	rate := float64(len(due)) / time.Unix(0, last.At).Sub(began).Seconds()
	return figures{createRate: rate, batchCreateRate: rate}, nil
}

// create measures how fast active hourly triggers are made. They are first due in half an hour.
func create(how func(*belfry, context.Context, []string) (time.Duration, error), name figure, triggers int) measureFunc {
	return func(ctx context.Context, t *trial) (figures, error) {
		b, err := startBelfry(ctx, t)
		if err != nil {
			return nil, err
		}
		n := t.scaled(triggers)
		hourly := fmt.Sprintf("%d * * * *", time.Now().UTC().Add(30*time.Minute).Minute())
		took, err := how(b, ctx, slices.Repeat([]string{hourly}, n))
		if err != nil {
			return nil, err
		}
		listed, err := bed.List[resource](ctx, b.api, "/v1/triggers?active=true&limit=1000")
		if err != nil {
			return nil, err
		}
		arrivals, err := t.sink.collect(ctx, window{}, 0)
		if err != nil {
			return nil, err
		}
		if len(listed) != n || len(arrivals) > 0 {
			return nil, fmt.Errorf("of %d triggers, %d are listed as active and %d ran early", n, len(listed), len(arrivals))
		}
		return figures{name: float64(n) / took.Seconds()}, nil
	}
}

// memory runs minutely schedules on one worker, and watches two whole minutes after the last is made.
func memory(ctx context.Context, t *trial) (figures, error) {
	const minutes = 2
	b, err := startBelfry(ctx, t)
	if err != nil {
		return nil, err
	}
	n := t.scaled(100_000)
	if _, err := b.createInBatches(ctx, slices.Repeat([]string{"* * * * *"}, n)); err != nil {
		return nil, err
	}
	// A new schedule's first run is in the first minute that begins after it was made.
	from := time.Now().Truncate(time.Minute).Add(time.Minute)
	watched := between(from, from.Add(minutes*time.Minute))
	arrivals, err := t.sink.collect(ctx, watched, minutes*n)
	if err != nil {
		return nil, err
	}
	inside, err := checkMinutely(arrivals, n, watched)
	if err != nil {
		return nil, err
	}
	taken := figures{recurringP99: p99(inside)}
	for _, node := range b.bed.Nodes() {
		rss, err := node.PeakRSS()
		if err != nil {
			return nil, err
		}
		taken[peakRSS(node.Role)] = float64(rss) / 1e6
	}
	return taken, b.checkRecorded(ctx, arrivals)
}
