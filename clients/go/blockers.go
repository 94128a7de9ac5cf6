package seckill

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// The blockers are the library's own connections, for commands that block, so that waiters never starve other calls.
// Each is a client with one connection, since closing a client is the only way to end a read in go-redis.
type blockers struct {
	// A caller has an element in permits while it blocks.
	permits chan struct{}

	mutex sync.Mutex
	// idle is nil once the library is closed.
	idle map[*redis.Client][]*redis.Client
}

// admit waits up to patience for a permit to block on the primary of key, and gives nil if it gets none.
// Otherwise the caller must call run.
func (c *Client) admit(ctx context.Context, key string, patience time.Duration) *redis.Client {
	node, _ := c.primary(ctx, key)
	permits := c.blockers.permits
	if node == nil {
		permits = nil
	}
	select {
	case permits <- struct{}{}:
		return node
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return nil
}

// run gives block a connection to node, which is closed if ctx ends first, and then returns the permit.
func (b *blockers) run(ctx context.Context, node *redis.Client, block func(*redis.Client)) {
	defer func() { <-b.permits }()
	blocker := b.take(node)
	stop := context.AfterFunc(ctx, func() { _ = blocker.Close() })
	block(blocker)
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if stop() && b.idle != nil {
		b.idle[node] = append(b.idle[node], blocker)
	} else {
		_ = blocker.Close()
	}
}

func (b *blockers) take(node *redis.Client) *redis.Client {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if idle := b.idle[node]; len(idle) > 0 {
		b.idle[node] = idle[:len(idle)-1]
		return idle[len(idle)-1]
	}
	// This is a copy of the options, with no time limit. Under Sentinel, its dialer finds the primary.
	options := node.WithTimeout(-1).Options()
	options.PoolSize, options.MinIdleConns, options.MaxRetries = 1, 0, -1
	// Two clients must not share these. They are set by name, since go-redis 9.7 lacks them.
	for _, name := range []string{"PushNotificationProcessor", "ClientSideCache", "ClientSideCacheConfig", "PipelineMinIdleConns"} {
		if field := reflect.ValueOf(options).Elem().FieldByName(name); field.IsValid() {
			field.SetZero()
		}
	}
	return redis.NewClient(options)
}

func (b *blockers) close() (err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, idle := range b.idle {
		for _, blocker := range idle {
			err = errors.Join(err, blocker.Close())
		}
	}
	b.idle = nil
	return err
}
