package main

import (
	"context"
	"errors"

	"seckill"
)

func (r *request) lock(ctx context.Context, c client) (_ bool, err error) {
	locker := c.Mutex(r.Keys...).WithKeep(ms(r.Keep))
	if r.Shared != nil && *r.Shared == 0 {
		locker = c.ReadMutex(r.Keys...)
	} else if r.Shared != nil {
		locker = c.Semaphore(*r.Shared, r.Keys...)
	}
	locker = locker.WithTTL(ms(r.TTL)).WithLongest(ms(r.Longest))
	var lock *seckill.Lock
	if r.Wait == 0 {
		lock, err = locker.TryLock(ctx)
	} else {
		waiting, cancel := context.WithTimeout(ctx, ms(r.Wait))
		defer cancel()
		lock, err = locker.Lock(waiting)
	}
	if errors.Is(err, seckill.ErrBusy) || (errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, seckill.ErrLostWrites)) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	r.say(object{"note": "held", "token": lock.Token(), "fence": lock.Fence()})
	for {
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-lock.Context().Done():
			return false, context.Cause(lock.Context())
		case word := <-r.words:
			if word == "release" {
				return true, nil
			}
			note := object{"note": "reentered"}
			if err := locker.Do(lock.Context(), func(_ context.Context, fence int64) error {
				note["fence"] = fence
				return nil
			}); err != nil {
				return false, err
			}
			r.say(note)
		}
	}
}
