package seckill

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// With two pipelines on their way, the server works on one while the other waits for the replicas.
	mostSenders = 2
	// This is also the server's limit on a BATCH.
	mostTickets = 1024
)

// The lanes gather the writes that arrive for a server while earlier ones are on their way.
type lanes struct {
	// The mutex also guards each lane, and the tickets where they say so.
	sync.Mutex
	// Under nil are the writes whose server is left to the user's client.
	byNode map[*redis.Client]*lane
}

// A lane exists only while it has senders.
type lane struct {
	senders int
	unsent  []*flight
	// After a transient error nothing leaves before resume. The pause grows with failures.
	resume   time.Time
	failures int
}

// A flight is the writes that leave together.
type flight struct {
	// ctx has the first caller's values, for hooks that trace, and nobody's cancellation.
	ctx     context.Context
	tickets []*ticket
	// landed wakes all the callers at once, which costs less than a channel for each.
	landed chan struct{}
}

// A ticket is one attempt at a write.
type ticket struct {
	cmd      command
	purchase *Purchase
	key      string
	// These two need the lanes' mutex.
	isSent, isWithdrawn bool
	// These are for the caller once the flight has landed.
	reply      any
	err        error
	mayHaveRun bool
}

// attempt sends the write once. It gives nil if ctx ends first.
func (c *Client) attempt(ctx context.Context, node *redis.Client, w *write) *ticket {
	t := &ticket{cmd: w.cmd, purchase: w.purchase, key: w.key}
	w.sent = time.Now()
	w.landed = c.join(ctx, node, t)
	select {
	case <-w.landed:
		return t
	case <-ctx.Done():
	}
	c.lanes.Lock()
	defer c.lanes.Unlock()
	t.isWithdrawn, w.mayHaveRun = true, w.mayHaveRun || t.isSent
	return nil
}

// join adds the ticket to the lane's newest flight, and sees that someone will send it.
func (c *Client) join(ctx context.Context, node *redis.Client, t *ticket) (landed <-chan struct{}) {
	c.lanes.Lock()
	defer c.lanes.Unlock()
	l := c.lanes.byNode[node]
	if l == nil {
		l = &lane{}
		c.lanes.byNode[node] = l
	}
	if len(l.unsent) == 0 || len(l.unsent[len(l.unsent)-1].tickets) == mostTickets {
		l.unsent = append(l.unsent, &flight{ctx: context.WithoutCancel(ctx), landed: make(chan struct{})})
		if l.senders < mostSenders {
			l.senders++
			go c.drain(node, l)
		}
	}
	f := l.unsent[len(l.unsent)-1]
	f.tickets = append(f.tickets, t)
	return f.landed
}

// drain sends the lane's flights, oldest first, until none is left.
func (c *Client) drain(node *redis.Client, l *lane) {
	for f := c.lanes.board(node, l); f != nil; f = c.lanes.board(node, l) {
		c.send(f.ctx, node, f.tickets)
		if c.lanes.pauseAfter(l, f) {
			c.refreshRoutes(f.ctx)
		}
		close(f.landed)
	}
}

// board waits out the lane's pause, and takes its oldest flight without the tickets whose callers have left.
// If there is none, the sender is done.
func (ls *lanes) board(node *redis.Client, l *lane) *flight {
	// Callers that are ready to run get to join first. Otherwise every other flight would hold just one.
	runtime.Gosched()
	ls.Lock()
	defer ls.Unlock()
	for pause := time.Until(l.resume); pause > 0; pause = time.Until(l.resume) {
		ls.Unlock()
		time.Sleep(pause)
		ls.Lock()
	}
	if len(l.unsent) == 0 {
		if l.senders--; l.senders == 0 {
			delete(ls.byNode, node)
		}
		return nil
	}
	f := l.unsent[0]
	l.unsent = slices.Delete(l.unsent, 0, 1)
	f.tickets = slices.DeleteFunc(f.tickets, func(t *ticket) bool { return t.isWithdrawn })
	for _, t := range f.tickets {
		t.isSent = true
	}
	return f
}

// pauseAfter starts a pause, and reports so, if some of the flight's writes are to be resent to this lane.
func (ls *lanes) pauseAfter(l *lane, f *flight) bool {
	failed := 0
	for _, t := range f.tickets {
		if t.err != nil && isTransient(t.err) && errorCode(t.err) != "ASK" {
			failed++
		}
	}
	ls.Lock()
	defer ls.Unlock()
	if failed < len(f.tickets) {
		l.failures = 0
	}
	if failed > 0 {
		l.resume = time.Now().Add(backoff(l.failures))
		l.failures++
	}
	return failed > 0
}
