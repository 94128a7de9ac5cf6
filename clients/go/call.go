package seckill

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

// A write is resent until it has an answer. Each attempt is a ticket in its server's lane.
type write struct {
	// id is the caller's way to repeat it.
	id string
	// It is either a command, or a purchase that can share a BATCH.
	cmd      command
	purchase *Purchase
	key      string
	// isUnnamed is set if a repeat would take effect again.
	isUnnamed bool

	// sent is no later than when the last attempt left.
	sent time.Time
	// landed is closed once the last attempt has ended, which can be after the caller has given up.
	landed <-chan struct{}
	// mayHaveRun is whether an attempt that got no answer may have been carried out.
	mayHaveRun bool
}

func newWrite(id string, cmd command) *write { return &write{id: id, cmd: cmd, key: cmd.key()} }

func (c *Client) write(ctx context.Context, id string, cmd command) (any, error) {
	return c.deliver(ctx, newWrite(id, cmd))
}

// deliver gives the reply once the write is safe, or an UnknownError if it failed and may have been made.
func (c *Client) deliver(ctx context.Context, w *write) (any, error) {
	reply, err := c.resend(ctx, w)
	if err != nil && w.mayHaveRun {
		return nil, &UnknownError{ID: w.id, Err: err}
	}
	return reply, err
}

func (c *Client) resend(ctx context.Context, w *write) (any, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var failure error
	for tries := 0; ctx.Err() == nil; tries++ {
		node, err := c.primary(ctx, w.key)
		switch isMoving := errorCode(failure) == "ASK"; {
		case err != nil && !isTransient(err):
			return nil, err
		case err != nil || (isMoving && w.isUnnamed):
			failure = err
			sleep(ctx, backoff(tries))
			continue
		case isMoving:
			// Only the cluster's client can follow a key into a slot that is still being moved.
			node = nil
		case node == nil && w.isUnnamed:
			return nil, errOtherClient
		}
		t := c.attempt(ctx, node, w)
		if t == nil {
			break
		}
		failure, w.mayHaveRun = t.err, w.mayHaveRun || t.mayHaveRun
		if errorCode(failure) == "LOSTWRITES" {
			return nil, fmt.Errorf("%w: %w", ErrLostWrites, failure)
		}
		if !isTransient(failure) || (w.isUnnamed && w.mayHaveRun) {
			return t.reply, failure
		}
	}
	return nil, after(context.Cause(ctx), failure)
}

func (c *Client) read(ctx context.Context, args command) (any, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var failure error
	for tries := 0; ctx.Err() == nil; tries++ {
		// It runs apart from its caller, since go-redis does not stop reading when a context is cancelled.
		cmd, done := args.prepare(ctx), make(chan error, 1)
		go func() { done <- c.rdb.Process(ctx, cmd) }()
		select {
		case failure = <-done:
			if !isTransient(failure) {
				return result(cmd)
			}
			c.refreshRoutes(ctx)
			sleep(ctx, backoff(tries))
		case <-ctx.Done():
		}
	}
	return nil, after(context.Cause(ctx), failure)
}

// backoff doubles from 4 to 256 milliseconds, less up to a half at random, so that a crowd spreads out.
func backoff(tries int) time.Duration {
	half := 2 * time.Millisecond << min(tries, 6)
	return half + rand.N(half)
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}
