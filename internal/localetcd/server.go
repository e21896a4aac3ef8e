// Package localetcd runs a private one-member etcd inside this process, for `belfry dev`, tests
// and benchmarks. It opens no TCP port: clients reach it through a Unix socket in a 0700 folder.
package localetcd

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"go.etcd.io/etcd/server/v3/embed"
	"google.golang.org/grpc"
)

// Config describes a server.
type Config struct {
	// Dir holds the data. It is made if it is missing.
	Dir string
}

// Server is a running etcd.
type Server struct {
	lock   *os.File
	socket string
	etcd   *embed.Etcd
	// rpc receives the gRPC server once etcd has made it.
	rpc      chan *grpc.Server
	stopOnce sync.Once
}

// Start returns once the server answers requests. The context bounds only the start.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	s := &Server{rpc: make(chan *grpc.Server, 1)}
	if err := s.start(ctx, cfg.Dir); err != nil {
		s.Stop()
		return nil, fmt.Errorf("start etcd in %q: %w", cfg.Dir, err)
	}
	return s, nil
}

// Endpoint is the server's address for etcd clients. It works from any working directory, is the
// same on each start in one folder, and needs no quoting in a shell or a comma list.
func (s *Server) Endpoint() string { return "unix://" + s.socket }

// Stop cuts off all clients, shuts the server down and frees its folder. Further calls do nothing.
func (s *Server) Stop() {
	s.stopOnce.Do(func() {
		select {
		case rpc := <-s.rpc:
			rpc.Stop() // etcd would wait 7 s for open watches, which never end
		default:
		}
		if s.etcd != nil {
			s.etcd.Close()
		}
		if s.socket != "" {
			_ = os.Remove(filepath.Dir(s.socket)) // at worst an empty folder stays
		}
		if s.lock != nil {
			// Closing alone would leave the lock with any child that is between fork and exec.
			_ = syscall.Flock(int(s.lock.Fd()), syscall.LOCK_UN)
			_ = s.lock.Close()
		}
	})
}

func (s *Server) start(ctx context.Context, dir string) error {
	dir, err := s.lockFolder(dir)
	if err != nil {
		return err
	}
	if s.socket, err = prepareSocket(dir); err != nil {
		return err
	}
	if s.etcd, err = embed.StartEtcd(s.settings(dir)); err != nil {
		return err
	}
	select {
	case rpc := <-s.rpc: // made only after the member is ready
		s.rpc <- rpc
		return nil
	case err := <-s.etcd.Err():
		return err
	case <-s.etcd.Server.StopNotify():
		return errors.New("it stopped while starting")
	case <-ctx.Done():
		return ctx.Err()
	}
}

// lockFolder keeps a second server from taking the first one's socket, and returns the real path.
func (s *Server) lockFolder(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	var err error
	if s.lock, err = os.OpenFile(filepath.Join(dir, "owner.lock"), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return "", err
	}
	err = syscall.Flock(int(s.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return "", errors.New("the folder is in use by another process")
	}
	if err != nil {
		return "", err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func (s *Server) settings(dir string) *embed.Config {
	cfg := embed.NewConfig()
	cfg.Dir = filepath.Join(dir, "data")
	cfg.ListenClientUrls = []url.URL{{Scheme: "unix", Path: s.socket}}
	cfg.AdvertiseClientUrls = cfg.ListenClientUrls
	cfg.EnableGRPCGateway = false
	// A lone member must name a peer address, but nothing listens on it or dials it.
	cfg.ListenPeerUrls = nil
	cfg.AdvertisePeerUrls = []url.URL{{Scheme: "unix", Host: "unused:0"}}
	cfg.InitialCluster = cfg.InitialClusterFromName(cfg.Name)
	cfg.AutoCompactionMode = embed.CompactorModePeriodic
	cfg.AutoCompactionRetention = "10m"
	// At the level "error" etcd reports each clean shutdown, with stack traces.
	cfg.LogLevel = "panic"
	cfg.ServiceRegister = func(rpc *grpc.Server) { s.rpc <- rpc }
	return cfg
}
