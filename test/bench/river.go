package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/belfry/belfry/internal/localpg"
	"github.com/belfry/belfry/test/bed"
)

// River's tuning. Its defaults (a poll each second, 100 ms between fetches) are far slower.
const (
	riverPool         = 32
	riverPollInterval = 20 * time.Millisecond
)

// riverTuning is the part of River's tuning that depends on the workload.
type riverTuning struct {
	maxWorkers    int
	fetchCooldown time.Duration
}

var (
	riverUsual      = riverTuning{2000, 5 * time.Millisecond}
	riverForBacklog = riverTuning{10_000, 20 * time.Millisecond}
	riverForIdle    = riverTuning{2000, time.Millisecond}
)

// riverPeer is a River client in this process, whose jobs post to the sink.
type riverPeer struct {
	pool   *pgxpool.Pool
	client *river.Client[pgx.Tx]
}

type postArgs struct {
	ScheduledAt time.Time       `json:"scheduledAt,omitzero"`
	Data        json.RawMessage `json:"data"`
}

func (postArgs) Kind() string { return "post" }

type postWorker struct {
	river.WorkerDefaults[postArgs]
	client *http.Client
	url    string
}

// Work posts the job's arguments as they are stored, unsigned.
func (w *postWorker) Work(ctx context.Context, job *river.Job[postArgs]) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(job.EncodedArgs))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := w.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the sink answered %s", response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func (tuning riverTuning) start(ctx context.Context, t *trial) (*riverPeer, error) {
	peer, err := tuning.open(ctx, t)
	if err != nil {
		return nil, err
	}
	return peer, peer.startWorker(ctx, t)
}

// open returns a River that takes jobs, and works none until startWorker.
func (tuning riverTuning) open(ctx context.Context, t *trial) (*riverPeer, error) {
	postgres, err := localpg.Start(ctx, localpg.Config{Dir: filepath.Join(t.folder, "postgres"), Settings: postgresSettings})
	if err != nil {
		return nil, err
	}
	t.onEnd(postgres.Stop)
	pool, err := pgxpool.New(ctx, fmt.Sprintf("%s&pool_max_conns=%d", postgres.URL(), riverPool))
	if err != nil {
		return nil, err
	}
	t.onEnd(func() error { pool.Close(); return nil })

	driver := riverpgxv5.New(pool)
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: logger})
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}

	workers := river.NewWorkers()
	river.AddWorker(workers, &postWorker{url: t.sink.url, client: &http.Client{
		Transport: &http.Transport{MaxConnsPerHost: connections, MaxIdleConnsPerHost: connections},
	}})
	client, err := river.NewClient(driver, &river.Config{
		Logger:            logger,
		Workers:           workers,
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: tuning.maxWorkers}},
		FetchPollInterval: riverPollInterval,
		FetchCooldown:     tuning.fetchCooldown,
	})
	if err != nil {
		return nil, err
	}
	return &riverPeer{pool: pool, client: client}, nil
}

func (r *riverPeer) startWorker(ctx context.Context, t *trial) error {
	if err := r.client.Start(ctx); err != nil {
		return err
	}
	t.onEnd(func() error { return r.client.StopAndCancel(context.WithoutCancel(ctx)) })
	return nil
}

// notice lets River's scheduler, which passes every 5 s, make each job available in time.
func (*riverPeer) notice() time.Duration { return 7 * time.Second }

func (r *riverPeer) schedule(ctx context.Context, due []time.Time) error {
	jobs := make([]river.InsertManyParams, len(due))
	for seq, at := range due {
		jobs[seq] = river.InsertManyParams{Args: postArgs{at, data(seq)}, InsertOpts: &river.InsertOpts{ScheduledAt: at}}
	}
	return r.insertInBatches(ctx, jobs)
}

func (r *riverPeer) fill(ctx context.Context, n int) error {
	jobs := make([]river.InsertManyParams, n)
	for seq := range jobs {
		jobs[seq].Args = postArgs{Data: data(seq)}
	}
	return r.insertInBatches(ctx, jobs)
}

func (r *riverPeer) insertInBatches(ctx context.Context, jobs []river.InsertManyParams) error {
	for batch := range slices.Chunk(jobs, batchSize) {
		if _, err := r.client.InsertManyFast(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

func (r *riverPeer) send(ctx context.Context, seq int) error {
	_, err := r.client.Insert(ctx, postArgs{Data: data(seq)}, nil)
	return err
}

func (r *riverPeer) checkRecorded(ctx context.Context, arrivals []arrival) error {
	return bed.Eventually(ctx, func(ctx context.Context) error {
		var completed int
		err := r.pool.QueryRow(ctx, "select count(*) from river_job where state = 'completed'").Scan(&completed)
		if err == nil && completed != len(arrivals) {
			err = fmt.Errorf("%d of %d jobs are completed", completed, len(arrivals))
		}
		return err
	})
}
