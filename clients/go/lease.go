package seckill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A lease is a token's hold on its keys. Re-entry shares it, and is counted here and not in the server.
type lease struct {
	Locker
	token string
	fence int64
	// alive ends when the lease is lost or released.
	alive context.Context
	end   context.CancelCauseFunc

	mutex   sync.Mutex
	entries int
}

// command starts the form of a command for one key or for several.
func (l *lease) command(name string) command {
	if len(l.keys) == 1 {
		return command{"SECKILL." + name, l.keys[0]}
	}
	return forKeys(name, l.keys)
}

// renew also restarts the server's watchdog, which a reconnect, a failover or a slot move ends. That watchdog
// carries the lock over a stall of this process, for one lease at most.
func (l *lease) renew(ctx context.Context) error {
	reply, err := l.client.read(ctx, append(l.command("RENEW"), l.token, millis(l.ttl), "WATCHDOG", millis(l.ttl)))
	if err == nil && number(reply) != 1 {
		return ErrLockLost
	}
	return err
}

// keepAlive renews three times a lease. A renewal proves a whole lease from when it was sent, and no more.
func (l *lease) keepAlive(proven time.Time) {
	ctx, done := l.client.untilClosed(l.alive)
	defer done()
	// The server's clock may run a little faster than ours.
	sure := l.ttl - l.ttl/100
	for {
		sleep(ctx, time.Until(proven.Add(l.ttl/3)))
		var err error
		if proven, err = l.prove(ctx, proven.Add(sure)); err != nil {
			l.end(err)
			return
		}
	}
}

// prove renews by the deadline, and gives the time at which that renewal was sent.
func (l *lease) prove(ctx context.Context, deadline time.Time) (time.Time, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for tries := 0; ; tries++ {
		// One connection that hangs must not use up all the time.
		brief, cancel := context.WithTimeout(ctx, l.ttl/3)
		sent := time.Now()
		err := l.renew(brief)
		cancel()
		if err == nil || errors.Is(err, ErrLockLost) {
			return sent, err
		}
		if sleep(ctx, backoff(tries)); ctx.Err() != nil {
			return sent, fmt.Errorf("%w: it could not be renewed: %v", ErrLockLost, err)
		}
	}
}

// verify asks the server whether the lease still stands.
func (l *lease) verify(ctx context.Context) error {
	if err := context.Cause(l.alive); err != nil {
		return err
	}
	err := l.renew(ctx)
	if errors.Is(err, ErrLockLost) {
		l.end(err)
	}
	return err
}

func (l *lease) covers(other Locker) bool {
	isMissing := func(key string) bool { return !slices.Contains(l.keys, key) }
	return (other.isShared || !l.isShared) && !slices.ContainsFunc(other.keys, isMissing)
}

// enter adds an entry, unless the last one has left.
func (l *lease) enter() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.entries > 0 {
		l.entries++
	}
	return l.entries > 0
}

// leave removes an entry, and releases the lock with the last.
func (l *lease) leave() error {
	l.mutex.Lock()
	l.entries--
	isLast := l.entries == 0
	l.mutex.Unlock()
	if !isLast {
		return context.Cause(l.alive)
	}
	l.end(errUnlocked)
	if lost := context.Cause(l.alive); lost != errUnlocked {
		// The server may still count it as held, but is likely to be slow to answer.
		l.client.chores.RLock()
		go func() {
			defer l.client.chores.RUnlock()
			_ = l.release()
		}()
		return lost
	}
	return l.release()
}

func (l *lease) release() error {
	cmd := append(l.command("UNLOCK"), l.token)
	if l.keep != 0 {
		cmd = append(cmd, "KEEP", millis(l.keep))
	}
	var call call
	reply, err := call.run(context.Background(), l.client, cmd.same)
	// A repeat answers 0 too.
	if err == nil && number(reply) != int64(len(l.keys)) && !call.mayHaveRun {
		return ErrLockLost
	}
	return call.explain("", err)
}
