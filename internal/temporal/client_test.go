package temporal

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"

	"github.com/belfry/belfry/internal/egress"
	"github.com/belfry/belfry/trigger"
)

// doorman stands in for Temporal, whose dev server has neither TLS nor keys.
type doorman struct {
	workflowservice.UnimplementedWorkflowServiceServer
}

func (doorman) DescribeNamespace(ctx context.Context, _ *workflowservice.DescribeNamespaceRequest) (*workflowservice.DescribeNamespaceResponse, error) {
	headers, _ := metadata.FromIncomingContext(ctx)
	if got := fmt.Sprint(headers["authorization"], headers["temporal-namespace"]); got != "[Bearer right-key] [billing]" {
		return nil, fmt.Errorf("refused %s", got)
	}
	return &workflowservice.DescribeNamespaceResponse{}, nil
}

func TestTLSAndTheAPIKeyAreUsed(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	pair := lender.TLS.Certificates[0]
	der, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	must(err)
	cert := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(&tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert})))
	workflowservice.RegisterWorkflowServiceServer(server, doorman{})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	var allow egress.Allow
	must(allow.UnmarshalText([]byte("127.0.0.1")))

	for _, c := range []struct {
		apiKey string
		tls    trigger.TLS
		want   string
	}{
		{"right-key", trigger.TLS{CA: cert, Cert: cert, Key: key}, "<nil>"},
		{"wrong-key", trigger.TLS{CA: cert, Cert: cert, Key: key}, "refused [Bearer [redacted]] [billing]"},
		{"right-key", trigger.TLS{Cert: cert, Key: key}, "x509"},
		{"right-key", trigger.TLS{CA: cert, Cert: cert, Key: key, ServerName: "other.invalid"}, "not other.invalid"},
	} {
		config := &trigger.IntegrationConfig{Address: listener.Addr().String(), Namespace: "billing", APIKey: c.apiKey, TLS: &c.tls}
		if err := Try(t.Context(), egress.NewGuard(allow, nil), config); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestAKeyNeverLeavesTheHostInPlainText(t *testing.T) {
	for address, want := range map[string]bool{"temporal.invalid:7233": true, "localhost.invalid:7233": true, "192.0.2.1:7233": true, "[::1]:7233": false, "localhost:7233": false} {
		if got := security(&trigger.IntegrationConfig{Address: address, APIKey: "key"}, nil) != nil; got != want {
			t.Errorf("%s: TLS is %v", address, got)
		}
	}
}
