package host

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/belfry/belfry/api"
	"github.com/belfry/belfry/api/rest"
	"github.com/belfry/belfry/internal/node"
	"github.com/belfry/belfry/lease"
	"github.com/belfry/belfry/scheduler"
	"github.com/belfry/belfry/worker"
	"github.com/belfry/belfry/worker/commandtarget"
	"github.com/belfry/belfry/worker/handlertarget"
)

// API is the role that serves the REST API.
type API struct {
	Listen     string `env:"BELFRY_LISTEN" default:"127.0.0.1:8080" help:"Where the API is served."`
	PublicURL  string `env:"BELFRY_PUBLIC_URL" placeholder:"URL" help:"Where clients reach the API, for the OpenAPI document. Default: the listen address."`
	AdminKey   string `env:"BELFRY_ADMIN_KEY" placeholder:"KEY" help:"The key that is admin of every project: 32 characters or more."`
	MaxBacklog int    `env:"BELFRY_MAX_BACKLOG" default:"1000000" help:"How many unfinished runs a trigger may have before firing it answers 429."`
	Egress     `embed:""`
	Common     `embed:""`
}

// Validate checks the settings.
func (a *API) Validate() error {
	var keyErr, urlErr, backlogErr error
	if a.MaxBacklog < 1 || a.MaxBacklog > 1e9 {
		backlogErr = errors.New("use 1 to 1000000000")
	}
	if key := strings.TrimSpace(a.AdminKey); key != "" && len(key) < 32 {
		keyErr = errors.New("it has fewer than 32 characters; make one with `openssl rand -hex 32`")
	}
	if parsed, err := url.Parse(a.PublicURL); a.PublicURL != "" && (err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https") {
		urlErr = errors.New("write it like https://belfry.example.com")
	}
	_, guardErr := a.guard()
	return errors.Join(a.check(), bad("BELFRY_ADMIN_KEY", keyErr), bad("BELFRY_PUBLIC_URL", urlErr), bad("BELFRY_MAX_BACKLOG", backlogErr), guardErr)
}

// Run serves the API at Listen. Until Postgres is ready, it answers 503.
func (a *API) Run(ctx context.Context, streams Streams) error {
	if err := checkListen(a.Listen); err != nil {
		return bad("BELFRY_LISTEN", err)
	}
	listener, err := net.Listen("tcp", a.Listen)
	if err != nil {
		return bad("BELFRY_LISTEN", err)
	}
	return a.Serve(ctx, streams, listener)
}

// Serve is Run on a listener that the caller opened. It closes the listener.
func (a *API) Serve(ctx context.Context, streams Streams, listener net.Listener) error {
	defer listener.Close()
	guard, err := a.guard()
	if err != nil {
		return err
	}
	publicURL := strings.TrimSuffix(a.PublicURL, "/")
	if publicURL == "" {
		publicURL = "http://" + listener.Addr().String()
	}
	return a.withNode(node.API, streams, func(n *node.Node) error {
		if a.AdminKey == "" {
			n.Log.Warn("BELFRY_ADMIN_KEY is not set, so only keys that already exist will work")
		}
		service := api.New(n, guard, api.Config{AdminKey: strings.TrimSpace(a.AdminKey), MaxBacklog: a.MaxBacklog})
		defer serve(n, listener, rest.NewHandler(service, n, publicURL))(node.CallTimeout)
		n.Log.Info("listening", "address", listener.Addr().String())
		return n.Run(ctx, func(_ context.Context, life *node.Life) {
			life.Enrol(life.Stopping, func(ctx context.Context, _ *lease.Session) error {
				<-ctx.Done()
				return nil
			})
		})
	})
}

// Scheduler is the role that plans runs, if it is elected.
type Scheduler struct {
	Retention Duration `env:"BELFRY_RETENTION" default:"7d" help:"How long the run log is kept, such as 7d or 36h."`
	Common    `embed:""`
}

// Validate checks the settings.
func (s *Scheduler) Validate() error {
	var retentionErr error
	if time.Duration(s.Retention) < time.Second {
		retentionErr = errors.New("it must be at least 1s")
	}
	return errors.Join(s.check(), bad("BELFRY_RETENTION", retentionErr))
}

// Run stands for election, and leads when it wins.
func (s *Scheduler) Run(ctx context.Context, streams Streams) error {
	return s.withNode(node.Scheduler, streams, func(n *node.Node) error {
		return n.Run(ctx, scheduler.New(n, time.Duration(s.Retention)).Live)
	})
}

// Worker is the role that starts runs.
type Worker struct {
	DrainTimeout Duration  `env:"BELFRY_DRAIN_TIMEOUT" default:"310s" help:"How long SIGTERM waits for running attempts. The worker's triggers move at once."`
	CommandsFile string    `env:"BELFRY_COMMANDS_FILE" placeholder:"FILE" help:"The programs that workflows may run, in YAML or JSON."`
	Handlers     []Handler `kong:"-"`
	Egress       `embed:""`
	Common       `embed:""`
}

// Validate checks the settings.
func (w *Worker) Validate() error {
	_, guardErr := w.guard()
	_, localErr := w.local()
	return errors.Join(w.check(), guardErr, localErr)
}

func (w *Worker) local() (local worker.Local, err error) {
	if local.Handlers = w.Handlers; w.CommandsFile != "" {
		local.Commands, err = commandtarget.Load(w.CommandsFile)
	}
	return local, errors.Join(handlertarget.Check(w.Handlers), bad("BELFRY_COMMANDS_FILE", err))
}

// Run starts the runs of the slots that the leader gives this worker.
func (w *Worker) Run(ctx context.Context, streams Streams) error {
	guard, guardErr := w.guard()
	local, localErr := w.local()
	if err := errors.Join(guardErr, localErr); err != nil {
		return err
	}
	return w.withNode(node.Worker, streams, func(n *node.Node) error {
		return n.Run(ctx, worker.New(n, guard, time.Duration(w.DrainTimeout), local).Live)
	})
}
