package seckill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"
)

var errLongest = errors.New("its longest time has passed")

// A lease is a token's hold on its keys. Re-entry shares it, and is counted here and not in the server.
type lease struct {
	Locker
	token   string
	fence   int64
	granted time.Time
	// alive ends when the lease is lost or released.
	alive context.Context
	end   context.CancelCauseFunc

	mutex   sync.Mutex
	entries int
}

// watchdog is how long the server should renew a lease of this age by itself. That carries the lock over a stall
// of this process, for one lease at most.
func (l Locker) watchdog(age time.Duration) time.Duration {
	if l.longest == 0 {
		return l.ttl
	}
	return min(l.ttl, max((l.longest-age).Truncate(time.Millisecond), time.Millisecond))
}

// A watchdogArgument is worked out as it is sent, so that a resend does not reach past the longest time.
type watchdogArgument struct {
	locker  Locker
	granted time.Time
}

func (w watchdogArgument) MarshalBinary() ([]byte, error) { return []byte(w.String()), nil }

func (w watchdogArgument) String() string {
	return strconv.FormatInt(millis(w.locker.watchdog(time.Since(w.granted))), 10)
}

// renew gives the time at which the renewal was sent. It also restarts the server's watchdog, which a reconnect,
// a failover or a slot move ends.
func (l *lease) renew(ctx context.Context) (time.Time, error) {
	w := newWrite("", append(l.command("RENEW"), l.token, millis(l.ttl), "WATCHDOG", watchdogArgument{l.Locker, l.granted}))
	reply, err := l.client.resend(ctx, w)
	if err == nil && number(reply) != 1 {
		err = ErrLockLost
	}
	return w.sent, err
}

// untilLongest gives a context that ends when renewals must stop.
func (l *lease) untilLongest(ctx context.Context) (context.Context, context.CancelFunc) {
	if l.longest == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithDeadlineCause(ctx, l.granted.Add(l.longest), errLongest)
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
	renewable, cancel := l.untilLongest(ctx)
	defer cancel()
	for tries := 0; ; tries++ {
		// One connection that hangs must not use up all the time.
		brief, cancel := context.WithTimeout(renewable, l.ttl/3)
		sent, err := l.renew(brief)
		cancel()
		if err == nil || errors.Is(err, ErrLockLost) {
			return sent, err
		}
		if sleep(ctx, backoff(tries)); ctx.Err() != nil {
			return sent, fmt.Errorf("%w: it could not be renewed: %v", ErrLockLost, err)
		}
	}
}

// verify asks the server whether the lease still stands. After the longest time, the last renewal must do.
func (l *lease) verify(ctx context.Context) error {
	if err := context.Cause(l.alive); err != nil {
		return err
	}
	ctx, cancel := l.untilLongest(ctx)
	defer cancel()
	_, err := l.renew(ctx)
	if errors.Is(err, ErrLockLost) {
		l.end(err)
	} else if errors.Is(err, errLongest) {
		return context.Cause(l.alive)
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
			_, _ = l.Release(context.Background(), l.token)
		}()
		return lost
	}
	wasHeld, err := l.Release(context.Background(), l.token)
	if err == nil && !wasHeld {
		return ErrLockLost
	}
	return err
}
