package localpg

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const ownerVariable = "LOCALPG_TEST_OWNER_DIR"

var quick = map[string]string{"fsync": "off"}

// TestMain doubles as a process that owns a server until it is killed or its input ends.
func TestMain(m *testing.M) {
	dir := os.Getenv(ownerVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	s, err := Start(context.Background(), Config{Dir: dir, Settings: quick})
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println(s.URL())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got error %v, want one with %q", err, part)
	}
}

func start(t *testing.T, dir string) *Server {
	t.Helper()
	s, err := Start(t.Context(), Config{Dir: dir, Settings: quick})
	must(t, err)
	t.Cleanup(func() { _ = s.Stop() })
	return s
}

// query runs statements and returns the last one's single value, if it has one.
func query(t *testing.T, address, sql string) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), address)
	must(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	must(t, err)
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(rows[0][0])
	}
	return ""
}

const (
	writeRow = "create table kept as select 'still here' as note"
	readRow  = "select note from kept"
)

func wantRow(t *testing.T, s *Server) {
	t.Helper()
	if got := query(t, s.URL(), readRow); got != "still here" {
		t.Fatalf("the row is now %q", got)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for !holds() {
		if pause(ctx) != nil {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func startOwner(t *testing.T, dir string) (*exec.Cmd, *bufio.Reader) {
	t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), ownerVariable+"="+dir)
	_, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { kill(cmd) })
	return cmd, bufio.NewReader(out)
}

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

func TestServerIsPrivate(t *testing.T) {
	// The parent folder is closed to other accounts, like root's home.
	home := filepath.Join(t.TempDir(), "a home")
	must(t, os.Mkdir(home, 0o700))
	dir := filepath.Join(home, "pg")
	s, err := Start(t.Context(), Config{Dir: dir, Settings: map[string]string{
		"fsync": "off", "work_mem": "7MB", "listen_addresses": "127.0.0.2",
	}})
	must(t, err)
	defer func() { must(t, s.Stop()) }()

	for sql, want := range map[string]string{
		"show listen_addresses":        "127.0.0.1",
		"show unix_socket_directories": "",
		"show server_encoding":         "UTF8",
		"show work_mem":                "7MB",
		"select lower('ÉÄ')":           "éä",
		"select string_agg(distinct auth_method, ',') from pg_hba_file_rules": "scram-sha-256",
	} {
		if got := query(t, s.URL(), sql); got != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
	for path, want := range map[string]os.FileMode{home: 0o700, dir: 0o700, filepath.Join(dir, passwordFile): 0o600} {
		info, err := os.Stat(path)
		must(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", path, got, want)
		}
	}
	if group, _ := syscall.Getpgid(s.process.Pid()); group != s.process.Pid() {
		t.Errorf("the server is in process group %d, not its own", group)
	}

	wrong, err := url.Parse(s.URL())
	must(t, err)
	wrong.User = url.UserPassword(user, "wrong")
	_, err = pgx.Connect(t.Context(), wrong.String())
	wantError(t, err, "password authentication failed")

	_, err = Start(t.Context(), Config{Dir: dir})
	wantError(t, err, "in use by another process")
	query(t, s.URL(), "select 1")
}

func TestRestartKeepsDataAndPortWhileItIsFree(t *testing.T) {
	dir := t.TempDir()
	first := start(t, dir)
	query(t, first.URL(), writeRow)
	must(t, first.Stop())
	<-first.Done()

	_, err := Start(t.Context(), Config{Dir: dir, Settings: map[string]string{"no_such_setting": "1"}})
	wantError(t, err, "no_such_setting")

	second := start(t, dir)
	if second.URL() != first.URL() {
		t.Error("the URL changed")
	}
	must(t, second.Stop())

	address, err := url.Parse(first.URL())
	must(t, err)
	squatter, err := net.Listen("tcp", address.Host)
	must(t, err)
	defer squatter.Close()
	wantRow(t, start(t, dir))
}

func TestStartsAgainAfterTheServerIsKilled(t *testing.T) {
	dir := t.TempDir()
	s := start(t, dir)
	query(t, s.URL(), writeRow)
	session, err := pgx.Connect(t.Context(), s.URL())
	must(t, err)
	defer session.Close(t.Context())

	must(t, s.process.Signal(syscall.SIGKILL))
	<-s.Done()
	wantError(t, s.Stop(), "killed")
	wantRow(t, start(t, dir))
}

func TestServerEndsWithItsOwner(t *testing.T) {
	dir := t.TempDir()
	owner, out := startOwner(t, dir)
	address, err := out.ReadString('\n')
	must(t, err)
	query(t, strings.TrimSpace(address), writeRow)
	kill(owner)

	if runtime.GOOS == "linux" {
		eventually(t, "no Postgres process is left", func() bool {
			lock, err := (&folder{dir: dir}).lock(serverLock)
			return err == nil && lock.Close() == nil
		})
	}
	wantRow(t, start(t, dir))
}

func TestStopsAServerThatOutlivedItsOwner(t *testing.T) {
	dir := t.TempDir()
	orphan := start(t, dir)
	query(t, orphan.URL(), writeRow)
	must(t, orphan.folder.close())

	wantRow(t, start(t, dir))
	<-orphan.Done()
}

func TestServerOutlivesTheThreadThatCalledStart(t *testing.T) {
	var s *Server
	dir, result := t.TempDir(), make(chan error)
	go func() {
		runtime.LockOSThread() // ends the thread along with this goroutine
		var err error
		s, err = Start(t.Context(), Config{Dir: dir, Settings: quick})
		result <- err
	}()
	must(t, <-result)
	query(t, s.URL(), "select pg_sleep(0.2)")
	must(t, s.Stop())
}

func TestInterruptedInitdbDoesNotWedgeTheFolder(t *testing.T) {
	dir := t.TempDir()
	owner, _ := startOwner(t, dir)
	eventually(t, "initdb is under way", func() bool {
		_, err := os.Stat(filepath.Join(dir, unfinishedDir, "global", "pg_control"))
		return err == nil
	})
	// Killed first, initdb has no chance to tidy up.
	if initdb := (&folder{dir: dir}).number(serverLock); initdb > 0 {
		_ = syscall.Kill(-initdb, syscall.SIGKILL)
	}
	kill(owner)

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Start(ctx, Config{Dir: dir, Settings: quick}); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a start that ran out of time returned %v", err)
	}
	query(t, start(t, dir).URL(), writeRow)
}

func TestProgramsMayLieBehindAClosedFolder(t *testing.T) {
	bin, err := Find(t.Context())
	must(t, err)
	home := filepath.Join(t.TempDir(), "home")
	must(t, os.Mkdir(home, 0o700))
	must(t, os.Symlink(bin, filepath.Join(home, "bin")))
	t.Setenv(binVariable, filepath.Join(home, "bin"))
	query(t, start(t, filepath.Join(home, "pg")).URL(), writeRow)
}
