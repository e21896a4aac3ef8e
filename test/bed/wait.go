package bed

import (
	"context"
	"fmt"
	"time"
)

// Patience bounds a wait whose context has no deadline.
const Patience = time.Minute

func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, Patience)
}

// Eventually calls check until it returns nil. If time runs out, the error holds the last reason.
func Eventually(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	var reason error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		// A check that the deadline cut short says less than the one before it.
		if reason == nil || ctx.Err() == nil {
			reason = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), reason)
		case <-time.After(25 * time.Millisecond):
		}
	}
}
