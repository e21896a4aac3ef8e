// Package command is what the main of every binary does: flags, signals and an exit code.
package command

import (
	"context"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/belfry/belfry/internal/version"
)

const (
	exitSuccess = 0
	exitFailure = 1
	exitUsage   = 2
)

// Streams is where a command writes: results to Stdout, all else to Stderr.
type Streams struct{ Stdout, Stderr io.Writer }

// Program is a binary whose flags and commands are the kong grammar G. A Run method in the
// grammar may take a context.Context and Streams.
type Program[G any] struct {
	Name, Description string
	Vars              kong.Vars
	// Preset has the values of the grammar's fields that are not flags.
	Preset G
}

// Run carries out args, which lack the program's own name. It returns 0 for success, 1 for
// failure and 2 for bad usage.
func (p Program[G]) Run(ctx context.Context, args []string, streams Streams) int {
	var common struct {
		Version kong.VersionFlag `help:"Print the version and exit."`
	}
	// Kong asks to exit once it has answered --help or --version, and parses on if that returns.
	answered := false
	parser := kong.Must(&p.Preset,
		kong.Embed(&common),
		kong.Name(p.Name),
		kong.Description(p.Description),
		kong.Writers(streams.Stdout, streams.Stderr),
		kong.Exit(func(int) { answered = true }),
		kong.Vars{"version": version.String()},
		p.Vars,
		kong.BindFor(ctx),
		kong.Bind(streams),
	)
	tidyEnvironment()
	command, err := parser.Parse(args)
	if answered {
		return exitSuccess
	}
	if err != nil {
		parser.Errorf("%s; see %s --help", err, p.Name)
		return exitUsage
	}
	if err := command.Run(); err != nil {
		parser.Errorf("%s", err)
		return exitFailure
	}
	return exitSuccess
}

// tidyEnvironment reads Belfry's variables as the author of an env file means them: a line
// ending is no part of a value, and an empty one is not set. Kong would take an empty
// BELFRY_LISTEN over the default.
func tidyEnvironment() {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, "BELFRY_") {
			continue
		}
		// Neither call fails on a name that is already there.
		if tidy := strings.TrimRight(value, "\r\n"); tidy == "" {
			_ = os.Unsetenv(name)
		} else if tidy != value {
			_ = os.Setenv(name, tidy)
		}
	}
}

// Main runs the program as this process, and exits.
func (p Program[G]) Main() {
	os.Exit(p.Run(Signalled(), os.Args[1:], Streams{os.Stdout, os.Stderr}))
}

// Signalled returns a context that SIGTERM or SIGINT ends. A second signal ends the process.
func Signalled() context.Context {
	ctx, stop := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		stop()
		<-signals
		os.Exit(exitFailure)
	}()
	return ctx
}
