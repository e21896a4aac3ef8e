package bed

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	clientv3 "go.etcd.io/etcd/client/v3"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func TestServersStopAndComeBack(t *testing.T) {
	ctx, b := t.Context(), ForTest(t, Config{})
	address := b.DatabaseURL()
	must(t, b.StopPostgres())
	if _, err := pgx.Connect(ctx, address); err == nil {
		t.Error("Postgres still answers")
	}
	must(t, b.StartPostgres(ctx))
	conn, err := pgx.Connect(ctx, address)
	must(t, err)
	must(t, conn.Close(ctx))

	client, err := clientv3.New(clientv3.Config{Endpoints: []string{b.EtcdEndpoint()}})
	must(t, err)
	defer client.Close()
	_, err = client.Put(ctx, "key", "value")
	must(t, err)
	keysAfterStart := func() int64 {
		must(t, b.StartEtcd(ctx))
		got, err := client.Get(ctx, "key")
		must(t, err)
		return got.Count
	}
	b.StopEtcd()
	if keysAfterStart() != 1 {
		t.Error("a restart lost the key")
	}
	must(t, b.WipeEtcd())
	if keysAfterStart() != 0 {
		t.Error("a wipe kept the key")
	}
}

func TestBedReportsWhatWentWrongInItsNodes(t *testing.T) {
	// A script stands in for the worker, to misbehave on request.
	ctx, binaries := t.Context(), t.TempDir()
	script := "#!/bin/sh\necho \"$BELFRY_NODE_ID says $SAY\"\n[ -z \"$EXIT\" ] || exit $EXIT\nexec sleep 600\n"
	must(t, os.WriteFile(filepath.Join(binaries, "belfry-worker"), []byte(script), 0o700))
	b, err := New(ctx, Config{Dir: t.TempDir(), Binaries: binaries, Env: []string{"SAY=nothing"}})
	must(t, err)
	defer b.Close()

	_, err = b.Start(ctx, Worker, "crasher", "EXIT=3")
	wantError(t, err, "exit status 3", "crasher says nothing")

	calm, err := b.Launch(Worker, "calm")
	must(t, err)
	if rss, err := calm.PeakRSS(); runtime.GOOS == "linux" && (err != nil || rss < 4096) {
		t.Errorf("peak RSS is %d, %v", rss, err)
	}
	must(t, calm.Freeze())
	must(t, calm.Kill())
	again, err := b.Launch(Worker, "calm")
	must(t, err)
	if again.OpsAddr != calm.OpsAddr || b.Node("calm") != again {
		t.Error("the restarted node did not take its predecessor's place")
	}
	wantError(t, again.Term(ctx), "terminated")

	racer, err := b.Launch(Worker, "racer", "SAY=WARNING: DATA RACE at 0x1")
	must(t, err)
	must(t, Eventually(ctx, func(context.Context) error {
		if racer.Race() == nil {
			return errors.New("no report yet")
		}
		return nil
	}))

	err = b.Close()
	wantError(t, err, "crasher: exited by itself", "racer has a data race: at 0x1")
	if strings.Contains(fmt.Sprint(err), "calm") || !racer.Exited() {
		t.Errorf("Close blamed a node that was stopped on purpose, or left one running: %v", err)
	}
}

func TestSinkRecordsWhatTheClientSends(t *testing.T) {
	ctx := t.Context()
	sink := SinkForTest(t, func(w http.ResponseWriter, _ *http.Request, a Arrival) {
		switch a.Path {
		case "/list?limit=2":
			fmt.Fprint(w, `{"items": [1, 2], "nextCursor": "a&b"}`)
		case "/list?cursor=a%26b&limit=2":
			fmt.Fprint(w, `{"items": [3], "nextCursor": null}`)
		}
	})
	client := NewClient(sink.URL, "key")
	body := `{"runId": "r", "scheduledAt": "2020-03-01T02:30:00Z", "events": [{"id": "e", "dataBase64": "AP8="}]}`
	wantError(t, client.Create(ctx, "/run", body, nil), "got 200, want 201")

	arrivals, err := sink.WaitCount(ctx, 1)
	must(t, err)
	a := arrivals[0]
	if string(a.Body) != body || a.Header.Get("Authorization") != "Bearer key" || a.Envelope.RunID != "r" ||
		string(a.Envelope.Events[0].Bytes) != "\x00\xff" || a.Lateness() < time.Hour {
		t.Errorf("recorded %+v", a)
	}

	brief, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	_, err = sink.WaitCount(brief, 2)
	wantError(t, err, "with 1 arrivals")

	items, err := List[int](ctx, client, "/list?limit=2")
	if err != nil || !slices.Equal(items, []int{1, 2, 3}) {
		t.Errorf("listed %v, %v", items, err)
	}
}

func TestBalancedNeedsALeaderAndEvenSharesOfAllSlots(t *testing.T) {
	for _, c := range []struct {
		leader string
		shares []int
		want   bool
	}{
		{"s", []int{86, 85, 85}, true},
		{"", []int{86, 85, 85}, false},
		{"s", []int{85, 85, 85}, false},
		{"s", []int{86, 86, 84}, false},
		{"s", []int{128, 128}, false},
	} {
		fleet := Fleet{Leader: c.leader, Slots: 256}
		for _, share := range c.shares {
			fleet.Workers = append(fleet.Workers, FleetWorker{Slots: share})
		}
		if fleet.Balanced(3) != c.want {
			t.Errorf("%+v: want %v", fleet, c.want)
		}
	}
}
