package lease

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/belfry/belfry/internal/loop"
)

// ttl is the shortest lease that etcd grants by default, in seconds.
const ttl = 2

// ErrExpired ends a session whose lease ran out or was revoked.
var ErrExpired = errors.New("the etcd lease has ended")

// Session is a node's membership of the fleet, for as long as one lease lasts.
type Session struct {
	config  *Config
	client  *clientv3.Client
	session *concurrency.Session
	nodeID  int64
}

// Hold makes a node a member and runs act, whose context ends with the lease. Afterwards it
// gives the lease up. Each session has a connection of its own, so a stuck one dies with it.
func Hold(ctx context.Context, config *Config, nodeID int64, role string, act func(context.Context, *Session) error) error {
	client, err := config.dial()
	if err != nil {
		return fmt.Errorf("connect to etcd: %w", err)
	}
	defer func() { _ = client.Close() }()

	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	granted, err := client.Grant(call, ttl)
	if err != nil {
		return fmt.Errorf("get a lease from etcd at %v: %w", config.Endpoints, err)
	}
	defer func() {
		revoking, cancel := context.WithTimeout(context.WithoutCancel(ctx), 500*time.Millisecond)
		defer cancel()
		_, _ = client.Revoke(revoking, granted.ID) // Failing that, it runs out.
	}()
	session, err := concurrency.NewSession(client, concurrency.WithLease(granted.ID), concurrency.WithTTL(ttl))
	if err != nil {
		return fmt.Errorf("keep the etcd lease: %w", err)
	}
	defer session.Orphan()
	if _, err := client.Put(call, config.key("members/")+strconv.FormatInt(nodeID, 10), role, clientv3.WithLease(granted.ID)); err != nil {
		return fmt.Errorf("join in etcd: %w", err)
	}

	held, end := context.WithCancelCause(ctx)
	defer end(nil)
	stop := context.AfterFunc(session.Ctx(), func() { end(ErrExpired) })
	defer stop()
	err = act(held, &Session{config, client, session, nodeID})
	if held.Err() != nil {
		return context.Cause(held)
	}
	return err
}

// follow calls pass now, whenever a key under dir changes, and after the pause that pass asks
// for. Each pass reads afresh, so a watch that breaks or falls behind only costs time.
func (s *Session) follow(ctx context.Context, dir string, pass func() (pause time.Duration, err error)) error {
	ctx, cancel := context.WithCancel(ctx)
	changed, done := loop.NewSignal(), make(chan struct{})
	go func() {
		defer close(done)
		for watching := true; watching; watching = loop.Sleep(ctx, time.Second) {
			for range s.client.Watch(clientv3.WithRequireLeader(ctx), s.config.key(dir), clientv3.WithPrefix(), clientv3.WithCreatedNotify()) {
				changed.Raise()
			}
		}
	}()
	defer func() { cancel(); <-done }()

	for {
		pause, err := pass()
		if err != nil {
			return err
		}
		if !changed.Wait(ctx, pause) {
			return ctx.Err()
		}
	}
}
