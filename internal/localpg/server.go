// Package localpg runs a private PostgreSQL server for `belfry dev`, tests and benchmarks.
//
// The server listens on one loopback port and asks for a generated password. On Linux it stops
// when the process that started it dies; elsewhere the next Start on its folder stops it.
package localpg

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/belfry/belfry/internal/child"
)

const (
	user = "belfry"

	fastShutdown      = syscall.SIGINT
	immediateShutdown = syscall.SIGQUIT
	stopTimeout       = time.Minute
)

// Config describes a server.
type Config struct {
	// Dir holds the data, the password and the log. It is made if it is missing.
	Dir string
	// Settings are Postgres settings for this start, such as "fsync": "off". They cannot change
	// where the server listens.
	Settings map[string]string
}

// Server is a running Postgres.
type Server struct {
	folder  *folder
	process *child.Process
	url     string

	stopOnce sync.Once
	stopErr  error
}

// Start returns once the server accepts connections. The context bounds only the start.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	f, err := openFolder(cfg.Dir)
	if err != nil {
		return nil, fmt.Errorf("start Postgres in %q: %w", cfg.Dir, err)
	}
	s := &Server{folder: f}
	if err := s.start(ctx, cfg.Settings); err != nil {
		return nil, fmt.Errorf("start Postgres in %q: %w", cfg.Dir, errors.Join(err, f.close()))
	}
	return s, nil
}

// URL connects as a superuser to the database "postgres". It contains the password.
func (s *Server) URL() string { return s.url }

// Done is closed once the server has exited, whether through Stop or not.
func (s *Server) Done() <-chan struct{} { return s.process.Done() }

// Stop ends all sessions, shuts the server down and frees its folder. If the server had already
// failed, the error says how. Further calls return the same.
func (s *Server) Stop() error {
	s.stopOnce.Do(func() {
		s.stopErr = errors.Join(s.folder.explain("postgres", stop(s.process)), s.folder.close())
	})
	return s.stopErr
}

func (s *Server) start(ctx context.Context, settings map[string]string) error {
	f := s.folder
	bin, err := find(ctx, f.number(dataDir+"/PG_VERSION"))
	if err != nil {
		return err
	}
	lock, err := f.takeOver(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := f.initialize(ctx, lock, bin, settings["fsync"] != "off"); err != nil {
		return err
	}
	password, err := os.ReadFile(f.path(passwordFile))
	if err != nil {
		return err
	}
	port, err := f.choosePort()
	if err != nil {
		return err
	}
	s.url = (&url.URL{
		Scheme: "postgres", User: url.UserPassword(user, string(password)),
		Host: child.Loopback(port), Path: "/postgres", RawQuery: "sslmode=disable",
	}).String()

	args := []string{"-D", f.path(dataDir)}
	for name, value := range settings {
		args = append(args, "-c", name+"="+value)
	}
	args = append(args, "-c", "listen_addresses=127.0.0.1", "-c", "port="+strconv.Itoa(port), "-c", "unix_socket_directories=")
	if s.process, err = f.launch(lock, filepath.Join(bin, "postgres"), args...); err != nil {
		return err
	}
	for !s.ready() {
		if s.process.Exited() {
			return f.explain("postgres", errors.Join(errors.New("exited while starting"), s.process.Wait()))
		}
		if err := pause(ctx); err != nil {
			return errors.Join(err, stop(s.process))
		}
	}
	return nil
}

// ready reads the server's state as pg_ctl does: from the eighth line of its pid file.
func (s *Server) ready() bool {
	text, _ := os.ReadFile(s.folder.path(pidFile)) // missing until the server is under way
	lines := strings.Split(string(text), "\n")
	return len(lines) >= 8 && lines[0] == strconv.Itoa(s.process.Pid()) && strings.TrimSpace(lines[7]) == "ready"
}

// stop asks a Postgres program to end, more firmly if it does not, and waits for it.
func stop(process *child.Process) error {
	for _, sig := range []syscall.Signal{fastShutdown, immediateShutdown, syscall.SIGKILL} {
		if err := process.Signal(sig); err != nil {
			return err
		}
		select {
		case <-process.Done():
			return process.Wait()
		case <-time.After(stopTimeout):
		}
	}
	return fmt.Errorf("process %d does not stop", process.Pid())
}

// pause is the wait between two looks at something that cannot be watched.
func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(10 * time.Millisecond):
		return nil
	}
}
