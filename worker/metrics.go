package worker

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
)

type outcome struct {
	kind  trigger.Type
	state trigger.State
}

type metrics struct {
	outcomes                                  map[outcome]prometheus.Counter
	retries, deadLetters, filtered, handovers prometheus.Counter
	lateness, duration                        prometheus.Histogram
	running, slots                            prometheus.Gauge
}

func newMetrics(factory promauto.Factory) *metrics {
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return factory.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	seconds := func(name, help string) prometheus.Histogram {
		buckets := []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}
		return factory.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}
	m := &metrics{
		outcomes:    map[outcome]prometheus.Counter{},
		retries:     counter("belfry_retries_total", "Attempts after which the run was set to be tried again."),
		deadLetters: counter("belfry_dead_letters_total", "Events that went to the dead-letter store."),
		filtered:    counter("belfry_filtered_events_total", "Events that did not match their trigger's filter."),
		handovers:   counter("belfry_slot_handovers_total", "Slots that this worker released."),
		lateness:    seconds("belfry_run_lateness_seconds", "From a run's due time to the start of its first attempt."),
		duration:    seconds("belfry_attempt_duration_seconds", "How long attempts took."),
		running:     gauge("belfry_running_attempts", "Attempts under way on this worker."),
		slots:       gauge("belfry_worker_slots", "Slots that this worker owns, of 256."),
	}
	runs := factory.NewCounterVec(prometheus.CounterOpts{Name: "belfry_runs_total", Help: "Runs that this worker finished."}, []string{"type", "outcome"})
	for _, state := range []trigger.State{trigger.Succeeded, trigger.Failed, trigger.Skipped, trigger.Cancelled} {
		for _, kind := range []trigger.Type{trigger.TypeSchedule, trigger.TypeAPI} {
			m.outcomes[outcome{kind, state}] = runs.WithLabelValues(string(kind), string(state))
		}
	}
	return m
}

func (m *metrics) count(kind trigger.Type, result *db.Result) {
	if result.State.Finished() {
		m.outcomes[outcome{kind, result.State}].Inc()
	}
	switch {
	case result.State == trigger.Retrying:
		m.retries.Inc()
	case result.State == trigger.Failed:
		m.deadLetters.Inc()
	case result.Error == trigger.ReasonFiltered:
		m.filtered.Inc()
	}
}
