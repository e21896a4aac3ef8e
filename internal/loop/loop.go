// Package loop has the small parts that background loops are made of.
package loop

import (
	"context"
	"log/slog"
	"time"
)

// Signal wakes a loop. Signals that come while it is busy count as one.
type Signal chan struct{}

// NewSignal returns a signal that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns after d, or sooner if the signal is raised. It returns false once ctx has ended.
func (s Signal) Wait(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-s:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Sleep returns true after d, or false once ctx has ended.
func Sleep(ctx context.Context, d time.Duration) bool { return Signal(nil).Wait(ctx, d) }

// Trouble logs the failures of something that is tried again and again: the first, one
// every half minute after that, and the recovery. It is for one goroutine.
type Trouble struct {
	Log  *slog.Logger
	What string

	logged time.Time
}

// Note takes the result of one try. It ignores a failure that the end of ctx caused.
func (t *Trouble) Note(ctx context.Context, err error) {
	switch {
	case ctx.Err() != nil:
	case err != nil && time.Since(t.logged) > 30*time.Second:
		t.Log.Warn("cannot "+t.What+"; will keep trying", "error", err)
		t.logged = time.Now()
	case err == nil && !t.logged.IsZero():
		t.Log.Info("can " + t.What + " again")
		t.logged = time.Time{}
	}
}
