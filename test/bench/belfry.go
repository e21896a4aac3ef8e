package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/belfry/belfry/test/bed"
)

const (
	batchSize    = 1000
	batchClients = 4
)

// belfry is one API, one scheduler and one worker, with a workflow that posts to the sink.
type belfry struct {
	bed        *bed.Bed
	api        *bed.Client
	workflowID string
}

type workflowBody struct {
	Name           string     `json:"name"`
	MaxConcurrency int        `json:"maxConcurrency"`
	Target         targetBody `json:"target"`
}

type targetBody struct {
	Type string `json:"type"`
	URL  string `json:"url"`
}

type triggerBody struct {
	Name       string          `json:"name"`
	WorkflowID string          `json:"workflowId"`
	Schedule   string          `json:"schedule"`
	Payload    json.RawMessage `json:"payload"`
	Active     bool            `json:"active"`
}

type batchBody struct {
	Items []triggerBody `json:"items"`
}

type resource struct {
	ID string `json:"id"`
}

func startBelfry(ctx context.Context, t *trial) (*belfry, error) { return startFleet(ctx, t, 1) }

func startFleet(ctx context.Context, t *trial, workers int) (*belfry, error) {
	b, err := bed.New(ctx, bed.Config{Dir: t.folder, Binaries: t.binaries, Postgres: postgresSettings, Env: t.env})
	if err != nil {
		return nil, err
	}
	t.onEnd(b.Close)
	if err := b.StartFleet(ctx, 1, workers); err != nil {
		return nil, err
	}
	t.logNodes(b.Nodes()...)
	var workflow resource
	err = b.Client().Create(ctx, "/v1/workflows", workflowBody{
		Name: "bench", MaxConcurrency: connections, Target: targetBody{Type: "http", URL: t.sink.url},
	}, &workflow)
	return &belfry{bed: b, api: b.Client(), workflowID: workflow.ID}, err
}

func (t *trial) logNodes(nodes ...*bed.Node) {
	if t.showOps {
		for _, node := range nodes {
			log.Printf("  %-9s http://%s  pid %d  %s", node.Role, node.OpsAddr, node.Pid(), node.LogPath)
		}
	}
}

// triggers describes one active trigger for each schedule.
func (b *belfry) triggers(schedules []string) []triggerBody {
	items := make([]triggerBody, len(schedules))
	for seq, schedule := range schedules {
		items[seq] = triggerBody{
			Name: fmt.Sprintf("trigger-%d", seq), WorkflowID: b.workflowID,
			Schedule: schedule, Payload: data(seq), Active: true,
		}
	}
	return items
}

// createSingly makes one trigger a call, and says how long that took.
func (b *belfry) createSingly(ctx context.Context, schedules []string) (time.Duration, error) {
	return postAll(ctx, b.api, "/v1/triggers", connections, b.triggers(schedules))
}

// createInBatches makes the triggers through the batch route, and says how long that took.
func (b *belfry) createInBatches(ctx context.Context, schedules []string) (time.Duration, error) {
	var batches []batchBody
	for items := range slices.Chunk(b.triggers(schedules), batchSize) {
		batches = append(batches, batchBody{items})
	}
	return postAll(ctx, b.api, "/v1/triggers/batch", batchClients, batches)
}

// postAll encodes the bodies before it starts the clock.
func postAll[Body triggerBody | batchBody](ctx context.Context, api *bed.Client, path string, clients int, bodies []Body) (time.Duration, error) {
	encoded := make([][]byte, len(bodies))
	for i, body := range bodies {
		var err error
		if encoded[i], err = json.Marshal(body); err != nil {
			return 0, err
		}
	}
	began := time.Now()
	err := inParallel(ctx, clients, len(encoded), func(ctx context.Context, i int) error {
		return api.Create(ctx, path, encoded[i], nil)
	})
	return time.Since(began), err
}

// notice is longer than the 10 s that the leader plans ahead, so that it plans every run, and
// the API none.
func (*belfry) notice() time.Duration { return 12 * time.Second }

func (b *belfry) schedule(ctx context.Context, due []time.Time) error {
	schedules := make([]string, len(due))
	for seq, at := range due {
		schedules[seq] = "@at " + at.UTC().Format("2006-01-02T15:04:05.000Z07:00")
	}
	_, err := b.createInBatches(ctx, schedules)
	return err
}

func (b *belfry) checkRecorded(ctx context.Context, arrivals []arrival) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	return bed.Eventually(ctx, func(ctx context.Context) error {
		runs, err := bed.List[resource](ctx, b.api, "/v1/runs?state=succeeded&limit=1000")
		if err != nil {
			return err
		}
		entries := make(map[string]int, len(runs))
		for _, run := range runs {
			entries[run.ID]++
		}
		for _, a := range arrivals {
			if entries[a.RunID] != 1 {
				return fmt.Errorf("run %q has %d entries of its own among %d succeeded runs in the log", a.RunID, entries[a.RunID], len(runs))
			}
			delete(entries, a.RunID)
		}
		return nil
	})
}
