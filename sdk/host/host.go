// Package host wires up Belfry's three roles. Each role is a struct of its settings, whose
// Run method blocks until its context ends and it has drained.
package host

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/command"
	"github.com/belfry/belfry/internal/node"
	"github.com/belfry/belfry/internal/telemetry"
	"github.com/belfry/belfry/internal/version"
)

// Streams is where a role writes. Its log goes to Stderr.
type Streams = command.Streams

// MainAPI is the main function of belfry-api.
func MainAPI() {
	command.Program[API]{Name: "belfry-api", Description: "Serves Belfry's REST API. Run as many as you like."}.Main()
}

// MainScheduler is the main function of belfry-scheduler.
func MainScheduler() {
	command.Program[Scheduler]{Name: "belfry-scheduler", Description: "Plans runs and shares triggers among the workers. Run two; one leads."}.Main()
}

// MainWorker is the main function of belfry-worker, and of a worker with handlers linked in.
func MainWorker(handlers ...Handler) {
	command.Program[Worker]{
		Name: "belfry-worker", Description: "Starts the runs of its share of the triggers. Run as many as the load needs.",
		Preset: Worker{Handlers: handlers},
	}.Main()
}

// withNode sets up what every role has, and runs the role.
func (c *Common) withNode(role string, streams Streams, run func(*node.Node) error) error {
	keys, keyErr := c.keyring()
	etcd, etcdErr := c.Etcd.config()
	if err := errors.Join(keyErr, etcdErr); err != nil {
		return err
	}
	store, err := db.Open(strings.TrimSpace(c.DatabaseURL), role, keys)
	if err != nil {
		return bad("BELFRY_DATABASE_URL", err)
	}
	defer store.Close()
	ops, err := net.Listen("tcp", c.OpsListen)
	if err != nil {
		return bad("BELFRY_OPS_LISTEN", err)
	}

	info := db.NodeInfo{Name: c.name(), Role: role, Version: version.String(), OpsAddresses: addressesOf(ops)}
	log := telemetry.NewLogger(streams.Stderr, c.LogLevel).With("role", role, "node", info.Name)
	registry := telemetry.NewRegistry(role)
	n := node.New(info, store, etcd, log, registry)
	defer serve(n, ops, telemetry.OpsHandler(registry, n.Ready, c.Pprof))(0)
	log.Info("starting", "version", info.Version, "ops", ops.Addr().String())
	defer log.Info("stopped")
	return run(n)
}

// serve serves HTTP until stop is called, which gives requests under way some time to finish.
func serve(n *node.Node, listener net.Listener, handler http.Handler) (stop func(patience time.Duration)) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			n.Log.Error("stopped listening", "address", listener.Addr().String(), "error", err)
		}
	}()
	return func(patience time.Duration) {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
		<-done
	}
}

// addressesOf lists where a listener can be reached: for a wildcard, on every interface.
func addressesOf(listener net.Listener) []string {
	bound := listener.Addr().(*net.TCPAddr).AddrPort()
	addresses := []string{bound.String()}
	if bound.Addr().IsUnspecified() {
		interfaces, _ := net.InterfaceAddrs() // Without them, only this host's workers know the listener.
		for _, address := range interfaces {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				addresses = append(addresses, netip.AddrPortFrom(prefix.Addr(), bound.Port()).String())
			}
		}
	}
	return addresses
}
