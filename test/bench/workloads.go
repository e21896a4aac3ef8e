package main

import (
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
	// names are several where workloads share a step, so that they take their turns around it.
	names []string
	steps []step
	// once marks a workload too long to repeat.
	once bool
}

type step struct {
	side    string
	measure measureFunc
	// only is the one name that the step serves, or empty if it serves them all.
	only string
}

var workloads = []workload{
	{names: []string{"ontime"}, steps: []step{
		{side: belfrySide, measure: timed(startBelfry, onTimeP99, 10_000, time.Millisecond)},
		{side: riverSide, measure: timed(riverUsual.start, onTimeP99, 10_000, time.Millisecond)},
	}},
	{names: []string{"herd"}, steps: []step{
		{side: belfrySide, measure: timed(startBelfry, herdP99, 20_000, 0)},
		{side: riverSide, measure: timed(riverUsual.start, herdP99, 20_000, 0)},
	}},
	{names: []string{"backlog"}, steps: []step{
		{side: belfrySide, measure: backlog(openAPITrigger)},
		{side: riverSide, measure: backlog(riverForBacklog.open)},
	}},
	{names: []string{"idle"}, steps: []step{
		{side: belfrySide, measure: idle(startAPITrigger)},
		{side: riverSide, measure: idle(riverForIdle.start)},
	}},
	{names: []string{"ingest", "create"}, steps: []step{
		{side: belfrySide, only: "ingest", measure: ingest(startAPITrigger, 50_000)},
		{side: riverSide, measure: riverIngest},
		{side: belfrySide, only: "create", measure: create((*belfry).createSingly, createRate, 20_000)},
		{side: belfrySide, only: "create", measure: create((*belfry).createInBatches, batchCreateRate, 50_000)},
	}},
	{names: []string{"memory"}, once: true, steps: []step{{side: belfrySide, measure: memory}}},
}

// serves lists the chosen workloads that need a step, which is left out if there are none.
func (w workload) serves(s step, opts options) []string {
	return slices.DeleteFunc(slices.Clone(w.names), func(name string) bool {
		return !opts.chose(name) || !slices.Contains(opts.sides, s.side) || s.only != "" && s.only != name
	})
}

// recorder is a system that keeps a log of its runs.
type recorder interface {
	// checkRecorded requires that the system has recorded each of these runs as a success.
	checkRecorded(ctx context.Context, arrivals []arrival) error
}

// timer is a system that starts runs at given times.
type timer interface {
	recorder
	// notice is how long before the first due time every run must have been created.
	notice() time.Duration
	// schedule creates run number seq for each due[seq].
	schedule(ctx context.Context, due []time.Time) error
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
		return figures{name: lateness(arrivals, 99)}, nil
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

// riverIngest is the yardstick both for ingest and for creating triggers.
func riverIngest(ctx context.Context, t *trial) (figures, error) {
	taken, err := ingest(riverUsual.start, 20_000)(ctx, t)
	if err != nil {
		return nil, err
	}
	if t.chose("create") {
		taken[createRate], taken[batchCreateRate] = taken[ingestRate], taken[ingestRate]
	}
	if !t.chose("ingest") {
		delete(taken, ingestRate)
	}
	return taken, nil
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
	taken := figures{recurringP99: lateness(inside, 99)}
	for _, node := range b.bed.Nodes() {
		rss, err := node.PeakRSS()
		if err != nil {
			return nil, err
		}
		taken[peakRSS(node.Role)] = float64(rss) / 1e6
	}
	return taken, b.checkRecorded(ctx, arrivals)
}
