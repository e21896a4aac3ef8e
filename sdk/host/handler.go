package host

import (
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/worker/handlertarget"
)

type (
	// Handler is a Go function that workflows with the target type handler can name. Give it to
	// MainWorker.
	Handler = handlertarget.Handler
	// Envelope is what a handler is given.
	Envelope = trigger.Envelope
	// Result is a handler's output and usage.
	Result = handlertarget.Result
)

// DoNotRetry marks a handler's error as one that no further attempt would mend. It leaves nil as it is.
func DoNotRetry(err error) error { return handlertarget.Final(err) }
