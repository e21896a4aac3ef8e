package bed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/belfry/belfry/internal/child"
)

// Process is a child whose output goes to a file. On Linux it is killed if this process dies.
type Process struct {
	// Name identifies the process in errors. For a node it is also BELFRY_NODE_ID.
	Name string
	// LogPath is the file that holds its standard output and error.
	LogPath string

	child        *child.Process
	exitExpected atomic.Bool
}

// StartProcess runs any command as a Process. The caller must Close it.
func StartProcess(name, logPath string, cmd *exec.Cmd) (*Process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	started, err := child.Start(cmd, child.Options{Orphaned: syscall.SIGKILL})
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return &Process{Name: name, LogPath: logPath, child: started}, nil
}

// Pid is the process id.
func (p *Process) Pid() int { return p.child.Pid() }

// Done is closed once the process has exited.
func (p *Process) Done() <-chan struct{} { return p.child.Done() }

// Exited reports whether the process has exited.
func (p *Process) Exited() bool { return p.child.Exited() }

// Signal sends a signal and does not wait.
func (p *Process) Signal(sig syscall.Signal) error { return p.child.Signal(sig) }

// Freeze stops the process with SIGSTOP. Its connections stay open.
func (p *Process) Freeze() error { return p.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen process go on.
func (p *Process) Thaw() error { return p.Signal(syscall.SIGCONT) }

// Kill sends SIGKILL and waits for the exit.
func (p *Process) Kill() error {
	if !p.Exited() {
		p.exitExpected.Store(true)
	}
	if err := p.Signal(syscall.SIGKILL); err != nil {
		return err
	}
	<-p.Done()
	return nil
}

// Term sends SIGTERM and then does as Wait does.
func (p *Process) Term(ctx context.Context) error {
	if err := p.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return p.Wait(ctx)
}

// Wait waits for the exit. A status other than 0 gives an error that wraps an *exec.ExitError.
func (p *Process) Wait(ctx context.Context) error {
	p.exitExpected.Store(true)
	ctx, cancel := bounded(ctx)
	defer cancel()
	select {
	case <-ctx.Done():
		return p.withLog(fmt.Errorf("still running: %w", ctx.Err()))
	case <-p.Done():
		return p.withLog(p.child.Wait())
	}
}

// Close kills the process. It returns an error if the process reported a data race, or had
// exited without Kill, Term or Wait having been called.
func (p *Process) Close() error {
	if err := p.Kill(); err != nil {
		return err
	}
	if !p.exitExpected.Load() {
		return errors.Join(p.withLog(errors.Join(errors.New("exited by itself"), p.child.Wait())), p.Race())
	}
	return p.Race()
}

// Log returns what the process has written so far.
func (p *Process) Log() (string, error) {
	text, err := os.ReadFile(p.LogPath)
	return string(text), err
}

// Race returns the first data race report in the log as an error.
func (p *Process) Race() error {
	log, err := p.Log()
	if _, report, found := strings.Cut(log, "WARNING: DATA RACE"); found {
		report, _, _ = strings.Cut(report, "==================")
		return fmt.Errorf("%s has a data race:%s", p.Name, report)
	}
	return err
}

// PeakRSS is the most memory that the running process has held, in bytes. It needs Linux.
func (p *Process) PeakRSS() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid()))
	if err != nil {
		return 0, fmt.Errorf("peak memory of %s: %w", p.Name, err)
	}
	_, field, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	if _, err := fmt.Sscan(field, &kibibytes); err != nil {
		return 0, fmt.Errorf("peak memory of %s: %w", p.Name, err)
	}
	return kibibytes << 10, nil
}

// tail is the end of the log. A panic is shown from its start, which says the most.
func (p *Process) tail() string {
	const shown = 40
	log, err := p.Log()
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(log), "\n")
	from := max(0, len(lines)-shown)
	for i, line := range lines[:from] {
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			from = i
			break
		}
	}
	return strings.Join(lines[from:min(from+shown, len(lines))], "\n")
}

func (p *Process) withLog(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w; from its log:\n%s", p.Name, err, p.tail())
}

// WaitServing waits until a GET of url answers 200, and gives up at once if the process exits.
func (p *Process) WaitServing(ctx context.Context, url string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	return p.withLog(Eventually(ctx, func(ctx context.Context) error {
		if p.Exited() {
			cancel(errors.Join(errors.New("exited"), p.child.Wait()))
		}
		return NewClient(url, "").Get(ctx, "", nil)
	}))
}
