package seckill

import (
	"context"
	"crypto/rand"
	"errors"
	"time"
)

// longestBlock bounds one wait in the server, so that a connection that has died in silence is noticed.
const longestBlock = 30 * time.Second

// A request is one token's way to a lock.
type request struct {
	*lease
	call call
}

func (l Locker) acquire(ctx context.Context, wait bool) (*lease, error) {
	ctx, done := l.client.untilClosed(ctx)
	defer done()
	l.client.chores.RLock()
	r := request{lease: &lease{Locker: l, token: rand.Text(), entries: 1}}
	proven, err := r.pursue(ctx, wait)
	if err != nil && (r.call.mayHaveRun || r.fence != 0) {
		go func() {
			defer l.client.chores.RUnlock()
			r.withdraw()
		}()
		return nil, err
	}
	l.client.chores.RUnlock()
	if err != nil {
		return nil, err
	}
	r.alive, r.end = context.WithCancelCause(context.Background())
	go r.keepAlive(proven)
	return r.lease, nil
}

// pursue gives a time, once the lock is granted, from which a whole lease is sure to run.
func (r *request) pursue(ctx context.Context, wait bool) (time.Time, error) {
	for tries := 0; ; tries++ {
		sent := time.Now()
		grant, err := r.call.run(ctx, r.client, r.lockCommand("WATCHDOG", r.ttl).same)
		if err == nil && grant == nil {
			if !wait {
				return sent, ErrBusy
			}
			// The zero time asks for a renewal below, which also starts the watchdog.
			grant, sent = r.await(ctx, backoff(tries)), time.Time{}
		}
		if err != nil {
			return sent, err
		}
		if grant == nil {
			continue
		}
		if r.fence = number(tuple(grant)[1]); time.Since(sent) < r.ttl/3 {
			return sent, nil
		}
		sent = time.Now()
		if err := r.renew(ctx); !errors.Is(err, ErrLockLost) {
			return sent, err
		}
	}
}

// await waits in the server if a connection is free within pause. The next try meets any error again.
func (r *request) await(ctx context.Context, pause time.Duration) (grant any) {
	if !r.client.takeSeat(ctx, pause) {
		return nil
	}
	attempt := send(ctx, r.client.waiting, r.lockCommand("BLOCK", longestBlock))
	r.call = call{last: attempt, mayHaveRun: true}
	go func() {
		<-attempt.done
		r.client.leaveSeat()
	}()
	select {
	case <-attempt.done:
	case <-ctx.Done():
		return nil
	}
	if attempt.err != nil {
		sleep(ctx, pause)
	}
	return attempt.value
}

func (r *request) lockCommand(option string, length time.Duration) command {
	cmd := append(r.command("LOCK"), millis(r.ttl), "TOKEN", r.token, option, millis(length))
	if r.isShared {
		cmd = append(cmd, "SHARED", r.holders)
	}
	return cmd
}

// withdraw leaves the queue, or frees a lock that was granted too late. An UNLOCK can overtake the LOCK
// that it should undo, so it is repeated until one has followed that LOCK's reply.
func (r *request) withdraw() {
	ctx, cancel := context.WithTimeout(context.Background(), r.client.timeout)
	defer cancel()
	for tries, isAnswered := 0, false; !isAnswered && ctx.Err() == nil; tries++ {
		select {
		case <-r.call.last.done:
			isAnswered = true
		case <-time.After(backoff(tries)):
		}
		// If the server stays out of reach, the lease runs out.
		_, _ = r.client.read(ctx, append(r.command("UNLOCK"), r.token))
	}
}
