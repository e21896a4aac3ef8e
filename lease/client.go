// Package lease is everything etcd: who is a member of the fleet, which scheduler is elected,
// and which worker each slot is given to.
//
// Under the prefix there are three kinds of key, each on the lease of the node that it is about:
//
//	members/NODE  the node's role
//	election/…    a scheduler's candidacy; the oldest is elected
//	slots/SLOT    the node that should own the slot
//
// etcd only says who should act. Postgres decides who may, so nothing here needs to be
// exact, and all of it can be lost.
package lease

import (
	"crypto/tls"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// callTimeout bounds every request, since etcd's client would wait for a server for ever.
const callTimeout = 2 * time.Second

// Config says how to reach etcd.
type Config struct {
	Endpoints          []string
	TLS                *tls.Config
	Username, Password string
	// Prefix keeps fleets that share one etcd apart.
	Prefix string
}

func (c *Config) key(rest string) string { return strings.TrimSuffix(c.Prefix, "/") + "/" + rest }

// dial makes a client, which connects in the background unless it has to sign in.
func (c *Config) dial() (*clientv3.Client, error) {
	quick := backoff.DefaultConfig
	quick.BaseDelay, quick.MaxDelay = 100*time.Millisecond, time.Second
	return clientv3.New(clientv3.Config{
		Endpoints:   c.Endpoints,
		TLS:         c.TLS,
		Username:    c.Username,
		Password:    c.Password,
		DialTimeout: callTimeout,
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{Backoff: quick, MinConnectTimeout: callTimeout})},
		Logger:      zap.NewNop(),
	})
}
