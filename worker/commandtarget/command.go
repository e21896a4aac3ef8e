// Package commandtarget runs a workflow as a program that the operator listed in a file.
package commandtarget

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/belfry/belfry/internal/redact"
	"github.com/belfry/belfry/trigger"
)

const (
	// stderrKept is how much of the end of standard error goes into a failure's message.
	stderrKept = 2 << 10
	// outputPatience is how long the output of a program that has exited may stay open, as it
	// does if the program left another behind.
	outputPatience = time.Second
)

// Command is one program of the commands file.
type Command struct {
	Name     string
	Projects []string

	path, dir string
	argv, env []string
	// account is nil if the program runs as the worker does.
	account *syscall.Credential
	secrets redact.Secrets
}

// Call runs the program once, with the envelope on its standard input.
func (c *Command) Call(ctx context.Context, call *trigger.Call) trigger.Outcome {
	if ctx.Err() != nil {
		return trigger.Outcome{Error: context.Cause(ctx).Error()}
	}
	p, err := c.start(append(call.Envelope.JSON(), '\n'))
	if err != nil {
		return trigger.Outcome{Error: c.secrets.Error("the command could not start: " + err.Error())}
	}
	select {
	case <-p.Done():
		if err = p.Wait(); err != nil {
			err = fmt.Errorf("the command ended with %w", err)
		}
	case <-ctx.Done():
		if err = context.Cause(ctx); errors.Is(err, trigger.ErrCancelled) {
			p.signalGroup(syscall.SIGTERM)
			p.await(trigger.CancelGrace)
		}
		p.signalGroup(syscall.SIGKILL)
	}
	p.await(outputPatience)
	p.release()

	var outcome trigger.Outcome
	outcome.Output, outcome.OutputCut = c.secrets.Output(p.stdout)
	if err != nil {
		if end := bytes.TrimSpace(c.secrets.Tail(p.stderr, stderrKept)); len(end) > 0 {
			err = fmt.Errorf("%w: %s", err, end)
		}
		outcome.Error = c.secrets.Error(err.Error())
	}
	return outcome
}
