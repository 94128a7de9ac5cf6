package seckill

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

func TestALockOutlivesTheContextThatWaitedForIt(t *testing.T) {
	client, rdb := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	lock := must(client.Mutex("a").Lock(ctx))
	cancel()
	equal(t, lock.Context().Err(), nil)
	equal(t, lock.Unlock(), nil)
	equal(t, context.Cause(lock.Context()), context.Canceled)
	equal(t, rdb.Exists(t.Context(), "a").Val(), 0)
	equal(t, lock.Unlock(), errUnlocked)
}

func TestDoUnlocksAfterACancellationOrAPanic(t *testing.T) {
	client, rdb := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	err := client.Mutex("a").Do(ctx, func(ctx context.Context, _ int64) error {
		cancel()
		return ctx.Err()
	})
	equal(t, errors.Is(err, context.Canceled), true)
	defer func() {
		equal(t, recover(), any("planted"))
		equal(t, rdb.Exists(t.Context(), "a").Val(), 0)
	}()
	_ = client.Mutex("a").Do(t.Context(), func(context.Context, int64) error { panic("planted") })
}

func TestDoEndsTheWorkOfALostLock(t *testing.T) {
	client, rdb := start(t)
	err := client.Mutex("a").WithTTL(3*time.Second).Do(t.Context(), func(ctx context.Context, _ int64) error {
		rdb.Del(ctx, "a")
		<-ctx.Done()
		equal(t, errors.Is(context.Cause(ctx), ErrLockLost), true)
		return nil
	})
	equal(t, errors.Is(err, ErrLockLost), true)
}

func TestTheLastEntryReleasesTheLock(t *testing.T) {
	client, rdb := start(t)
	outer := must(client.Mutex("a", "b").Lock(t.Context()))
	inner := must(client.ReadMutex("b").TryLock(outer.Context()))
	equal(t, inner.Fence(), outer.Fence())
	equal(t, outer.Unlock(), nil)
	equal(t, inner.Context().Err(), nil)
	equal(t, rdb.Exists(t.Context(), "a", "b").Val(), 2)
	equal(t, inner.Unlock(), nil)
	equal(t, rdb.Exists(t.Context(), "a", "b").Val(), 0)

	later := must(client.Mutex("a").Lock(context.WithoutCancel(outer.Context())))
	equal(t, later.Fence() > outer.Fence(), true)
}

func TestReentryThatWouldWaitForItselfIsAnError(t *testing.T) {
	client, rdb := start(t)
	reader := must(client.ReadMutex("a").Lock(t.Context()))
	for _, locker := range []Locker{client.Mutex("a"), client.ReadMutex("b", "a")} {
		_, err := locker.Lock(reader.Context())
		equal(t, err, errReentry)
	}
	equal(t, reader.Unlock(), nil)
	equal(t, rdb.Exists(t.Context(), "a", "b").Val(), 0)
}

func TestMistakenLocksTakeNothing(t *testing.T) {
	client, rdb := start(t)
	for _, locker := range []Locker{
		client.Mutex(), client.Semaphore(0, "a"), client.Mutex("a").WithTTL(0), client.Mutex("a").WithKeep(-time.Second),
		client.ReadMutex("a").WithKeep(time.Second),
	} {
		if _, err := locker.Lock(t.Context()); err == nil {
			t.Errorf("%+v was granted", locker)
		}
	}
	equal(t, rdb.DBSize(t.Context()).Val(), 0)
}

func TestCloseTellsHoldersAndWaiters(t *testing.T) {
	client, _ := start(t)
	holder := must(client.Mutex("a").Lock(t.Context()))
	waited := make(chan error)
	go func() {
		_, err := client.Mutex("a").Lock(t.Context())
		waited <- err
	}()
	waitUntil(t, "it waits", func() bool { return must(client.LockInfo(t.Context(), "a")).Waiters == 1 })
	equal(t, client.Close(), nil)
	equal(t, errors.Is(<-waited, redis.ErrClosed), true)
	<-holder.Context().Done()
	equal(t, errors.Is(holder.Unlock(), ErrLockLost), true)
}

func TestWaitersPollOnAnUnknownKindOfClient(t *testing.T) {
	_, rdb := start(t)
	client := New(struct{ redis.UniversalClient }{rdb}, Options{})
	equal(t, rdb.Set(t.Context(), "a", "rival", 300*time.Millisecond).Err(), nil)
	equal(t, must(client.Mutex("a").Lock(t.Context())).Unlock(), nil)
	equal(t, client.Close(), nil)
}
