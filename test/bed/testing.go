package bed

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"testing"
)

// ForTest makes a bed, by default in a temporary folder, and closes it when the test ends. An
// error from Close fails the test, and a failed test shows the end of each node's log.
func ForTest(t testing.TB, cfg Config) *Bed {
	t.Helper()
	if cfg.Dir == "" {
		cfg.Dir = t.TempDir()
	}
	b, err := New(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			for _, node := range b.Nodes() {
				t.Logf("from the log of %s:\n%s", node.Name, node.tail())
			}
		}
	})
	return b
}

// SinkForTest starts a sink and closes it when the test ends.
func SinkForTest(t testing.TB, handler Handler) *Sink {
	t.Helper()
	s, err := NewSink(handler)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Main is the TestMain of a package whose tests share a fleet of one scheduler and one worker.
// It gives the fleet to setUp, and then runs that many tests at once: they mostly wait.
func Main(m *testing.M, cfg Config, parallel int, setUp func(context.Context, *Bed) error) {
	if err := errors.Join(flag.Set("test.parallel", strconv.Itoa(parallel)), share(m, cfg, setUp)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func share(m *testing.M, cfg Config, setUp func(context.Context, *Bed) error) (err error) {
	if cfg.Dir, err = os.MkdirTemp("", "belfry-"); err != nil {
		return err
	}
	defer os.RemoveAll(cfg.Dir)
	if _, err := Build(); err != nil {
		return err
	}
	ctx := context.Background()
	b, err := New(ctx, cfg)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Close()) }()
	if err := b.StartFleet(ctx, 1, 1); err != nil {
		return err
	}
	if err := setUp(ctx, b); err != nil {
		return err
	}
	m.Run()
	return nil
}
