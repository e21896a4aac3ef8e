package bed

import (
	"context"
	"errors"
	"net"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Temporal is Temporal's dev server, with the namespace "default".
type Temporal struct {
	*Process
	// Addr is the host:port of its gRPC API.
	Addr string
	dir  string
}

// StartTemporal starts a server that keeps its data and its log in dir. The caller must Close it.
func StartTemporal(ctx context.Context, dir string) (*Temporal, error) {
	addr, err := FreeAddr()
	if err != nil {
		return nil, err
	}
	t := &Temporal{Addr: addr, dir: dir}
	return t, t.Start(ctx)
}

// Start brings the server back after Kill, with its data, at the same address.
func (t *Temporal) Start(ctx context.Context) error {
	program, err := findTemporal()
	if err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(t.Addr)
	cmd := exec.Command(program, "server", "start-dev", "--headless", "--ip", host, "--port", port, "--db-filename", filepath.Join(t.dir, "temporal.db"))
	cmd.Env = []string{"HOME=" + t.dir}
	if t.Process, err = StartProcess("temporal", filepath.Join(t.dir, "temporal.log"), cmd); err != nil {
		return err
	}
	err = Eventually(ctx, func(ctx context.Context) error {
		probe := exec.CommandContext(ctx, program, "workflow", "count", "--address", t.Addr)
		probe.Env = cmd.Env
		return probe.Run()
	})
	if err != nil {
		return errors.Join(t.withLog(err), t.Kill())
	}
	return nil
}

func findTemporal() (string, error) {
	if program, err := exec.LookPath("temporal"); err == nil {
		return program, nil
	}
	_, source, _, _ := runtime.Caller(0)
	installed, _ := filepath.Glob(filepath.Join(filepath.Dir(source), "../../.tools/temporal-*/bin/temporal"))
	if len(installed) == 0 {
		return "", errors.New("the program temporal is missing; `make temporal` installs it")
	}
	return installed[len(installed)-1], nil
}
