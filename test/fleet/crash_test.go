package fleet

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/sdk/host"
	"github.com/belfry/belfry/test/bed"
)

// asWorker makes the test binary a worker with a handler that some events make kill its process.
const asWorker = "FLEET_TEST_AS_WORKER"

func TestMain(m *testing.M) {
	if os.Getenv(asWorker) != "" {
		host.MainWorker(host.Handler{Name: "fragile", Func: func(_ context.Context, run *host.Envelope) (host.Result, error) {
			if string(run.Events[0].Data) == `"poison"` {
				os.Exit(3)
			}
			time.Sleep(50 * time.Millisecond) // The work, during which the poison strikes.
			return host.Result{}, nil
		}})
	}
	m.Run()
}

func TestARunThatKillsItsWorkerIsDeadLetteredAndItsNeighboursAreNot(t *testing.T) {
	t.Parallel()
	f := start(t, 1, 1, nil)
	f.must(f.Node("worker-1").Term(f.ctx))
	id := f.api("fragile", object{"workflowId": f.create("/v1/workflows", object{"name": "fragile", "target": object{"type": "handler", "name": "fragile"}})})
	for _, data := range []any{1, 2, 3, "poison", 4, 5, 6} {
		f.fire(id, data)
	}

	// The supervisor starts a new worker whenever one dies.
	ctx, cancel := context.WithTimeout(f.ctx, 3*bed.Patience)
	defer cancel()
	var worker *bed.Process
	f.must(bed.Eventually(ctx, func(context.Context) (err error) {
		if worker == nil || worker.Exited() {
			cmd := exec.Command(os.Args[0])
			cmd.Env = append(bed.CleanEnv(), asWorker+"=1",
				"BELFRY_DATABASE_URL="+f.DatabaseURL(), "BELFRY_ETCD_ENDPOINTS="+f.EtcdEndpoint(), "BELFRY_SECRET_KEY="+f.SecretKey)
			worker, err = bed.StartProcess("fragile", filepath.Join(t.TempDir(), "log"), cmd)
			f.must(err)
		}
		if len(f.runs("state=failed"))+len(f.runs("state=succeeded")) < 7 {
			return errors.New("some runs have not ended")
		}
		return nil
	}))
	f.must(worker.Term(f.ctx))
	if failed := f.runs("state=failed"); len(failed) != 1 || !strings.Contains(failed[0].Error, "worker stopped") {
		t.Errorf("want the poison alone to fail, got %+v", failed)
	}
}
