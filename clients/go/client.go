// Package seckill is a client for the seckill Redis module: flash sales, fenced locks and their events.
//
// Outcomes, such as sold out, are values of [Status]. Errors are for mistakes and failures. A write whose reply is
// lost is resent with the same id, and if it never gets an answer the error is an [*UnknownError].
package seckill

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

var errOtherClient = errors.New("seckill: this call needs a *redis.Client or a *redis.ClusterClient")

// Options tune a [Client]. The zero value suits most programs.
type Options struct {
	// Timeout is how long a call is resent, unless its context ends sooner. The default is 10 seconds.
	Timeout time.Duration
	// WaitConnections is how many callers can wait in the server at once, for a lock or for events.
	// Further ones poll. The default is 16.
	WaitConnections int
}

// A Client is safe for concurrent use. Share one, since only its own callers' writes travel together.
type Client struct {
	rdb      redis.UniversalClient
	timeout  time.Duration
	lanes    lanes
	blockers blockers

	life context.Context
	end  context.CancelFunc
	// chores is read-locked by whatever Close must wait for.
	chores sync.RWMutex
}

// New wraps rdb, which is a client for one server, Sentinel or a cluster.
func New(rdb redis.UniversalClient, options Options) *Client {
	c := &Client{rdb: rdb, timeout: cmp.Or(max(options.Timeout, 0), 10*time.Second)}
	c.lanes.byNode = map[*redis.Client]*lane{}
	c.blockers.idle = map[*redis.Client][]*redis.Client{}
	c.blockers.permits = make(chan struct{}, cmp.Or(max(options.WaitConnections, 0), 16))
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

// Close ends the waits for locks, the event readers and the renewals, and closes the library's own connections.
// Holders are told that their locks are lost. The client that was given to [New] stays open.
func (c *Client) Close() error {
	c.end()
	c.chores.Lock()
	defer c.chores.Unlock()
	return c.blockers.close()
}

// Recover tells the primary that serves key that its data is right, which ends [ErrLostWrites] for all its keys.
// It is an operator's decision, to be made after [Sale.Import], so it is sent only once.
func (c *Client) Recover(ctx context.Context, key string) error {
	node, err := c.primary(ctx, key)
	if node == nil {
		return cmp.Or(err, errOtherClient)
	}
	return c.withoutResends(node).Do(ctx, "SECKILL.RECOVER").Err()
}

// primary is the client of the one server that takes writes to key. It is nil for a kind of client, such as a
// wrapper, that does not show its servers.
func (c *Client) primary(ctx context.Context, key string) (*redis.Client, error) {
	if cluster, ok := c.rdb.(*redis.ClusterClient); ok {
		return cluster.MasterForKey(ctx, key)
	}
	node, _ := c.rdb.(*redis.Client)
	return node, nil
}

// withoutResends shares the pool and the hooks of node, and has its own copy of the options. A resend by go-redis
// would hide that an earlier attempt may have run, and would take from a counter twice.
func (c *Client) withoutResends(node *redis.Client) *redis.Client {
	once := node.WithTimeout(cmp.Or(max(node.Options().ReadTimeout, 0), c.timeout))
	once.Options().MaxRetries = 0
	return once
}

// refreshRoutes makes a cluster client look for a failover, which a dead node cannot tell it of.
func (c *Client) refreshRoutes(ctx context.Context) {
	if cluster, ok := c.rdb.(*redis.ClusterClient); ok {
		cluster.ReloadState(ctx)
	}
}

// bySlot puts the keys in groups that one command can name together.
func (c *Client) bySlot(keys []string) map[string][]string {
	if _, isOneServer := c.rdb.(*redis.Client); isOneServer {
		return map[string][]string{"": keys}
	}
	groups := map[string][]string{}
	for _, key := range keys {
		groups[hashTag(key)] = append(groups[hashTag(key)], key)
	}
	return groups
}

// hashTag is the part of a key that decides its slot.
func hashTag(key string) string {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, isClosed := strings.Cut(rest, "}"); isClosed && tag != "" {
		return tag
	}
	return key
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
