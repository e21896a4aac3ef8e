package scheduler

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/node"
	"github.com/belfry/belfry/trigger"
)

type metrics struct {
	planned, missed, evictions prometheus.Counter

	life       atomic.Pointer[node.Life]
	vitals     atomic.Pointer[db.Vitals]
	secretKeys atomic.Int64
}

func newMetrics(factory promauto.Factory) *metrics {
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	m := &metrics{
		planned:   counter("belfry_planned_runs_total", "Runs that this scheduler planned."),
		missed:    counter("belfry_missed_runs_total", "Occurrences that this scheduler recorded as missed."),
		evictions: counter("belfry_node_evictions_total", "Silent nodes that this scheduler removed."),
	}
	m.vitals.Store(&db.Vitals{})

	// A standby reports 0 for all of these, so that max() over the schedulers gives the fleet's figure.
	gauge := func(name, help string, read func(*db.Vitals) float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			if life := m.life.Load(); life == nil || life.Term() == 0 {
				return 0
			}
			return read(m.vitals.Load())
		})
	}
	gauge("belfry_leader", "1 on the scheduler that leads.",
		func(*db.Vitals) float64 { return 1 })
	gauge("belfry_backlog_runs", "Runs that are due and have not started.",
		func(v *db.Vitals) float64 { return float64(v.Backlog) })
	gauge("belfry_backlog_oldest_age_seconds", "The longest wait of a run that is due.",
		func(v *db.Vitals) float64 { return v.BacklogAge.Seconds() })
	gauge("belfry_plan_ahead_seconds", "How far ahead every schedule is planned. Below 0, runs are late.",
		func(v *db.Vitals) float64 { return (trigger.PlanAhead - v.PlanLag).Seconds() })
	gauge("belfry_postgres_oldest_snapshot_age_seconds", "Age of the oldest transaction that keeps vacuum from cleaning the queue.",
		func(v *db.Vitals) float64 { return v.OldestSnapshot.Seconds() })
	gauge("belfry_secret_keys_in_use", "Keys that BELFRY_SECRET_KEY must hold. It is 1 once a rotation is done.",
		func(*db.Vitals) float64 { return float64(m.secretKeys.Load()) })
	return m
}

func (m *metrics) count(plan *trigger.Plan) {
	m.planned.Add(float64(len(plan.Runs)))
	if plan.Missed != nil {
		m.missed.Add(float64(plan.Missed.Count))
	}
}
