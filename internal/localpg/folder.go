package localpg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/belfry/belfry/internal/child"
)

// The contents of Config.Dir.
const (
	// ownerLock is held by the process that called Start.
	ownerLock = "owner.lock"
	// serverLock is inherited by every Postgres process, so it is free exactly when none is
	// left. It holds the id of the one last started.
	serverLock   = "server.lock"
	passwordFile = "password"
	portFile     = "port"
	logFile      = "postgres.log"
	// clusterDir stays ours and 0700, which keeps out others who share the server's account.
	clusterDir = "cluster"
	dataDir    = "cluster/data"
	pidFile    = dataDir + "/postmaster.pid"
	// unfinishedDir becomes dataDir once initdb has succeeded.
	unfinishedDir = "cluster/unfinished"
)

// folder is a Config.Dir that this process has locked.
type folder struct {
	dir   string
	owner *os.File
}

func openFolder(dir string) (*folder, error) {
	if dir == "" {
		return nil, errors.New("no folder was given")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{dir: dir}
	if err := os.MkdirAll(f.path(clusterDir), 0o700); err != nil {
		return nil, err
	}
	f.owner, err = f.lock(ownerLock)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.New("the folder is in use by another process")
	}
	return f, err
}

func (f *folder) close() error {
	// Closing alone would leave the lock with any child that is between fork and exec.
	return errors.Join(syscall.Flock(int(f.owner.Fd()), syscall.LOCK_UN), f.owner.Close())
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) lock(name string) (*os.File, error) {
	file, err := os.OpenFile(f.path(name), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// number reads the first line of a file as a number, and gives 0 if there is none.
func (f *folder) number(name string) int {
	text, _ := os.ReadFile(f.path(name))
	line, _, _ := strings.Cut(string(text), "\n")
	n, _ := strconv.Atoi(line)
	return n
}

func (f *folder) write(name, text string) error {
	file, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// takeOver stops whatever an earlier owner left running, and returns the server lock.
func (f *folder) takeOver(ctx context.Context) (*os.File, error) {
	previous := f.number(serverLock)
	lock, err := f.lock(serverLock)
	if errors.Is(err, syscall.EWOULDBLOCK) && previous > 0 {
		_ = syscall.Kill(previous, fastShutdown) // it may be gone, with its children on their way out
	}
	for deadline := time.Now().Add(stopTimeout); errors.Is(err, syscall.EWOULDBLOCK); {
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("an earlier server (process %d) or one of its children does not stop", previous)
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
		lock, err = f.lock(serverLock)
	}
	if err != nil {
		return nil, err
	}
	// Postgres would take a zombie, or a new process with the same id, for a running server.
	if previous > 0 && f.number(pidFile) == previous {
		if err := os.Remove(f.path(pidFile)); err != nil {
			return nil, errors.Join(err, lock.Close())
		}
	}
	return lock, nil
}

// launch starts a Postgres program under the server lock, with a fresh log.
func (f *folder) launch(lock *os.File, program string, args ...string) (*child.Process, error) {
	log, err := os.OpenFile(f.path(logFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(program, args...)
	cmd.Dir = f.dir
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "PG") || strings.HasPrefix(entry, "BELFRY_")
	}), "LC_ALL=C")
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{lock}
	process, err := child.Start(cmd, child.Options{Orphaned: fastShutdown, Prepare: leaveRoot})
	if err != nil {
		return nil, err
	}
	if err := f.write(serverLock, strconv.Itoa(process.Pid())); err != nil {
		return nil, errors.Join(err, stop(process))
	}
	return process, nil
}

// explain adds the end of the log to the error with which a program exited.
func (f *folder) explain(program string, exit error) error {
	if exit == nil {
		return nil
	}
	text, _ := os.ReadFile(f.path(logFile)) // the exit status is still worth reporting without it
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return fmt.Errorf("%s: %w; its log ends:\n%s", program, exit, strings.Join(lines[max(0, len(lines)-10):], "\n"))
}

// initialize makes the cluster and its password, unless the cluster exists.
func (f *folder) initialize(ctx context.Context, lock *os.File, bin string, durable bool) error {
	if _, err := os.Stat(f.path(dataDir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	unfinished := f.path(unfinishedDir)
	if err := os.RemoveAll(unfinished); err != nil {
		return err
	}
	if err := os.Mkdir(unfinished, 0o700); err != nil {
		return err
	}
	if err := giveToServer(unfinished); err != nil {
		return err
	}
	if err := f.write(passwordFile, rand.Text()); err != nil {
		return err
	}
	args := []string{
		"--pgdata", unfinished, "--username", user, "--pwfile", f.path(passwordFile), "--auth", "scram-sha-256",
		"--encoding", "UTF8", "--locale", "C", "--lc-ctype", characterLocale, "--no-instructions",
	}
	if !durable {
		args = append(args, "--no-sync")
	}
	initdb, err := f.launch(lock, filepath.Join(bin, "initdb"), args...)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		_ = stop(initdb) // an interrupted initdb always reports failure
		return ctx.Err()
	case <-initdb.Done():
	}
	if err := initdb.Wait(); err != nil {
		return f.explain("initdb", err)
	}
	return os.Rename(unfinished, f.path(dataDir))
}

// choosePort keeps the last port if it is still free.
func (f *folder) choosePort() (int, error) {
	if port := f.number(portFile); port > 0 && child.CheckPort(port) == nil {
		return port, nil
	}
	port, err := child.FreePort()
	if err != nil {
		return 0, err
	}
	return port, f.write(portFile, strconv.Itoa(port))
}
