// Package temporal connects to the Temporal namespace of an integration. It uses Temporal's gRPC
// API and not its SDK, whose own retries would hide failures from the run log.
package temporal

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"strings"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/belfry/belfry/internal/egress"
	"github.com/belfry/belfry/internal/redact"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// maxMessage is above Temporal's limit for a whole history, 50 MB.
const maxMessage = 64 << 20

// Client is a connection that is made when it is first used, and again when it breaks.
type Client struct {
	workflowservice.WorkflowServiceClient
	conn *grpc.ClientConn
}

// Check adds what is wrong with a resolved config to problems.
func Check(config *trigger.IntegrationConfig, problems *input.Problems) { security(config, problems) }

// security returns nil for a connection in plain text.
func security(config *trigger.IntegrationConfig, problems *input.Problems) *tls.Config {
	if !isHeaderText(config.APIKey) {
		problems.Add("apiKey", "it holds a line break or another character that is not printable ASCII", "remove it")
	}
	switch {
	case config.TLS != nil:
		return egress.TLSConfig(config.TLS, problems)
	case config.APIKey != "" && !isLoopback(config.Address):
		return egress.TLSConfig(&trigger.TLS{}, problems)
	}
	return nil
}

func isHeaderText(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

func isLoopback(address string) bool {
	ip, err := netip.ParseAddrPort(address)
	return err == nil && ip.Addr().IsLoopback() || strings.HasPrefix(address, "localhost:")
}

// Open returns a client for a resolved config.
func Open(guard *egress.Guard, config *trigger.IntegrationConfig) (*Client, error) {
	var problems input.Problems
	transport := insecure.NewCredentials()
	if secure := security(config, &problems); secure != nil {
		transport = credentials.NewTLS(secure)
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	headers := metadata.MD{}
	if isHeaderText(config.Namespace) {
		headers.Set("temporal-namespace", config.Namespace) // Temporal Cloud routes by it.
	}
	if config.APIKey != "" {
		headers.Set("authorization", "Bearer "+config.APIKey)
	}
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = 200*time.Millisecond, 2*time.Second

	// With passthrough the guard gets the host's name, which BELFRY_EGRESS_ALLOW may list. With a
	// dialer of its own, gRPC uses no proxy.
	conn, err := grpc.NewClient("passthrough:///"+config.Address,
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) { return guard.Dial(ctx, "tcp", address) }),
		grpc.WithTransportCredentials(transport),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 5 * time.Second}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second, Timeout: 15 * time.Second}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage)),
		grpc.WithUnaryInterceptor(func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
			return invoke(metadata.NewOutgoingContext(ctx, headers), method, request, reply, conn, options...)
		}),
	)
	if err != nil {
		return nil, err
	}
	return &Client{workflowservice.NewWorkflowServiceClient(conn), conn}, nil
}

// Close ends the connection.
func (c *Client) Close() { _ = c.conn.Close() }

// Secrets returns what must be kept out of everything that Temporal says.
func Secrets(config *trigger.IntegrationConfig) (secrets redact.Secrets) {
	secrets.Add(config.APIKey)
	return secrets
}

// Try connects, and checks that the credentials open the namespace. Its error has no secrets.
func Try(ctx context.Context, guard *egress.Guard, config *trigger.IntegrationConfig) error {
	client, err := Open(guard, config)
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := client.DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: config.Namespace}); err != nil {
		return errors.New(Secrets(config).Error(status.Convert(err).Message()))
	}
	return nil
}
