package rest_test

import (
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belfry/belfry/internal/secret"
	"github.com/belfry/belfry/test/bed"
)

// execute runs a binary that is expected to end by itself.
func (p project) execute(name string, env []string, args ...string) (output string, code int) {
	p.Helper()
	binaries, err := fleet.Binaries()
	p.must(err)
	ctx, cancel := context.WithTimeout(p.Context(), bed.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(binaries, name), args...)
	cmd.Env = append(bed.CleanEnv(), env...)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func TestHelpAndVersion(t *testing.T) {
	p := begin(t)
	for name, own := range map[string]string{
		"belfry": "dev", "belfry-api": "BELFRY_ADMIN_KEY", "belfry-scheduler": "BELFRY_RETENTION", "belfry-worker": "BELFRY_DRAIN_TIMEOUT",
	} {
		help, helpCode := p.execute(name, []string{"BELFRY_SECRET_KEY=hunter2"}, "--help")
		version, versionCode := p.execute(name, nil, "--version")
		p.mentions(help, "Usage: "+name, own)
		p.equal(name, []any{helpCode, strings.Contains(help, "hunter2"), versionCode, len(strings.Fields(version))}, []any{0, false, 0, 1})
	}
}

func TestBadSettingsAreNamedAndNotRepeated(t *testing.T) {
	p := begin(t)
	for _, name := range []string{"belfry-api", "belfry-scheduler", "belfry-worker"} {
		output, code := p.execute(name, []string{"BELFRY_DATABASE_URL=postgres://me:hunter2@db.invalid:port/x", "BELFRY_SECRET_KEY=hunter2", "BELFRY_ADMIN_KEY=hunter2"})
		p.mentions(output, "BELFRY_DATABASE_URL", "BELFRY_SECRET_KEY", "BELFRY_ETCD_ENDPOINTS")
		if code != 2 || strings.Contains(output, "hunter2") {
			t.Errorf("%s exited with %d: %s", name, code, output)
		}
	}
	output, code := p.execute("belfry-worker", []string{"BELFRY_DRAIN_TIMEOUT=soon"})
	p.mentions(output, "BELFRY_DRAIN_TIMEOUT")
	p.equal("exit code", code, 2)
}

func TestWrongSecretKeyStopsStartUp(t *testing.T) {
	p := begin(t)
	p.workflow(idleURL, nil)
	wrong := secret.NewKey()
	for _, name := range []string{"belfry-api", "belfry-scheduler", "belfry-worker"} {
		output, code := p.execute(name, []string{
			"BELFRY_DATABASE_URL=" + fleet.DatabaseURL(), "BELFRY_ETCD_ENDPOINTS=" + fleet.EtcdEndpoint(),
			"BELFRY_SECRET_KEY=" + wrong, "BELFRY_LISTEN=127.0.0.1:0",
		})
		if code != 1 || !strings.Contains(output, "BELFRY_SECRET_KEY") || strings.Contains(output, wrong) {
			t.Errorf("%s exited with %d: %s", name, code, output)
		}
	}
}

// An env file may leave a variable empty, and one saved on Windows ends each value with CR.
func TestSettingsAsAnEnvFileHasThem(t *testing.T) {
	p := begin(t)
	node, err := fleet.Start(t.Context(), bed.API, "api-from-file",
		"BELFRY_LOG_LEVEL=", "BELFRY_PPROF=\r", "BELFRY_NODE_ID=from-file\r", "BELFRY_PUBLIC_URL=https://belfry.invalid\r")
	p.must(err)
	p.has(project{t, p.id, fleet.ClientOf(node)}.get("/openapi.json"), object{"servers": []object{{"url": "https://belfry.invalid"}}})
	p.must(node.Term(t.Context()))
	log, err := node.Log()
	p.must(err)
	p.mentions(log, `"node":"from-file"`)
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a line of the log is not JSON: %s", line)
		}
	}
}

// No other test asks the replica for its document, so these requests are the first.
func TestDocumentIsServedToManyAtOnce(t *testing.T) {
	p := begin(t).onReplica("")
	responses := together(16, func(int) bed.Response { return p.send("GET /openapi.json", nil) })
	p.equal("statuses", statuses(responses), map[int]int{200: 16})
	for _, response := range responses {
		p.mentions(string(response.Body), `"openapi":"3.1`)
	}
}

func TestMetricsArePresentAtZero(t *testing.T) {
	p := begin(t)
	for role, series := range map[bed.Role][]string{
		bed.API:       {`belfry_api_requests_total{code="5xx",operation="createTrigger"}`, `belfry_api_request_duration_seconds_count{operation="listRuns"}`},
		bed.Scheduler: {"belfry_planned_runs_total", "belfry_missed_runs_total", "belfry_backlog_runs"},
		bed.Worker: {
			`belfry_runs_total{outcome="failed",type="schedule"}`, `belfry_runs_total{outcome="succeeded",type="schedule"}`,
			"belfry_retries_total", "belfry_dead_letters_total", "belfry_run_lateness_seconds_count", "belfry_running_attempts",
		},
	} {
		p.mentions(firstMetrics[role], `belfry_build_info{role="`+string(role))
		for _, name := range series {
			p.mentions(firstMetrics[role], "\n"+name+" 0\n")
		}
	}
}

func TestHealthNeedsNoKeyAndMetricsStayOffTheAPI(t *testing.T) {
	p := begin(t)
	for _, path := range []string{"/livez", "/readyz"} {
		p.must(bed.Eventually(t.Context(), func(ctx context.Context) error { return p.client.WithKey("").Get(ctx, path, nil) }))
	}
	p.refused(404, "GET /metrics", nil)
	p.equal("profiles", project{t, p.id, replica.Ops()}.send("GET /debug/pprof/", nil).Status, 404)
}
