// Command belfry is Belfry's command line.
package main

import (
	"os"

	"github.com/belfry/belfry/internal/cli"
	"github.com/belfry/belfry/internal/command"
)

func main() {
	os.Exit(cli.Run(command.Signalled(), os.Args[1:], os.Stdout, os.Stderr))
}
