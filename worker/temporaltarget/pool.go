package temporaltarget

import (
	"sync"
	"time"

	"github.com/belfry/belfry/internal/egress"
	"github.com/belfry/belfry/internal/temporal"
	"github.com/belfry/belfry/trigger"
)

// Pool holds a worker's connections to Temporal: one for each config that is in use, or was lately.
type Pool struct {
	guard     *egress.Guard
	idleLimit time.Duration

	mu   sync.Mutex
	open map[string]*connection
}

type connection struct {
	*temporal.Client
	users int
	// idle runs while there are no users.
	idle *time.Timer
}

// NewPool returns a pool that connects through the guard.
func NewPool(guard *egress.Guard) *Pool {
	return &Pool{guard: guard, idleLimit: 30 * time.Second, open: map[string]*connection{}}
}

// take returns the client for a config, which key identifies. It is open until release is called.
func (p *Pool) take(key string, config *trigger.IntegrationConfig) (client *temporal.Client, release func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.open[key]
	if c == nil {
		if client, err = temporal.Open(p.guard, config); err != nil {
			return nil, nil, err
		}
		c = &connection{Client: client, idle: time.AfterFunc(p.idleLimit, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.closeIfIdle(key)
		})}
		p.open[key] = c
	}
	c.users++
	c.idle.Stop()
	return c.Client, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if c.users--; c.users == 0 {
			c.idle.Reset(p.idleLimit)
		}
	}, nil
}

// CloseIdle closes the connections that no attempt is using.
func (p *Pool) CloseIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key := range p.open {
		p.closeIfIdle(key)
	}
}

func (p *Pool) closeIfIdle(key string) {
	if c := p.open[key]; c != nil && c.users == 0 {
		c.idle.Stop()
		c.Close()
		delete(p.open, key)
	}
}
