package main

import (
	"fmt"
	"io"
	"log"
	"runtime"
	"slices"
	"text/tabwriter"

	"github.com/belfry/belfry/test/bed"
)

// A figure is one row of the table.
type figure struct {
	name, unit string
	// target bounds Belfry's value divided by River's, or with alone, Belfry's value itself.
	target  float64
	atLeast bool
	alone   bool
}

var (
	onTimeP99       = figure{name: "On time: p99 lateness", unit: "ms", target: 0.1}
	herdP99         = figure{name: "Herd: p99 lateness", unit: "ms", target: 0.5}
	backlogRate     = figure{name: "Backlog: runs drained", unit: "/s", target: 2, atLeast: true}
	ingestRate      = figure{name: "Ingest: one event a call", unit: "/s", target: 3, atLeast: true}
	idleP50         = figure{name: "Idle: p50 from call to sink", unit: "ms", target: 1}
	createRate      = figure{name: "Create: one a call (River: ingest)", unit: "/s", target: 1, atLeast: true}
	batchCreateRate = figure{name: "Create: in batches (River: ingest)", unit: "/s", target: 5, atLeast: true}
	recurringP99    = figure{name: "Memory: p99 lateness", unit: "ms", target: 1000, alone: true}

	rows = []figure{
		onTimeP99, herdP99, backlogRate, ingestRate, idleP50, createRate, batchCreateRate,
		peakRSS(bed.API), peakRSS(bed.Scheduler), peakRSS(bed.Worker), recurringP99,
	}
)

func peakRSS(role bed.Role) figure {
	return figure{name: "Memory: peak RSS, " + string(role), unit: "MB", target: 1000, alone: true}
}

// figures are what one trial measured.
type figures map[figure]float64

type series struct {
	figure
	side string
}

// results hold every value measured.
type results map[series][]float64

func (r results) add(side string, taken figures) {
	for _, f := range rows {
		if value, ok := taken[f]; ok {
			log.Printf("  %s: %s", f.name, f.format([]float64{value}))
			r[series{f, side}] = append(r[series{f, side}], value)
		}
	}
}

func (r results) print(out io.Writer, opts options) error {
	if len(r) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\nMedians, with the range in brackets; %d cores, scale %g\n\n", runtime.NumCPU(), opts.scale)
	fmt.Fprintln(table, "Figure\tBelfry\tRiver\tRatio\tTarget\tMet")
	for _, f := range rows {
		if ours, theirs := r[series{f, belfrySide}], r[series{f, riverSide}]; len(ours)+len(theirs) > 0 {
			ratio, met := f.judge(ours, theirs)
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", f.name, f.format(ours), f.format(theirs), ratio, f.goal(), met)
		}
	}
	return table.Flush()
}

func (f figure) judge(ours, theirs []float64) (ratio, met string) {
	if len(ours) == 0 || len(theirs) == 0 && !f.alone {
		return "-", "-"
	}
	value, ratio := median(ours), "-"
	if !f.alone {
		value /= median(theirs)
		ratio = fmt.Sprintf("%.3gx", value)
	}
	if f.atLeast && value >= f.target || !f.atLeast && value <= f.target {
		return ratio, "yes"
	}
	return ratio, "NO"
}

func (f figure) goal() string {
	bound, unit := "<=", "x"
	if f.atLeast {
		bound = ">="
	}
	if f.alone {
		unit = " " + f.unit
	}
	return fmt.Sprintf("%s %g%s", bound, f.target, unit)
}

func (f figure) format(values []float64) string {
	if len(values) == 0 {
		return "-"
	}
	digits := 0
	switch middle := median(values); {
	case middle < 10:
		digits = 2
	case middle < 100:
		digits = 1
	}
	text := fmt.Sprintf("%.*f %s", digits, median(values), f.unit)
	if len(values) > 1 {
		text += fmt.Sprintf(" (%.*f-%.*f)", digits, slices.Min(values), digits, slices.Max(values))
	}
	return text
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
