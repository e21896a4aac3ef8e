package commandtarget_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/worker/commandtarget"
)

func load(t *testing.T, text string) ([]*commandtarget.Command, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "commands.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return commandtarget.Load(path)
}

// envelope is larger than a pipe's buffer.
var envelope = &trigger.Envelope{Payload: []byte(strconv.Quote(strings.Repeat("x", 200<<10)))}

// run calls the last command of a file.
func run(ctx context.Context, t *testing.T, text string) trigger.Outcome {
	t.Helper()
	commands, err := load(t, text)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return commands[len(commands)-1].Call(ctx, &trigger.Call{Envelope: envelope})
}

func script(text string) string { return fmt.Sprintf("job:\n  argv: [sh, -c, %q]\n", text) }

func TestOutputAndErrors(t *testing.T) {
	t.Setenv("BELFRY_SECRET_KEY", "the worker's own")
	const secrets = "  env: {API_TOKEN: t0ps3cret, DB: 'postgres://me:hunter2@db/x', REGION: eu-central}\n"
	for _, c := range []struct{ file, output, failure string }{
		{script("wc -c | tr -d ' '"), fmt.Sprintln(len(envelope.JSON()) + 1), ""},
		{script("echo out; echo noise >&2"), "out\n", ""},
		{script(`echo out; printf 'a\0b\377\n' >&2; exit 3`), "out\n", "the command ended with exit status 3: ab\uFFFD"},
		{script("kill -9 $$"), "", "the command ended with signal: killed"},
		{"job: {argv: [env], env: {A: 007, B: 1.50, C: true, D: '', PATH: '/usr/bin:/bin'}}", "A=007\nB=1.50\nC=true\nD=\nPATH=/usr/bin:/bin\n", ""},
		{"job: {argv: [echo, $HOME, '*', a;b, 0x10, 1_000, 2027-01-02]}", "$HOME * a;b 0x10 1_000 2027-01-02\n", ""},
		{"job: {argv: [pwd], dir: /}", "/\n", ""},
		{"job: {argv: [ls]}", "commands.yaml\n", ""},
		{script("echo $API_TOKEN $DB $REGION; echo $API_TOKEN >&2; false") + secrets,
			"[redacted] postgres://me:[redacted]@db/x eu-central\n", "the command ended with exit status 1: [redacted]"},
		{script(`printf %s%2044s $API_TOKEN x >&2; false`) + secrets, "", "the command ended with exit status 1: x"},
		{script("sleep 3 & echo left one behind"), "left one behind\n", ""},
	} {
		if got := run(t.Context(), t, c.file); string(got.Output) != c.output || got.Error != c.failure {
			t.Errorf("%s: output %q, error %q", c.file, got.Output, got.Error)
		}
	}
}

func TestAFloodOfOutputIsCut(t *testing.T) {
	got := run(t.Context(), t, script("seq 500000; seq 500000 >&2; false"))
	if len(got.Output) != trigger.MaxOutput || !got.OutputCut || !strings.HasSuffix(got.Error, "499999\n500000") || len(got.Error) > 2200 {
		t.Errorf("%d bytes of output, cut %v, error %q", len(got.Output), got.OutputCut, got.Error)
	}
}

func TestUser(t *testing.T) {
	const file = "job: {argv: [sh, -c, 'id -un; echo $USER'], user: nobody, dir: /}"
	if os.Geteuid() != 0 {
		if _, err := load(t, file); !strings.Contains(fmt.Sprint(err), "job.user: only a worker that runs as root") {
			t.Errorf("got %v", err)
		}
	} else if got := run(t.Context(), t, file); string(got.Output) != "nobody\nnobody\n" {
		t.Errorf("got %+v", got)
	}
}

func TestTheWholeGroupEndsWithTheCall(t *testing.T) {
	for cause, want := range map[error]string{
		trigger.ErrCancelled: "tidied\n", trigger.ErrTerminated: "", trigger.ErrTimedOut: "", context.Canceled: "",
	} {
		t.Run(cause.Error(), func(t *testing.T) {
			t.Parallel()
			// The program's child holds this pipe open for as long as it lives.
			fifo := filepath.Join(t.TempDir(), "fifo")
			if err := syscall.Mkfifo(fifo, 0o600); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithCancelCause(t.Context())
			gone := make(chan error, 1)
			go func() {
				pipe, err := os.Open(fifo)
				cancel(cause)
				if err == nil {
					defer pipe.Close()
					_, err = io.ReadAll(pipe)
				}
				gone <- err
			}()
			got := run(ctx, t, script("(trap 'sleep 1.5; echo tidied; exit' TERM; exec 3>"+fifo+"; while :; do sleep 0.1; done) 2>&- & wait"))
			if string(got.Output) != want || got.Error != cause.Error() {
				t.Errorf("output %q, error %q", got.Output, got.Error)
			}
			select {
			case err := <-gone:
				if err != nil {
					t.Error(err)
				}
			case <-time.After(time.Minute):
				t.Error("the program's child is still running")
			}
		})
	}
}

func TestFilesAsPeopleWriteThem(t *testing.T) {
	const plain = "# Jobs\njob:\n  argv:\n    - sh\n    - -c\n    - |\n      echo $A\n      echo é\n  env:\n    A: b # why\n"
	utf16 := "\xff\xfe"
	for _, r := range plain {
		utf16 += string([]byte{byte(r), byte(r >> 8)})
	}
	for _, file := range []string{
		plain, "\uFEFF" + plain, strings.ReplaceAll(plain, "\n", "\r\n"), utf16, "---\n" + plain + "...\n", plain + "  dir:\n",
		"{\n\t\"job\": {\n\t\t\"argv\": [\"sh\", \"-c\", \"echo $A\\necho \\u00e9\"],\n\t\t\"env\": {\"A\": \"b\"}\n\t}\n}",
		"first: &base\n  argv: [sh, -c, 'echo $A; echo é']\n  env: &env {A: a}\njob:\n  <<: *base\n  env: {<<: *env, A: b}\n",
	} {
		if got := run(t.Context(), t, file); string(got.Output) != "b\né\n" {
			t.Errorf("%q: got %+v", file, got)
		}
	}
	if commands, err := load(t, "# None yet.\n"); len(commands) != 0 || err != nil {
		t.Errorf("an empty file gave %v, %v", commands, err)
	}
}

func TestABadFileIsRefusedByLineAndField(t *testing.T) {
	for file, want := range map[string]string{
		"job:\n  args: [cat]\n":                         "line 2: job.args: it is not a field",
		"a: {argv: [cat]}\njob:\n  dir: /\n":            "line 2: job.argv: it is required",
		"job:\n  argv: cat s3cret\n":                    "line 2: job.argv: it is not a list",
		"job:\n  argv: [cat s3cret]\n":                  "line 2: job.argv: its first item is not a program",
		"job:\n  argv:\n    - cat\n    - {a: s3cret}\n": "line 4: job.argv[1]: it is not text",
		"job:\n  argv: [cat]\n  env: [A=s3cret]\n":      "line 3: job.env: it is not a mapping",
		"job:\n  argv: [cat]\n  env: {A=s3cret}\n":      "line 3: job.env: a name is empty or holds =",
		"job:\n  argv: [cat]\n  env:\n    A:\n":         "line 4: job.env.A: it has no value",
		"job:\n  argv: [cat]\n  env:\n    A: *s3cret\n": "line 4: job.env.A: the alias has no anchor",
		"job: &loop\n  argv: [cat]\n  <<: *loop\n":      "line 3: job: the alias has no anchor",
		"job:\n  argv: [cat]\n  dir: nowhere\n":         "line 3: job.dir: there is no folder",
		"job:\n  argv: [cat]\n  user: no-such-user\n":   "line 3: job.user: there is no user",
		"job:\n  argv: [cat]\n  projects: []\n":         "line 3: job.projects: it is empty",
		"job: {argv: [cat]}\njob: {argv: [cat]}\n":      "line 2: it is not YAML",
		"job:\n  argv: [cat, \"s3cret]\n":               "line 2: it is not YAML",
		"a: {argv: [cat]}\n---\nb: {argv: [cat]}\n":     "line 3: a second YAML document",
		"- name: job\n":                  "line 1: it is not a mapping",
		"job: {argv: [echo, caf\xe9]}\n": "not UTF-8",
	} {
		if _, err := load(t, file); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
}
