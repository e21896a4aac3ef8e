// Package dev runs the whole system in one process: the three roles, an embedded etcd and a
// private Postgres.
package dev

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belfry/belfry/internal/command"
	"github.com/belfry/belfry/internal/localetcd"
	"github.com/belfry/belfry/internal/localpg"
	"github.com/belfry/belfry/internal/secret"
	"github.com/belfry/belfry/sdk/host"
)

// Config is the flags of `belfry dev`.
type Config struct {
	Data, Listen string
	Demo         bool
	// These five may be empty.
	DatabaseURL, AdminKey, SecretKey, EgressAllow, CommandsFile string
	LogLevel                                                    slog.Level
}

const loopback = "127.0.0.0/8,::1/128"

// Run returns once ctx has ended and everything has stopped.
func Run(ctx context.Context, config Config, out command.Streams) (err error) {
	listener, err := listenOnLoopback(config.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer listener.Close()
	dir, err := openFolder(config.Data)
	if err != nil {
		return err
	}
	etcd, err := localetcd.Start(ctx, localetcd.Config{Dir: dir.path("etcd")})
	if err != nil {
		return err
	}
	defer etcd.Stop()

	var postgresDone <-chan struct{}
	if config.DatabaseURL == "" {
		postgres, startErr := localpg.Start(ctx, localpg.Config{Dir: dir.path("postgres")})
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, postgres.Stop()) }()
		config.DatabaseURL, postgresDone = postgres.URL(), postgres.Done()
	}
	if err := errors.Join(dir.remember("admin-key", &config.AdminKey, newAdminKey), dir.remember("secret-key", &config.SecretKey, secret.NewKey)); err != nil {
		return err
	}

	s := newStack(config, etcd.Endpoint(), "http://"+listener.Addr().String())
	if err := cmp.Or(s.api.Validate(), s.worker.Validate()); err != nil {
		return err
	}
	if config.Demo {
		if s.demo, err = startDemo(dir, out.Stdout); err != nil {
			return err
		}
		defer s.demo.stop()
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.api.Serve(ctx, out, listener) })
	group.Go(func() error { return s.scheduler.Run(ctx, out) })
	group.Go(func() error { return s.worker.Run(ctx, out) })
	group.Go(func() error {
		if err := s.announce(ctx, dir, out); ctx.Err() == nil && err != nil {
			return err
		}
		select {
		case <-postgresDone:
			return errors.New("the private Postgres has stopped")
		case <-ctx.Done():
			return nil
		}
	})
	return group.Wait()
}

func listenOnLoopback(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address; use one like 127.0.0.1:8080, or run belfry-api", address)
	}
	return net.Listen("tcp", resolved.String())
}

// stack is the settings of the three roles.
type stack struct {
	url       string
	api       host.API
	scheduler host.Scheduler
	worker    host.Worker
	demo      *demo
}

func newStack(config Config, etcdEndpoint, url string) *stack {
	common := func(role string) host.Common {
		return host.Common{
			DatabaseURL: config.DatabaseURL, SecretKey: config.SecretKey, NodeID: "dev-" + role, OpsListen: "127.0.0.1:0",
			LogLevel: config.LogLevel, Etcd: host.Etcd{Endpoints: etcdEndpoint, Prefix: "/belfry"},
		}
	}
	egress := host.Egress{EgressAllow: loopback}
	if config.EgressAllow != "" && config.EgressAllow != loopback {
		egress.EgressAllow += "," + config.EgressAllow
	}
	return &stack{
		url:       url,
		api:       host.API{Common: common("api"), Egress: egress, AdminKey: config.AdminKey, MaxBacklog: 1_000_000},
		scheduler: host.Scheduler{Common: common("scheduler"), Retention: host.Duration(7 * 24 * time.Hour)},
		worker:    host.Worker{Common: common("worker"), Egress: egress, DrainTimeout: host.Duration(10 * time.Second), CommandsFile: config.CommandsFile},
	}
}

// announce waits until runs can start, and then tells the user and the env file how to join in.
func (s *stack) announce(ctx context.Context, dir folder, out command.Streams) error {
	api := client{s.url, s.api.AdminKey}
	if err := api.awaitFleet(ctx); err != nil {
		return err
	}
	env := [][2]string{
		{"BELFRY_URL", s.url},
		{"BELFRY_KEY", s.api.AdminKey},
		{"BELFRY_ADMIN_KEY", s.api.AdminKey},
		{"BELFRY_DATABASE_URL", s.api.DatabaseURL},
		{"BELFRY_ETCD_ENDPOINTS", s.api.Etcd.Endpoints},
		{"BELFRY_SECRET_KEY", s.api.SecretKey},
		{"BELFRY_EGRESS_ALLOW", s.api.EgressAllow},
	}
	if s.worker.CommandsFile != "" {
		path, err := filepath.Abs(s.worker.CommandsFile)
		if err != nil {
			return err
		}
		env = append(env, [2]string{"BELFRY_COMMANDS_FILE", path})
	}
	if s.demo != nil {
		env = append(env, [2]string{"BELFRY_DEMO_URL", s.demo.url})
	}
	if err := errors.Join(s.demo.install(ctx, api), dir.writeEnv(env)); err != nil {
		return err
	}
	envFile := dir.path("env")
	if !filepath.IsAbs(envFile) {
		envFile = "./" + envFile
	}
	fmt.Fprintf(out.Stdout, "Belfry is running. Stop it with Ctrl-C.\n\n  API       %[1]s\n  OpenAPI   %[1]s/openapi.json\n  Settings  set -a; . %[2]s; set +a\n\n",
		s.url, shellQuote(envFile))
	return nil
}
