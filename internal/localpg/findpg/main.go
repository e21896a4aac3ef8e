// Command findpg prints the folder of the Postgres programs that Belfry would use, or fails.
// The Makefile asks it whether Postgres has to be installed.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/belfry/belfry/internal/localpg"
)

func main() {
	dir, err := localpg.Find(context.Background())
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(dir)
}
