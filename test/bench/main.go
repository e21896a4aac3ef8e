// Command bench measures Belfry beside River, on the same machine in the same run. Start it with
// `make bench`, and run nothing else meanwhile.
//
// Each measurement gets a new Postgres cluster and a new sink process, and only one side runs at
// a time. A run that is lost, repeated, early or missing from Belfry's log ends the benchmark
// with an error. A missed target does not: it shows in the table.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// options are the command's flags.
type options struct {
	binaries  string
	dir       string
	workloads []string
	sides     []string
	runs      int
	scale     float64
	lead      time.Duration
	env       []string
	showOps   bool
}

// scaled is a workload's size under -scale.
func (o options) scaled(n int) int { return max(1, int(float64(n)*o.scale)) }

func (o options) chose(workload string) bool { return slices.Contains(o.workloads, workload) }

func main() {
	log.SetFlags(log.Ltime)
	if addr := os.Getenv(sinkVariable); addr != "" {
		log.Fatal(serveSink(addr))
	}
	opts, err := parseFlags()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, opts); err != nil {
		log.Fatal(err)
	}
}

func parseFlags() (options, error) {
	opts := options{sides: []string{belfrySide, riverSide}}
	for _, w := range workloads {
		opts.workloads = append(opts.workloads, w.names...)
	}
	chooseFlag("workloads", &opts.workloads)
	chooseFlag("sides", &opts.sides)
	flag.StringVar(&opts.binaries, "bin", "", "`folder` of Belfry's binaries (default: build them)")
	flag.StringVar(&opts.dir, "dir", os.TempDir(), "`folder` for data and logs, on a real disk")
	flag.IntVar(&opts.runs, "runs", 3, "measurements of each figure, of which the median is shown")
	flag.Float64Var(&opts.scale, "scale", 1, "multiplies each workload's size; targets are set for 1")
	flag.DurationVar(&opts.lead, "lead", 0, "more time to create timed runs before they are due, for a slow machine")
	flag.BoolVar(&opts.showOps, "ops", false, "print the ops address, process id and log of each Belfry process")
	flag.Func("env", "`NAME=value` for Belfry's processes; may be repeated, and implies -ops", func(entry string) error {
		if !strings.Contains(entry, "=") {
			return errors.New("want NAME=value")
		}
		opts.env, opts.showOps = append(opts.env, entry), true
		return nil
	})
	flag.Parse()
	if opts.runs < 1 || opts.scale <= 0 || flag.NArg() > 0 {
		return opts, errors.New("-runs and -scale must be above 0, and only flags are taken; see -help")
	}
	return opts, nil
}

// chooseFlag declares a flag that narrows a list to some of its members.
func chooseFlag(name string, list *[]string) {
	known := *list
	flag.Func(name, "comma `list` out of "+strings.Join(known, ", ")+" (default: all)", func(value string) error {
		*list = strings.Split(value, ",")
		for _, member := range *list {
			if !slices.Contains(known, member) {
				return fmt.Errorf("%q is not one of %s", member, strings.Join(known, ", "))
			}
		}
		return nil
	})
}

// run prints the table even after an error, with the figures taken until then.
func run(ctx context.Context, opts options) error {
	taken := results{}
	err := measureAll(ctx, opts, taken)
	return errors.Join(err, taken.print(os.Stdout, opts))
}

func measureAll(ctx context.Context, opts options, taken results) error {
	for _, w := range workloads {
		rounds := opts.runs
		if w.once {
			rounds = 1
		}
		for round := range rounds {
			steps := slices.Clone(w.steps)
			if round%2 == 1 {
				slices.Reverse(steps) // neither side always goes first
			}
			for _, step := range steps {
				names := w.serves(step, opts)
				if len(names) == 0 {
					continue
				}
				label := fmt.Sprintf("%s, %s, run %d of %d", strings.Join(names, " and "), step.side, round+1, rounds)
				log.Print(label)
				figures, err := runTrial(ctx, opts, step.measure)
				if err != nil {
					return fmt.Errorf("%s: %w", label, err)
				}
				taken.add(step.side, figures)
			}
		}
	}
	return nil
}
