// Command belfry is Belfry's command line.
package main

import (
	"context"
	"os"

	"github.com/belfry/belfry/internal/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}
