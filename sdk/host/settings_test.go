package host_test

import (
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/secret"
	"github.com/belfry/belfry/sdk/host"
)

func TestEachBadSettingIsNamedAlone(t *testing.T) {
	good := host.API{MaxBacklog: 1, Common: host.Common{
		DatabaseURL: "postgres://db.invalid/belfry", SecretKey: secret.NewKey(), OpsListen: "127.0.0.1:0",
		Etcd: host.Etcd{Endpoints: "a.invalid:2379, b.invalid:2379"},
	}}
	if err := good.Validate(); err != nil {
		t.Fatal(err)
	}
	for name, spoil := range map[string]func(*host.API){
		"BELFRY_DATABASE_URL (--database-url)":     func(a *host.API) { a.DatabaseURL = "host=db.invalid password = hunter2 port=x" },
		"BELFRY_SECRET_KEY (--secret-key)":         func(a *host.API) { a.SecretKey += ",hunter2" },
		"BELFRY_ADMIN_KEY (--admin-key)":           func(a *host.API) { a.AdminKey = "hunter2" + strings.Repeat(" ", 32) },
		"BELFRY_PUBLIC_URL (--public-url)":         func(a *host.API) { a.PublicURL = "httpx://belfry.invalid" },
		"BELFRY_EGRESS_ALLOW (--egress-allow)":     func(a *host.API) { a.EgressAllow = "10.0.0.0/33" },
		"BELFRY_NODE_ID (--node-id)":               func(a *host.API) { a.NodeID = "two\nlines" },
		"BELFRY_OPS_LISTEN (--ops-listen)":         func(a *host.API) { a.OpsListen = "" },
		"BELFRY_ETCD_ENDPOINTS (--etcd-endpoints)": func(a *host.API) { a.Etcd.Endpoints = " , " },
		"BELFRY_ETCD_CA_FILE (--etcd-ca-file)":     func(a *host.API) { a.Etcd.CAFile = "settings_test.go" },
		"BELFRY_ETCD_CERT_FILE (--etcd-cert-file)": func(a *host.API) { a.Etcd.KeyFile = "settings_test.go" },
	} {
		settings := good
		spoil(&settings)
		err := settings.Validate()
		if err == nil || !strings.HasPrefix(err.Error(), name) || strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{"7d": 168 * time.Hour, " 1h30m ": 90 * time.Minute, "0": 0} {
		var got host.Duration
		if err := got.UnmarshalText([]byte(text)); err != nil || time.Duration(got) != want {
			t.Errorf("%q: got %v, %v", text, time.Duration(got), err)
		}
	}
	for _, text := range []string{"", "7", "-1s", "-1d", "d", "999999d"} {
		if new(host.Duration).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
