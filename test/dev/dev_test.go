// Package dev tests `belfry dev` and the README's first steps.
package dev

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/belfry/belfry/test/bed"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, dir string, args ...string) *bed.Process {
	t.Helper()
	binaries, err := bed.Build()
	must(t, err)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Path, cmd.Err, cmd.Dir, cmd.Env = filepath.Join(binaries, args[0]), nil, dir, bed.CleanEnv()
	if args[0] != "belfry" {
		for name, value := range settings(t, dir) {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	process, err := bed.StartProcess(args[0], filepath.Join(t.TempDir(), "log"), cmd)
	must(t, err)
	t.Cleanup(func() { must(t, process.Close()) })
	return process
}

func startDemo(t *testing.T, dir string) *bed.Process {
	t.Helper()
	dev := start(t, dir, "belfry", "dev", "--demo", "--listen", "127.0.0.1:0")
	prints(t, dev, "Belfry is running")
	return dev
}

func prints(t *testing.T, process *bed.Process, text string) {
	t.Helper()
	must(t, bed.Eventually(t.Context(), func(context.Context) error {
		if log, err := process.Log(); err != nil || !strings.Contains(log, text) {
			return fmt.Errorf("it has not printed %q, only:\n%s", text, log)
		}
		return nil
	}))
}

func settings(t *testing.T, dir string) map[string]string {
	t.Helper()
	file, err := os.ReadFile(filepath.Join(dir, ".belfry", "env"))
	must(t, err)
	env := map[string]string{}
	for line := range strings.Lines(string(file)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		env[name] = value
	}
	return env
}

func postgresStops(t *testing.T, dir string) {
	t.Helper()
	address, err := url.Parse(settings(t, dir)["BELFRY_DATABASE_URL"])
	must(t, err)
	must(t, bed.Eventually(t.Context(), func(context.Context) error {
		conn, err := net.Dial("tcp", address.Host)
		if err != nil {
			return nil
		}
		conn.Close()
		return fmt.Errorf("Postgres still listens at %s", address.Host)
	}))
}

func TestTheReadmesCommandsMakeAScheduleThatOutlivesAKill(t *testing.T) {
	dir := t.TempDir()
	dev := startDemo(t, dir)
	prints(t, dev, `of "belfry-demo" arrived`)

	readme, err := os.ReadFile("../../README.md")
	must(t, err)
	shell := exec.Command("bash", "-euo", "pipefail", "-c", string(regexp.MustCompile("(?s)```bash\n(.*?)```").FindSubmatch(readme)[1]))
	shell.Dir, shell.Env = dir, bed.CleanEnv()
	if out, err := shell.CombinedOutput(); err != nil || !strings.Contains(string(out), `"state":"succeeded"`) {
		t.Fatalf("the README's commands gave %v:\n%s", err, out)
	}
	prints(t, dev, `of "my report" arrived`)

	must(t, dev.Kill())
	again := startDemo(t, dir)
	prints(t, again, `of "my report" arrived`)
	must(t, again.Term(t.Context()))
	postgresStops(t, dir)
}

func TestAnotherWorkerJoinsWithTheEnvFile(t *testing.T) {
	dir := t.TempDir()
	dev := startDemo(t, dir)
	worker := start(t, dir, "belfry-worker")
	env := settings(t, dir)
	_, err := bed.NewClient(env["BELFRY_URL"], env["BELFRY_KEY"]).WaitBalanced(t.Context(), 2)
	must(t, err)
	must(t, worker.Term(t.Context()))
	must(t, dev.Term(t.Context()))
}

func TestDevListensOnLoopbackOnly(t *testing.T) {
	dev := start(t, t.TempDir(), "belfry", "dev", "--listen", ":0")
	if dev.Wait(t.Context()) == nil {
		t.Error("it exited with success")
	}
	prints(t, dev, "not a loopback address")
}
