package node

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/lease"
)

// Life is a node for as long as one row in Postgres stands for it.
type Life struct {
	*Node
	ID int64
	// Stopping ends when the process is asked to stop, or with the life.
	Stopping context.Context

	beat    atomic.Pointer[beat]
	beatNow loop.Signal
}

type beat struct {
	sent time.Time
	term int64
}

func (n *Node) liveOnce(stop context.Context, trouble *loop.Trouble, live func(context.Context, *Life)) error {
	joining, cancel := context.WithTimeout(stop, CallTimeout)
	defer cancel()
	id, err := n.Store.AddNode(joining, n.NodeInfo)
	if err != nil {
		return err
	}
	ctx, end := context.WithCancel(context.WithoutCancel(stop))
	defer end()
	stopping, stopNow := context.WithCancel(stop)
	defer context.AfterFunc(ctx, stopNow)()
	defer stopNow()
	life := &Life{Node: n, ID: id, Stopping: stopping, beatNow: loop.NewSignal()}
	if err := life.beatOnce(joining); errors.Is(err, db.ErrFenced) {
		return nil
	} else if err != nil {
		return err
	}
	trouble.Note(ctx, nil)
	n.life.Store(life)

	var parts sync.WaitGroup
	parts.Go(func() { n.sendHints(ctx) })
	parts.Go(func() { life.keepBeating(ctx, trouble); end() })
	live(ctx, life)
	end()
	parts.Wait()

	leaving, cancel := context.WithTimeout(context.WithoutCancel(stop), 5*time.Second)
	defer cancel()
	if err := n.Store.Leave(leaving, id); err != nil {
		n.Log.Warn("cannot sign out; the leader will notice", "error", err)
	}
	return nil
}

// keepBeating returns when ctx ends or the life is fenced.
func (l *Life) keepBeating(ctx context.Context, trouble *loop.Trouble) {
	for l.beatNow.Wait(ctx, beatEvery) {
		err := l.beatOnce(ctx)
		if errors.Is(err, db.ErrFenced) {
			l.Log.Warn("the fleet took this node for dead; dropping its work and joining anew")
			return
		}
		if trouble.Note(ctx, err); errors.Is(err, context.DeadlineExceeded) {
			l.renewContact()
		}
	}
}

func (l *Life) beatOnce(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, db.Silence)
	defer cancel()
	sent := time.Now()
	reply, err := l.Store.Beat(ctx, l.ID)
	if err != nil {
		return err
	}
	l.Clock.observe(reply.Now, sent, time.Now())
	l.beat.Store(&beat{sent, reply.Term})
	return nil
}

func (l *Life) lastBeat() *beat { return l.beat.Load() }

// BeatNow sends the next heartbeat at once.
func (l *Life) BeatNow() { l.beatNow.Raise() }

// TrustedUntil is when, on this host's clock, the node must stop starting work unless
// another heartbeat succeeds.
func (l *Life) TrustedUntil() time.Time { return l.lastBeat().sent.Add(Trust) }

// Trusted reports whether the node may start work now.
func (l *Life) Trusted() bool { return time.Now().Before(l.TrustedUntil()) }

// Term returns the term in which this node leads, or 0. It answers from the last heartbeat.
func (l *Life) Term() int64 {
	if !l.Trusted() {
		return 0
	}
	return l.lastBeat().term
}

// Enrol keeps the node a member in etcd until ctx ends, and runs act under each lease. A node
// that has lost Postgres gives its lease up, so that the others replace it.
func (l *Life) Enrol(ctx context.Context, act func(context.Context, *lease.Session) error) {
	trouble := loop.Trouble{Log: l.Log, What: "hold a lease in etcd"}
	cutOff := func() bool { return time.Since(l.lastBeat().sent) > db.Silence }
	for again := true; again; again = loop.Sleep(ctx, beatEvery) {
		if cutOff() {
			continue
		}
		held, drop := context.WithCancel(ctx)
		var watchdog sync.WaitGroup
		watchdog.Go(func() {
			for loop.Sleep(held, beatEvery) && !cutOff() {
			}
			drop()
		})
		trouble.Note(held, lease.Hold(held, l.Etcd, l.ID, l.Role, func(ctx context.Context, session *lease.Session) error {
			l.joined.Store(true)
			trouble.Note(ctx, nil)
			return act(ctx, session)
		}))
		drop()
		watchdog.Wait()
	}
}
