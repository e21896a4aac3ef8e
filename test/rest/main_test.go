// Package rest_test checks the API and delivery from outside, on one fleet that all tests share.
package rest_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/belfry/belfry/test/bed"
)

var (
	fleet *bed.Bed
	// replica is a second API. Unlike the other nodes, it allows all of 127.0.0.0/8.
	replica *bed.Node
	// firstMetrics is what each role reported before any test began.
	firstMetrics = map[bed.Role]string{}
)

func TestMain(m *testing.M) {
	if err := runOnFleet(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runOnFleet(m *testing.M) (err error) {
	// The tests mostly wait, so more of them run at once than there are cores.
	if err := flag.Set("test.parallel", "16"); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "belfry-rest-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if _, err := bed.Build(); err != nil {
		return err
	}
	ctx := context.Background()
	if fleet, err = bed.New(ctx, bed.Config{Dir: dir, Env: []string{"BELFRY_LOG_LEVEL=debug"}}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fleet.Close()) }()
	if err := fleet.StartFleet(ctx, 1, 1); err != nil {
		return err
	}
	if replica, err = fleet.Start(ctx, bed.API, "api-2", "BELFRY_EGRESS_ALLOW=127.0.0.0/8"); err != nil {
		return err
	}
	for _, node := range fleet.Nodes() {
		response, err := node.Ops().Do(ctx, bed.Request{Method: http.MethodGet, Path: "/metrics"})
		if err != nil {
			return err
		}
		firstMetrics[node.Role] = string(response.Body)
	}
	m.Run()
	return nil
}
