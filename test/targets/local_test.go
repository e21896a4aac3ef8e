package targets_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/test/bed"
	"github.com/belfry/belfry/trigger"
)

func (u user) local(project, targetType, name string) string {
	u.Helper()
	return u.create("/v1/workflows", object{"projectId": project, "target": object{"type": targetType, "name": name}})
}

func TestTheExampleCommandsRunForTheirProjects(t *testing.T) {
	u := onSharedFleet(t)
	u.create("/v1/projects", object{"id": "ops"})
	echoed := u.runOnce(u.local("default", "command", "echo"), object{"a": 1}, "succeeded")
	u.equal(echoed.Output.(object)["runId"], echoed.ID)
	u.equal(echoed.Output.(object)["payload"], object{"a": 1})
	u.mentions(u.runOnce(u.local("ops", "command", "disk-usage"), nil, "succeeded").Output, "Disk usage\nFilesystem")
	u.equal(u.runOnce(u.local("ops", "command", "echo"), nil, "failed").Error, `this worker has no command "echo" that the project ops may use`)
	u.mentions(u.runOnce(u.local("default", "handler", "echo"), nil, "failed").Error, `no handler "echo"`)

	store, err := db.Open(u.DatabaseURL(), "test", nil)
	u.must(err)
	defer store.Close()
	nodes, err := store.Nodes(t.Context())
	u.must(err)
	offers := map[string][]bool{}
	for _, n := range nodes {
		echo := &trigger.Target{Type: "command", Name: "echo"}
		offers[n.Name] = []bool{n.Offers("default", echo), n.Offers("ops", echo), n.Offers("ops", &trigger.Target{Type: "temporal"})}
	}
	u.equal(offers["worker-1"], []bool{true, false, true})
}

func TestTheExampleHandlerRunsFromAnotherModule(t *testing.T) {
	u, dir := user{T: t}, t.TempDir()
	root, err := filepath.Abs("../..")
	u.must(err)
	u.must(os.CopyFS(dir, os.DirFS(filepath.Join(root, "examples/handler"))))
	build := exec.Command("sh", "-ec", `go mod init example.com/mine; go work init . "$0"; go build -o belfry-worker .`, root)
	build.Dir, build.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build.Env = append(build.Env, "CGO_ENABLED=1", "GOFLAGS=-race "+os.Getenv("GOFLAGS"))
	}
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	stock, err := bed.Build()
	u.must(err)
	for _, name := range []string{"belfry-api", "belfry-scheduler"} {
		u.must(os.Symlink(filepath.Join(stock, name), filepath.Join(dir, name)))
	}

	t.Parallel() // Not before, since the build takes every core.
	u = onOwnFleet(t, bed.Config{Binaries: dir})
	greet := u.local("default", "handler", "greet")
	u.equal(u.runOnce(greet, object{"name": "Ada"}, "succeeded").Output, "Hello, Ada")
	refused := u.runOnce(greet, nil, "failed")
	u.equal([]any{refused.Error, len(refused.Attempts)}, []any{"the event has no name", 1})
}

func TestACommandsGroupEndsOnTimeOutAndWithItsWorker(t *testing.T) {
	t.Parallel()
	u, dir := user{T: t}, t.TempDir()
	file, fifo := filepath.Join(dir, "commands.json"), filepath.Join(dir, "fifo")
	u.must(syscall.Mkfifo(fifo, 0o600))
	u.must(os.WriteFile(file, []byte(`{"hold": {"argv": ["sh", "-c", "sleep 100 >fifo & wait"]}}`), 0o600))
	u = onOwnFleet(t, bed.Config{Env: []string{"BELFRY_COMMANDS_FILE=" + file}})
	// watch calls started once the program's child runs, and returns when that child has ended.
	watch := func(started func() error) {
		t.Helper()
		done := make(chan error, 1)
		go func() {
			pipe, err := os.Open(fifo)
			if err == nil {
				defer pipe.Close()
				if err = started(); err == nil {
					_, err = io.ReadAll(pipe)
				}
			}
			done <- err
		}()
		select {
		case err := <-done:
			u.must(err)
		case <-time.After(bed.Patience):
			t.Fatal("the program's child did not start, or did not end")
		}
	}

	hold := u.local("default", "command", "hold")
	u.expect(200, "PATCH /v1/workflows/"+hold, object{"timeoutMs": 1000})
	timed := u.startOnce(hold, nil)
	watch(func() error { return nil })
	u.mentions(u.await(timed, "failed").Error, "timed out", "timeoutMs of 1000")

	u.startOnce(u.local("default", "command", "hold"), nil)
	watch(u.Node("worker-1").Kill)
}

func TestDevHonoursTheCommandsFile(t *testing.T) {
	u := onSharedFleet(t)
	binaries, err := u.Binaries()
	u.must(err)
	addr, err := bed.FreeAddr()
	u.must(err)
	dir := t.TempDir()
	cmd := exec.Command(filepath.Join(binaries, "belfry"), "dev", "--data", filepath.Join(dir, "data"), "--listen", addr)
	cmd.Env = append(bed.CleanEnv(), "BELFRY_COMMANDS_FILE=../../examples/commands.yaml", "BELFRY_ADMIN_KEY="+u.AdminKey)
	dev, err := bed.StartProcess("dev", filepath.Join(dir, "log"), cmd)
	u.must(err)
	defer func() { u.must(errors.Join(dev.Term(t.Context()), dev.Close())) }()
	u.client = bed.NewClient("http://"+addr, u.AdminKey)
	_, err = u.client.WaitBalanced(t.Context(), 1)
	u.must(err)
	u.equal(u.runOnce(u.local("default", "command", "echo"), "hi", "succeeded").Output.(object)["payload"], "hi")
}

func TestABadCommandsFileStopsStartUp(t *testing.T) {
	u := onSharedFleet(t)
	file := filepath.Join(t.TempDir(), "commands.yaml")
	u.must(os.WriteFile(file, []byte("job:\n  argv: [cat]\n  folder: /\n"), 0o600))
	worker, err := u.Launch(bed.Worker, "bad", "BELFRY_COMMANDS_FILE="+file)
	u.must(err)
	u.mentions(fmt.Sprint(worker.Wait(t.Context())), "exit status 2", "BELFRY_COMMANDS_FILE", file, "line 3: job.folder")
}
