package seckill

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

var (
	// ErrBusy is the error of a TryLock that found the lock taken.
	ErrBusy = errors.New("seckill: the lock is busy")
	// ErrLockLost says that a lock is no longer held, or could not be shown to be before its lease ended.
	ErrLockLost = errors.New("seckill: the lock was lost")

	errUnlocked = errors.New("seckill: the lock was already unlocked")
	errReentry  = errors.New("seckill: re-entry cannot add keys to a lock, or make a shared one exclusive")
)

// A Locker says which keys to lock, all or none, and how. It holds nothing, and can be used again and concurrently.
// In a cluster the keys must share a hash tag.
type Locker struct {
	client             *Client
	keys               []string
	isShared           bool
	holders            int
	ttl, keep, longest time.Duration
}

// Mutex is an exclusive lock, and the writer's side of a read-write lock.
func (c *Client) Mutex(keys ...string) Locker {
	return Locker{client: c, keys: slices.Clone(keys), ttl: 30 * time.Second}
}

// ReadMutex is the readers' side of a read-write lock.
func (c *Client) ReadMutex(keys ...string) Locker {
	l := c.Mutex(keys...)
	l.isShared = true
	return l
}

// Semaphore is a lock that up to holders can have at once.
func (c *Client) Semaphore(holders int, keys ...string) Locker {
	l := c.ReadMutex(keys...)
	// The server takes 0 for no limit, and calls a negative number a mistake.
	if l.holders = holders; holders == 0 {
		l.holders = -1
	}
	return l
}

// WithTTL sets the lease, which is 30 seconds by default. It is renewed while the lock is held, so it limits
// how long a dead holder is in the way and how long an outage a live one can bear, but not the work.
func (l Locker) WithTTL(ttl time.Duration) Locker {
	l.ttl = ttl
	return l
}

// WithKeep leaves an exclusive lock taken for this long after Unlock, so that a job is not run again at once.
func (l Locker) WithKeep(keep time.Duration) Locker {
	l.keep = keep
	return l
}

// WithLongest stops the renewals this long after the grant, so that a holder that hangs loses the lock when its
// lease then runs out. With 0, the default, they go on until Unlock.
func (l Locker) WithLongest(longest time.Duration) Locker {
	l.longest = longest
	return l
}

// Lock waits for the lock until ctx ends, and then leaves nothing held. Once it has returned, ctx plays no part.
//
// If ctx comes from the [Lock.Context] of a lock on these keys, that lock is entered again.
func (l Locker) Lock(ctx context.Context) (*Lock, error) { return l.lock(ctx, true) }

// TryLock is Lock, but gives [ErrBusy] instead of waiting.
func (l Locker) TryLock(ctx context.Context) (*Lock, error) { return l.lock(ctx, false) }

// Do waits for the lock, runs work and unlocks. The work's context ends with ctx, or when the lock is lost,
// and then the error includes [ErrLockLost].
func (l Locker) Do(ctx context.Context, work func(ctx context.Context, fence int64) error) (err error) {
	lock, err := l.Lock(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	inner, cancel := context.WithCancelCause(lock.mark(ctx))
	defer cancel(nil)
	defer context.AfterFunc(lock.ctx, func() { cancel(context.Cause(lock.ctx)) })()
	return work(inner, lock.Fence())
}

// Renew lengthens the lease of a [Lock.Token], such as one from another process, to the TTL from now. It does so once,
// and reports whether the token holds all the keys.
func (l Locker) Renew(ctx context.Context, token string) (bool, error) {
	reply, err := l.client.write(ctx, "", append(l.command("RENEW"), token, millis(l.ttl)))
	return number(reply) == 1, err
}

// Release unlocks for a [Lock.Token], such as one from another process, and reports whether it held all the keys.
// After a lost reply the server can no longer tell, and the answer is true.
func (l Locker) Release(ctx context.Context, token string) (bool, error) {
	cmd := append(l.command("UNLOCK"), token)
	if l.keep != 0 {
		cmd = append(cmd, "KEEP", millis(l.keep))
	}
	w := newWrite("", cmd)
	reply, err := l.client.deliver(ctx, w)
	return err == nil && (number(reply) == int64(len(l.keys)) || w.mayHaveRun), err
}

// command starts the form of a command for one key or for several.
func (l Locker) command(name string) command {
	if len(l.keys) == 1 {
		return command{"SECKILL." + name, l.keys[0]}
	}
	return forKeys(name, l.keys)
}

func (l Locker) lock(ctx context.Context, wait bool) (*Lock, error) {
	if len(l.keys) == 0 || l.keep < 0 || l.longest < 0 || (l.isShared && l.keep != 0) {
		return nil, errors.New("seckill: a lock needs a key and no negative time, and WithKeep an exclusive lock")
	}
	held, err := l.reenter(ctx)
	if held == nil && err == nil {
		held, err = l.acquire(ctx, wait)
	}
	if err != nil {
		return nil, err
	}
	lock := &Lock{lease: held}
	lock.ctx, lock.cancel = context.WithCancelCause(lock.mark(context.WithoutCancel(ctx)))
	context.AfterFunc(held.alive, func() { lock.cancel(context.Cause(held.alive)) })
	return lock, nil
}

// heldKey finds, in a context, the lease that its owner has on a key.
type heldKey struct {
	client *Client
	key    string
}

// reenter gives the lease that ctx has on these keys, if it has one, once the server has vouched for it.
func (l Locker) reenter(ctx context.Context) (*lease, error) {
	for _, key := range l.keys {
		held, _ := ctx.Value(heldKey{l.client, key}).(*lease)
		if held == nil || !held.enter() {
			continue
		}
		err := errReentry
		if held.covers(l) {
			err = held.verify(ctx)
		}
		if err != nil {
			// The outer holder's Unlock reports on the lease itself.
			_ = held.leave()
			return nil, err
		}
		return held, nil
	}
	return nil, nil
}

// A Lock is one acquisition. It is renewed until Unlock, which must be called even if it was lost.
type Lock struct {
	lease  *lease
	ctx    context.Context
	cancel context.CancelCauseFunc
	once   sync.Once
}

// Fence rises with each grant of a lock. Store it with what the lock protects, and refuse a lower one.
func (l *Lock) Fence() int64 { return l.lease.fence }

// Token names this acquisition, as in a [Guard] or [Locker.Release].
func (l *Lock) Token() string { return l.lease.token }

// Context ends on Unlock, or with the cause [ErrLockLost] when the lock is lost. Do the work under it.
func (l *Lock) Context() context.Context { return l.ctx }

// Unlock releases the lock, unless it has been entered more often than left. It gives [ErrLockLost] if the work
// was not protected to its end. It takes no context, since a cancelled one must not keep the lock held.
func (l *Lock) Unlock() error {
	err := errUnlocked
	l.once.Do(func() {
		// This is nil, which stands for a plain cancellation, unless the lease was lost.
		l.cancel(context.Cause(l.lease.alive))
		err = l.lease.leave()
	})
	return err
}

func (l *Lock) mark(ctx context.Context) context.Context {
	for _, key := range l.lease.keys {
		ctx = context.WithValue(ctx, heldKey{l.lease.client, key}, l.lease)
	}
	return ctx
}
