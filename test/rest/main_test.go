// Package rest_test checks the API and delivery from outside, on one fleet that all tests share.
package rest_test

import (
	"context"
	"net/http"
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
	bed.Main(m, bed.Config{Env: []string{"BELFRY_LOG_LEVEL=debug"}}, 16, setUp)
}

func setUp(ctx context.Context, b *bed.Bed) (err error) {
	fleet = b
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
	return nil
}
