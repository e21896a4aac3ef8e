package localetcd

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

const ownerVariable = "LOCALETCD_TEST_OWNER_DIR"

// TestMain doubles as a process that owns a server until it is killed or its input ends.
func TestMain(m *testing.M) {
	dir := os.Getenv(ownerVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	s, err := Start(context.Background(), Config{Dir: dir})
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println(s.Endpoint())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, dir string) *Server {
	t.Helper()
	s, err := Start(t.Context(), Config{Dir: dir})
	must(t, err)
	t.Cleanup(s.Stop)
	return s
}

func connect(t *testing.T, endpoint string) (context.Context, *clientv3.Client) {
	t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{endpoint}})
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx, client
}

func put(t *testing.T, endpoint string) {
	t.Helper()
	ctx, client := connect(t, endpoint)
	_, err := client.Put(ctx, "key", "kept")
	must(t, err)
	must(t, client.Close())
}

func wantKept(t *testing.T, endpoint string) {
	t.Helper()
	ctx, client := connect(t, endpoint)
	got, err := client.Get(ctx, "key")
	must(t, err)
	if len(got.Kvs) != 1 || string(got.Kvs[0].Value) != "kept" {
		t.Fatalf("got %v", got.Kvs)
	}
}

func TestStartsAgainAtTheSameEndpointAfterItsOwnerIsKilled(t *testing.T) {
	for name, dir := range map[string]string{
		"plain":   "etcd",
		"deep":    strings.Repeat("a-long-way-down/", 10),
		"awkward": "50% off, #1? é",
	} {
		t.Run(name, func(t *testing.T) {
			// Shorter than t.TempDir, so that the plain case keeps its socket in the folder.
			base, err := os.MkdirTemp("", "etcd")
			must(t, err)
			t.Cleanup(func() { must(t, os.RemoveAll(base)) })

			self, err := os.Executable()
			must(t, err)
			var logs strings.Builder
			owner := exec.Command(self)
			owner.Dir, owner.Env, owner.Stderr = base, append(os.Environ(), ownerVariable+"="+dir), &logs
			_, err = owner.StdinPipe()
			must(t, err)
			out, err := owner.StdoutPipe()
			must(t, err)
			must(t, owner.Start())
			line, err := bufio.NewReader(out).ReadString('\n')
			must(t, err)
			endpoint := strings.TrimSpace(line)
			put(t, endpoint)
			must(t, owner.Process.Kill())
			_ = owner.Wait()
			if logs.Len() > 0 {
				t.Errorf("etcd logged: %s", &logs)
			}

			s := start(t, filepath.Join(base, dir))
			if s.Endpoint() != endpoint || strings.ContainsAny(endpoint, " ,") {
				t.Fatalf("the endpoint was %q and is %q", endpoint, s.Endpoint())
			}
			wantKept(t, endpoint)
		})
	}
}

func TestServerIsPrivate(t *testing.T) {
	dir := t.TempDir()
	s := start(t, dir)
	if len(s.etcd.Peers) != 0 || len(s.etcd.Clients) != 1 || s.etcd.Clients[0].Addr().Network() != "unix" {
		t.Errorf("it listens for peers on %v and for clients on %v", s.etcd.Peers, s.etcd.Clients)
	}
	if s.etcd.Server.Cfg.AutoCompactionRetention == 0 {
		t.Error("it never compacts")
	}
	if _, err := Start(t.Context(), Config{Dir: dir}); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Fatalf("a second start returned %v", err)
	}
	put(t, s.Endpoint())
	s.Stop()

	folder := filepath.Dir(s.socket)
	must(t, os.Mkdir(folder, 0o700))
	must(t, os.Chmod(folder, 0o755))
	if _, err := Start(t.Context(), Config{Dir: dir}); err == nil || !strings.Contains(err.Error(), "not a private folder") {
		t.Fatalf("a start with an open socket folder returned %v", err)
	}
	must(t, os.Remove(folder))
	wantKept(t, start(t, dir).Endpoint())
}

func TestWatchCarriesOnAcrossARestart(t *testing.T) {
	dir := t.TempDir()
	s := start(t, dir)
	ctx, client := connect(t, s.Endpoint())
	watch := client.Watch(ctx, "key", clientv3.WithCreatedNotify())
	<-watch
	s.Stop()

	put(t, start(t, dir).Endpoint())
	for reply := range watch {
		if len(reply.Events) > 0 {
			return
		}
	}
	t.Fatal("the watch ended without the write")
}
