package commandtarget

import (
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/belfry/belfry/internal/child"
	"github.com/belfry/belfry/internal/redact"
)

// process is a running program, in a process group that its guard leads.
type process struct {
	*child.Process
	guard *guard
	// ours holds the worker's ends of the program's standard input, output and error.
	ours    []*os.File
	writing sync.WaitGroup
	// drained is closed when stdout and stderr are complete.
	drained        chan struct{}
	stdout, stderr []byte
}

// start makes the pipes itself, so that the program's exit and the end of its output can be
// waited for apart.
func (c *Command) start(stdin []byte) (_ *process, err error) {
	p := &process{drained: make(chan struct{})}
	if p.guard, err = startGuard(); err != nil {
		return nil, err
	}
	var theirs []*os.File
	defer func() {
		if closeAll(theirs); err != nil {
			closeAll(p.ours)
			p.guard.dismiss()
		}
	}()
	for descriptor := range 3 {
		ours, their, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		if descriptor == syscall.Stdin {
			ours, their = their, ours
		}
		p.ours, theirs = append(p.ours, ours), append(theirs, their)
	}

	cmd := &exec.Cmd{Path: c.path, Args: c.argv, Env: c.env, Dir: c.dir, Stdin: theirs[0], Stdout: theirs[1], Stderr: theirs[2]}
	p.Process, err = child.Start(cmd, child.Options{Orphaned: syscall.SIGKILL, Prepare: func(attributes *syscall.SysProcAttr) error {
		attributes.Credential, attributes.Pgid = c.account, p.guard.group()
		return nil
	}})
	if err != nil {
		return nil, err
	}

	// A program need not read its input, and release cuts the reads short. So errors say nothing.
	p.writing.Go(func() {
		_, _ = p.ours[0].Write(stdin)
		_ = p.ours[0].Close()
	})
	go func() {
		var reading sync.WaitGroup
		reading.Go(func() { _, _ = io.Copy((*tail)(&p.stderr), p.ours[2]) })
		_, _ = io.Copy((*head)(&p.stdout), p.ours[1])
		reading.Wait()
		close(p.drained)
	}()
	return p, nil
}

// signalGroup does nothing if the group is gone.
func (p *process) signalGroup(signal syscall.Signal) { _ = syscall.Kill(-p.guard.group(), signal) }

// await waits for a limited time until the program has exited and its output has ended.
func (p *process) await(limit time.Duration) {
	timeout := time.After(limit)
	for _, done := range []<-chan struct{}{p.Done(), p.drained} {
		select {
		case <-done:
		case <-timeout:
			return
		}
	}
}

// release lets go of whatever is still running. After it, stdout and stderr may be read.
func (p *process) release() {
	p.guard.dismiss()
	closeAll(p.ours)
	p.writing.Wait()
	<-p.drained
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// head keeps the start of what is written to it, and tail the end.
type (
	head []byte
	tail []byte
)

func (h *head) Write(b []byte) (int, error) {
	*h = append(*h, b[:min(len(b), redact.ReadLimit-len(*h))]...)
	return len(b), nil
}

func (t *tail) Write(b []byte) (int, error) {
	const kept = stderrKept + redact.Margin
	if *t = append(*t, b...); len(*t) > 2*kept {
		*t = append((*t)[:0], (*t)[len(*t)-kept:]...)
	}
	return len(b), nil
}

// guard kills its process group if the worker dies, however it dies: it is a shell that waits for
// the end of a pipe from the worker. Linux's parent-death signal reaches only the program itself.
// The guard makes the group, so the program is never outside its care.
type guard struct {
	cmd  *exec.Cmd
	pipe io.WriteCloser
}

const shell = "/bin/sh"

func startGuard() (*guard, error) {
	cmd := exec.Command(shell, "-c", `trap '' TERM; read never; kill -s KILL 0`)
	cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &guard{cmd, pipe}, cmd.Start()
}

func (g *guard) group() int { return g.cmd.Process.Pid }

// dismiss kills the guard before Wait closes its pipe.
func (g *guard) dismiss() {
	_ = g.cmd.Process.Kill()
	_ = g.cmd.Wait()
}
