package bed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belfry/belfry/internal/child"
)

// Role says which binary a node runs.
type Role string

// The three roles.
const (
	API       Role = "api"
	Scheduler Role = "scheduler"
	Worker    Role = "worker"
)

// Node is one run of one of Belfry's binaries.
type Node struct {
	*Process
	Role Role
	// OpsAddr is the host:port that serves /metrics, /livez and /readyz.
	OpsAddr string
	// Addr is the host:port of an API node, and empty for the others.
	Addr string
}

// Ops returns a client for the node's ops listener.
func (n *Node) Ops() *Client { return NewClient("http://"+n.OpsAddr, "") }

// WaitReady waits until /readyz answers 200.
func (n *Node) WaitReady(ctx context.Context) error {
	if err := n.WaitServing(ctx, "http://"+n.OpsAddr+"/readyz"); err != nil || n.Role != API {
		return err
	}
	return n.WaitServing(ctx, "http://"+n.Addr+"/readyz")
}

// Start launches a node and waits until it is ready.
func (b *Bed) Start(ctx context.Context, role Role, name string, env ...string) (*Node, error) {
	node, err := b.Launch(role, name, env...)
	if err != nil {
		return nil, err
	}
	return node, node.WaitReady(ctx)
}

// Launch starts a node and does not wait for it. Its NAME=value settings override all others.
// Under the name of a node that has ended, it takes over that node's addresses.
func (b *Bed) Launch(role Role, name string, env ...string) (*Node, error) {
	binaries, err := b.Binaries()
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	node := &Node{Role: role}
	if err := b.assignAddresses(node, name); err != nil {
		return nil, err
	}
	own := []string{"BELFRY_NODE_ID=" + name, "BELFRY_OPS_LISTEN=" + node.OpsAddr}
	if role == API {
		own = append(own, "BELFRY_LISTEN="+node.Addr, "BELFRY_ADMIN_KEY="+b.AdminKey)
	}
	cmd := exec.Command(filepath.Join(binaries, "belfry-"+string(role)))
	cmd.Env = slices.Concat(CleanEnv(), []string{
		"BELFRY_DATABASE_URL=" + b.DatabaseURL(),
		"BELFRY_ETCD_ENDPOINTS=" + b.EtcdEndpoint(),
		"BELFRY_SECRET_KEY=" + b.SecretKey,
		"BELFRY_EGRESS_ALLOW=127.0.0.1/32",
	}, own, b.cfg.Env, env)
	logPath := b.path("logs", fmt.Sprintf("%02d-%s.log", len(b.nodes)+1, name))
	if node.Process, err = StartProcess(name, logPath, cmd); err != nil {
		return nil, err
	}
	b.nodes = append(b.nodes, node)
	return node, nil
}

// Binaries is the folder of the binaries that the bed runs, `belfry` among them.
func (b *Bed) Binaries() (string, error) {
	if b.cfg.Binaries != "" {
		return filepath.Abs(b.cfg.Binaries)
	}
	return Build()
}

// CleanEnv is this process's environment without Belfry's settings, and without the second for
// which a race-enabled program otherwise sleeps as it exits.
func CleanEnv() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "BELFRY_") && !strings.HasPrefix(entry, "BELFRY_POSTGRES_BIN=")
	})
	return append(env, "GORACE=atexit_sleep_ms=0")
}

// FreeAddr returns a host:port on loopback for a child to listen on.
func FreeAddr() (string, error) {
	port, err := child.FreePort()
	return child.Loopback(port), err
}

func (b *Bed) assignAddresses(node *Node, name string) (err error) {
	if last := b.latest(name); last != nil && last.Role == node.Role && last.Exited() {
		node.OpsAddr, node.Addr = last.OpsAddr, last.Addr
		return nil
	}
	if node.OpsAddr, err = FreeAddr(); err == nil && node.Role == API {
		node.Addr, err = FreeAddr()
	}
	return err
}

// Node returns the node last started under a name, or nil.
func (b *Bed) Node(name string) *Node {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.latest(name)
}

func (b *Bed) latest(name string) *Node {
	for _, node := range slices.Backward(b.nodes) {
		if node.Name == name {
			return node
		}
	}
	return nil
}

// Client returns an admin's client for the oldest API node that is running. If there is none,
// its requests fail.
func (b *Bed) Client() *Client {
	for _, node := range b.Nodes() {
		if node.Role == API && !node.Exited() {
			return b.ClientOf(node)
		}
	}
	return NewClient("", b.AdminKey)
}

// ClientOf returns an admin's client for one API node.
func (b *Bed) ClientOf(api *Node) *Client { return NewClient("http://"+api.Addr, b.AdminKey) }
