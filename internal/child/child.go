// Package child runs programs whose life is tied to this process's.
package child

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// Options say how a child is tied to its parent.
type Options struct {
	// Orphaned is the signal that the child gets when this process dies, however it dies.
	// Only Linux sends it.
	Orphaned syscall.Signal
	// Prepare, if set, runs first on the thread that starts the child. That thread does
	// nothing else afterwards, so Prepare may change state that the child inherits from it.
	Prepare func(*syscall.SysProcAttr) error
}

// Process is a started child.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// Start runs cmd in a process group of its own, out of reach of the terminal's Ctrl-C.
func Start(cmd *exec.Cmd, opts Options) (*Process, error) {
	cmd.SysProcAttr = attributes(opts.Orphaned)
	p := &Process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends, not the process.
		// This thread is never unlocked, so it lasts as long as the child and is then retired.
		runtime.LockOSThread()
		var err error
		if opts.Prepare != nil {
			err = opts.Prepare(cmd.SysProcAttr)
		}
		if err == nil {
			err = cmd.Start()
		}
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Pid is the child's process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Done is closed once the child has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited reports whether the child has exited.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait waits for the child to exit, and returns an error unless its status was 0.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Signal sends sig to the child. It does nothing if the child has exited.
func (p *Process) Signal(sig syscall.Signal) error {
	if err := p.cmd.Process.Signal(sig); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}
