// Package seckill is a client for the seckill Redis module: flash sales, fenced locks and their events.
//
// Outcomes, such as sold out, are values of [Status]. Errors are for mistakes and failures. A write whose reply is
// lost is resent with the same id, and if it never gets an answer the error is an [*UnknownError].
package seckill

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// Options tune a [Client]. The zero value suits most programs.
type Options struct {
	// Timeout is how long a call is resent, unless its context ends sooner. The default is 10 seconds.
	Timeout time.Duration
	// WaitConnections is how many callers can wait in the server at once, for a lock or for events.
	// Further ones poll. The default is 16.
	WaitConnections int
}

// A Client is safe for concurrent use. Share one, since only its own callers' purchases merge.
type Client struct {
	rdb     redis.UniversalClient
	timeout time.Duration
	merger  merger

	// waiting runs the commands that block, and each takes a place in seats while it does.
	waiting redis.UniversalClient
	seats   chan struct{}

	life context.Context
	end  context.CancelFunc
	// chores is read-locked by whatever Close must wait for.
	chores sync.RWMutex
}

// New wraps rdb, which is a client for one server, Sentinel or a cluster.
func New(rdb redis.UniversalClient, options Options) *Client {
	c := &Client{rdb: rdb, timeout: cmp.Or(max(options.Timeout, 0), 10*time.Second)}
	c.merger.lanes = map[laneKey]*lane{}
	c.life, c.end = context.WithCancel(context.Background())
	size := cmp.Or(max(options.WaitConnections, 0), 16)
	if c.waiting = waitingClient(rdb, size); c.waiting != nil {
		c.seats = make(chan struct{}, size)
	}
	return c
}

// Close ends the waits for locks, the event readers and the renewals, and closes the library's own connections.
// Holders are told that their locks are lost. The client that was given to [New] stays open.
func (c *Client) Close() error {
	c.end()
	c.chores.Lock()
	defer c.chores.Unlock()
	if c.waiting == nil {
		return nil
	}
	return c.waiting.Close()
}

// waitingClient has the settings of rdb and a pool of its own, so that waiters never starve other calls.
// It is nil for a kind of client whose settings are out of reach.
func waitingClient(rdb redis.UniversalClient, size int) redis.UniversalClient {
	const readTimeout = longestBlock + 5*time.Second
	switch rdb := rdb.(type) {
	case *redis.Client:
		// Under Sentinel, the dialer in these options finds the primary.
		o := *rdb.Options()
		o.PoolSize, o.MinIdleConns, o.MaxActiveConns, o.PipelinePoolSize = size, 0, 0, -1
		o.ReadTimeout, o.PushNotificationProcessor = readTimeout, nil
		o.ClientSideCache, o.ClientSideCacheConfig = nil, nil
		return redis.NewClient(&o)
	case *redis.ClusterClient:
		o := *rdb.Options()
		o.PoolSize, o.MinIdleConns, o.MaxActiveConns, o.PipelinePoolSize = size, 0, 0, -1
		o.ReadTimeout, o.ClientSideCacheConfig = readTimeout, nil
		return redis.NewClusterClient(&o)
	}
	return nil
}

// untilClosed gives a context that Close also ends, with the cause [redis.ErrClosed].
func (c *Client) untilClosed(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if c.life.Err() != nil {
		cancel(redis.ErrClosed)
	}
	stop := context.AfterFunc(c.life, func() { cancel(redis.ErrClosed) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// takeSeat waits up to patience for a waiting connection. The caller gives it back with leaveSeat.
func (c *Client) takeSeat(ctx context.Context, patience time.Duration) bool {
	select {
	case c.seats <- struct{}{}:
		return true
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return false
}

func (c *Client) leaveSeat() { <-c.seats }
