package api

import (
	"context"
	"sync"
	"time"

	"github.com/belfry/belfry/internal/node"
)

const (
	maxGroup = 256
	// After a write that busyGroup or more requests shared, the next starts no sooner than
	// busyPace after it. A statement costs Postgres as much as a dozen of its rows.
	busyGroup = 8
	busyPace  = 2 * time.Millisecond
)

// group lets requests that come together share one write. A request that finds it idle does
// not wait; those that come during a write make up the next.
type group[T any] struct {
	flush func(context.Context, []T)

	mu       sync.Mutex
	batches  []*batch[T]
	flushing bool
}

type batch[T any] struct {
	items []T
	done  chan struct{}
}

// do returns once the item has been through flush.
func (g *group[T]) do(item T) {
	g.mu.Lock()
	if n := len(g.batches); n == 0 || len(g.batches[n-1].items) == maxGroup {
		g.batches = append(g.batches, &batch[T]{done: make(chan struct{})})
	}
	b := g.batches[len(g.batches)-1]
	b.items = append(b.items, item)
	if !g.flushing {
		g.flushing = true
		go g.drain()
	}
	g.mu.Unlock()
	<-b.done
}

func (g *group[T]) drain() {
	for b := g.next(); b != nil; b = g.next() {
		began := time.Now()
		// The write serves many requests, so none of their contexts may cancel it.
		ctx, cancel := context.WithTimeout(context.Background(), node.CallTimeout)
		g.flush(ctx, b.items)
		cancel()
		close(b.done)
		if len(b.items) >= busyGroup && len(b.items) < maxGroup {
			time.Sleep(busyPace - time.Since(began))
		}
	}
}

func (g *group[T]) next() (b *batch[T]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.flushing = len(g.batches) > 0; g.flushing {
		b, g.batches[0], g.batches = g.batches[0], nil, g.batches[1:]
	}
	return b
}
