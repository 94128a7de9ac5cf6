package seckill

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// probePeriod is how often a waiter also asks without BLOCK, in case its own connection has died in silence.
const probePeriod = 10 * time.Second

// A request is one token's way to a lock.
type request struct {
	*lease
	// unanswered has a channel for each LOCK that was left on its way, which is closed when that LOCK has ended.
	unanswered []<-chan struct{}
	// mayHold is whether the server may have granted the lock, or queued the token.
	mayHold bool
	// open outlasts the caller's wait. When it ends, a connection that is still blocked is closed.
	open context.Context
}

func (l Locker) acquire(ctx context.Context, wait bool) (*lease, error) {
	open, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	ctx, done := l.client.untilClosed(ctx)
	defer done()
	l.client.chores.RLock()
	finish := func() {
		hangUp()
		l.client.chores.RUnlock()
	}
	r := request{lease: &lease{Locker: l, token: rand.Text(), entries: 1}, open: open}
	proven, err := r.pursue(ctx, wait)
	if err != nil && r.mayHold {
		go func() {
			defer finish()
			r.withdraw()
		}()
		return nil, err
	}
	finish()
	if err != nil {
		return nil, err
	}
	r.alive, r.end = context.WithCancelCause(context.Background())
	go r.keepAlive(proven)
	return r.lease, nil
}

// pursue gives a time, once the lock is granted, from which a whole lease is sure to run.
func (r *request) pursue(ctx context.Context, wait bool) (time.Time, error) {
	var refusal error
	for tries := 0; ; tries++ {
		grant, sent, err := r.try(ctx)
		switch {
		case wait && errors.Is(err, ErrLostWrites):
			refusal = err
			sleep(ctx, backoff(tries))
			continue
		case err != nil:
			return sent, after(err, refusal)
		case grant == nil && !wait:
			return sent, ErrBusy
		case grant == nil:
			// The zero time asks for a renewal below, which also starts the watchdog.
			grant, sent, refusal = r.await(ctx, backoff(tries)), time.Time{}, nil
		}
		if grant == nil {
			continue
		}
		r.fence, r.granted, r.mayHold = number(tuple(grant)[1]), time.Now(), true
		if time.Since(sent) < r.ttl/3 {
			return sent, nil
		}
		if sent, err = r.renew(ctx); !errors.Is(err, ErrLockLost) {
			return sent, err
		}
	}
}

// try asks once, without waiting in the server's queue.
func (r *request) try(ctx context.Context) (grant any, sent time.Time, err error) {
	w := newWrite("", r.lockCommand("WATCHDOG", millis(r.watchdog(0))))
	if grant, err = r.client.resend(ctx, w); w.mayHaveRun {
		r.mayHold, r.unanswered = true, append(r.unanswered, w.landed)
	}
	return grant, w.sent, err
}

// await waits in the server, with one command that keeps its place, if a connection is free within pause.
// The next try meets any error again.
func (r *request) await(ctx context.Context, pause time.Duration) any {
	node := r.client.admit(ctx, r.keys[0], pause)
	if node == nil {
		return nil
	}
	cmd, answered := r.lockCommand("BLOCK", 0).prepare(r.open), make(chan struct{})
	r.mayHold = true
	go func() {
		defer close(answered)
		r.client.blockers.run(r.open, node, func(blocker *redis.Client) { _ = blocker.Process(r.open, cmd) })
	}()
	for {
		select {
		case <-answered:
			grant, err := result(cmd)
			if err != nil {
				sleep(ctx, pause)
			}
			return grant
		case <-time.After(probePeriod):
			if grant, _, _ := r.try(ctx); grant != nil {
				return grant
			}
		case <-ctx.Done():
			r.unanswered = append(r.unanswered, answered)
			return nil
		}
	}
}

func (r *request) lockCommand(option string, ms int64) command {
	cmd := append(r.command("LOCK"), millis(r.ttl), "TOKEN", r.token, option, ms)
	if r.isShared {
		cmd = append(cmd, "SHARED", r.holders)
	}
	return cmd
}

// withdraw leaves the queue, or frees a lock that was granted too late. An UNLOCK can overtake the LOCK
// that it should undo, so it is repeated until one has followed that LOCK's reply.
func (r *request) withdraw() {
	ctx, cancel := context.WithTimeout(r.open, r.client.timeout)
	defer cancel()
	// If the server stays out of reach, the lease runs out.
	unlock := func() { _, _ = r.client.write(ctx, "", append(r.command("UNLOCK"), r.token)) }
	for tries := 0; len(r.unanswered) > 0 && ctx.Err() == nil; {
		select {
		case <-r.unanswered[0]:
			r.unanswered = r.unanswered[1:]
		case <-time.After(backoff(tries)):
			unlock()
			tries++
		}
	}
	unlock()
}
