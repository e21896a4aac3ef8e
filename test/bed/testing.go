package bed

import "testing"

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
