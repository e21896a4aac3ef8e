// Package node is what the api, scheduler and worker have in common as members of a fleet: a
// row in Postgres that heartbeats renew, a lease in etcd, and the fleet's clock.
//
// A process lives a series of lives. A life ends when its row is deleted, which the leader
// does to a node that has lost its lease and has been silent for db.Silence. From then on
// Postgres refuses the life's writes, and the process starts a new one with empty hands.
package node

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/lease"
)

// The roles of a process.
const (
	API       = "api"
	Scheduler = "scheduler"
	Worker    = "worker"
)

const (
	beatEvery = 250 * time.Millisecond
	// Trust is how long after sending a good heartbeat a node may start work. It is half of
	// db.Silence, so a node has stopped well before another can replace it.
	Trust = time.Second
	// CallTimeout bounds one use of Postgres.
	CallTimeout = 30 * time.Second
)

// Node is one process.
type Node struct {
	db.NodeInfo
	Store   *db.Store
	Etcd    *lease.Config
	Log     *slog.Logger
	Metrics promauto.Factory
	Clock   *Clock

	life   atomic.Pointer[Life]
	joined atomic.Bool
	wake   loop.Signal
	hintMu sync.Mutex
	hint   db.Hint
	// contact is cancelled and replaced whenever a heartbeat gets no answer.
	contact atomic.Pointer[contact]
}

type contact struct {
	context.Context
	lose context.CancelFunc
}

// New returns a node that is not running yet.
func New(info db.NodeInfo, store *db.Store, etcd *lease.Config, log *slog.Logger, metrics prometheus.Registerer) *Node {
	n := &Node{NodeInfo: info, Store: store, Etcd: etcd, Log: log, Metrics: promauto.With(metrics), Clock: NewClock(), wake: loop.NewSignal()}
	n.renewContact()
	n.Metrics.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "belfry_clock_difference_seconds", Help: "Postgres's clock minus this host's. Belfry follows Postgres's.",
	}, func() float64 { return n.Clock.Now().Sub(time.Now().Round(0)).Seconds() })
	return n
}

// Run waits for Postgres, brings the schema up to date, and calls live once for each life,
// until ctx ends. The context that live gets ends only with its life: live sees the end of
// ctx as Life.Stopping, and heartbeats go on until it returns.
func (n *Node) Run(ctx context.Context, live func(context.Context, *Life)) error {
	trouble := loop.Trouble{Log: n.Log, What: "reach Postgres"}
	for prepared := false; ctx.Err() == nil; {
		var err error
		if !prepared {
			err = n.Store.Prepare(ctx)
			prepared = err == nil
		}
		if prepared {
			err = n.liveOnce(ctx, &trouble, live)
		}
		if err != nil && !errors.Is(err, db.ErrUnavailable) && ctx.Err() == nil {
			return err
		}
		if err != nil {
			trouble.Note(ctx, err)
			loop.Sleep(ctx, beatEvery)
		}
	}
	return nil
}

// Call returns the context for one use of Postgres. It also ends when a heartbeat gets no
// answer: the other connections are then likely dead too, and would hang until CallTimeout.
func (n *Node) Call(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	stop := context.AfterFunc(n.contact.Load().Context, cancel)
	return ctx, func() { stop(); cancel() }
}

func (n *Node) renewContact() {
	ctx, lose := context.WithCancel(context.Background())
	if old := n.contact.Swap(&contact{ctx, lose}); old != nil {
		n.Store.Reconnect()
		old.lose()
	}
}

// Started reports whether the schema is in place and the clock is set.
func (n *Node) Started() bool { return n.life.Load() != nil }

// Ready says why the node cannot do its job, if it cannot. Only the first contact with etcd
// is needed, since an etcd outage stops nothing.
func (n *Node) Ready() error {
	life := n.life.Load()
	switch {
	case life == nil || time.Since(life.lastBeat().sent) > db.Silence:
		return errors.New("no contact with Postgres")
	case life.Stopping.Err() != nil:
		return errors.New("stopping")
	case n.Role != API && !n.joined.Load():
		return errors.New("no contact with etcd yet")
	}
	return nil
}

// Hint tells the workers, soon, what to look at. Hints that come together cost one NOTIFY.
func (n *Node) Hint(h db.Hint) {
	if h == (db.Hint{}) {
		return
	}
	n.hintMu.Lock()
	n.hint = n.hint.With(h)
	n.hintMu.Unlock()
	n.wake.Raise()
}

// WakeWorkers asks the workers to read the news.
func (n *Node) WakeWorkers() { n.Hint(db.NewsHint) }

func (n *Node) sendHints(ctx context.Context) {
	// While hints keep coming the workers are awake anyway, so the pauses between them grow.
	const shortest, longest = 2 * time.Millisecond, 32 * time.Millisecond
	for pause := shortest; n.wake.Wait(ctx, time.Hour); {
		n.hintMu.Lock()
		hint := n.hint
		n.hint = db.Hint{}
		n.hintMu.Unlock()

		call, cancel := context.WithTimeout(ctx, time.Second)
		_ = n.Store.SendHint(call, hint) // Workers also poll.
		cancel()
		if loop.Sleep(ctx, pause); len(n.wake) > 0 {
			pause = min(2*pause, longest)
		} else {
			pause = shortest
		}
	}
}
