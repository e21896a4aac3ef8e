// Package cli holds the commands of the belfry binary.
package cli

import (
	"context"
	"io"

	"github.com/alecthomas/kong"

	"github.com/belfry/belfry/internal/version"
)

const (
	exitSuccess = 0
	exitFailure = 1
	exitUsage   = 2
)

// root lists the commands. A command's Run method may take a context.Context and a streams.
type root struct {
	Version kong.VersionFlag `help:"Print the version and exit."`

	Schedule scheduleCommand `cmd:"" help:"Work with schedules, offline."`
}

// streams is where a command writes: results to stdout, all else to stderr.
type streams struct{ stdout, stderr io.Writer }

// Run carries out the command that args name, without the program's own name,
// and returns the exit code: 0 for success, 1 for failure, 2 for bad usage.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	// Kong asks to exit once it has answered --help or --version, and parses on if that returns.
	answered := false
	parser := kong.Must(&root{},
		kong.Name("belfry"),
		kong.Description("Belfry is a self-hosted trigger service."),
		kong.Writers(stdout, stderr),
		kong.Exit(func(int) { answered = true }),
		kong.Vars{"version": version.String()},
		scheduleVars,
		kong.BindFor(ctx),
		kong.Bind(streams{stdout: stdout, stderr: stderr}),
	)
	command, err := parser.Parse(args)
	if answered {
		return exitSuccess
	}
	if err != nil {
		parser.Errorf("%s; see belfry --help", err)
		return exitUsage
	}
	if err := command.Run(); err != nil {
		parser.Errorf("%s", err)
		return exitFailure
	}
	return exitSuccess
}
