// Package bed runs Belfry's real binaries against a private Postgres and etcd, for black-box
// tests and benchmarks.
//
// Every wait ends when its context does, or after Patience if the context has no deadline.
package bed

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/belfry/belfry/internal/localetcd"
	"github.com/belfry/belfry/internal/localpg"
)

// Config describes a bed.
type Config struct {
	// Dir holds the servers' data and, in logs/, a log for each node.
	Dir string
	// Binaries is a folder of built binaries. By default they come from Build.
	Binaries string
	// Postgres holds server settings. If it is nil, fsync is off.
	Postgres map[string]string
	// Env holds NAME=value settings for every node, which override the bed's own.
	Env []string
}

// Bed is one installation of Belfry. Nodes may be started and stopped from several goroutines,
// Postgres and etcd from one at a time.
type Bed struct {
	// AdminKey is the API's BELFRY_ADMIN_KEY.
	AdminKey string
	// SecretKey is every node's BELFRY_SECRET_KEY.
	SecretKey string

	cfg      Config
	postgres *localpg.Server
	etcd     *localetcd.Server

	mu    sync.Mutex
	nodes []*Node
}

// New starts Postgres and etcd, and no node yet. The context bounds only the start.
func New(ctx context.Context, cfg Config) (*Bed, error) {
	if cfg.Dir == "" {
		return nil, errors.New("the bed needs a folder")
	}
	if cfg.Postgres == nil {
		cfg.Postgres = map[string]string{"fsync": "off"}
	}
	secret := make([]byte, 32)
	rand.Read(secret)
	b := &Bed{AdminKey: rand.Text() + rand.Text(), SecretKey: base64.StdEncoding.EncodeToString(secret), cfg: cfg}
	if err := os.MkdirAll(b.path("logs"), 0o700); err != nil {
		return nil, err
	}
	if err := b.StartPostgres(ctx); err != nil {
		return nil, err
	}
	if err := b.StartEtcd(ctx); err != nil {
		return nil, errors.Join(err, b.StopPostgres())
	}
	return b, nil
}

// Close kills every node and stops the servers. It returns an error if a node reported a data
// race, or exited without Kill, Term or Wait having been called.
func (b *Bed) Close() error {
	var errs []error
	for _, node := range b.Nodes() {
		errs = append(errs, node.Close())
	}
	b.StopEtcd()
	return errors.Join(append(errs, b.StopPostgres())...)
}

// Nodes lists every node that was started, the ended ones too, oldest first.
func (b *Bed) Nodes() []*Node {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.nodes)
}

// DatabaseURL connects to the bed's Postgres as a superuser.
func (b *Bed) DatabaseURL() string { return b.postgres.URL() }

// EtcdEndpoint is the address of the bed's etcd, a Unix socket.
func (b *Bed) EtcdEndpoint() string { return b.etcd.Endpoint() }

// StopPostgres ends all sessions and shuts Postgres down.
func (b *Bed) StopPostgres() error { return b.postgres.Stop() }

// StartPostgres brings Postgres back with its data, at the same address.
func (b *Bed) StartPostgres(ctx context.Context) error {
	server, err := localpg.Start(ctx, localpg.Config{Dir: b.path("postgres"), Settings: b.cfg.Postgres})
	if err != nil {
		return err
	}
	previous := b.postgres
	b.postgres = server
	if previous != nil && previous.URL() != server.URL() {
		return errors.New("another program took Postgres's port while it was stopped")
	}
	return nil
}

// StopEtcd cuts off etcd's clients and shuts it down.
func (b *Bed) StopEtcd() { b.etcd.Stop() }

// StartEtcd brings etcd back at the same address.
func (b *Bed) StartEtcd(ctx context.Context) error {
	server, err := localetcd.Start(ctx, localetcd.Config{Dir: b.path("etcd")})
	if err == nil {
		b.etcd = server
	}
	return err
}

// WipeEtcd stops etcd and deletes its data. StartEtcd then starts an empty one.
func (b *Bed) WipeEtcd() error {
	b.StopEtcd()
	return os.RemoveAll(b.path("etcd"))
}

func (b *Bed) path(names ...string) string {
	return filepath.Join(b.cfg.Dir, filepath.Join(names...))
}
