// Package cli holds the commands of the belfry binary.
package cli

import (
	"context"
	"io"

	"github.com/belfry/belfry/internal/command"
)

// root lists the commands.
type root struct {
	Dev      devCommand      `cmd:"" help:"Run the whole system in one process, for development."`
	Schedule scheduleCommand `cmd:"" help:"Work with schedules, offline."`
}

// Run carries out the command that args name, without the program's own name, and returns the exit code.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	program := command.Program[root]{Name: "belfry", Description: "Belfry is a self-hosted trigger service.", Vars: scheduleVars}
	return program.Run(ctx, args, command.Streams{Stdout: stdout, Stderr: stderr})
}
