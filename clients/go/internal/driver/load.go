package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"seckill"
)

func (r *request) load(ctx context.Context, c client) (_ int64, err error) {
	var (
		total  atomic.Int64
		isOver atomic.Bool
	)
	ends := make(chan error)
	time.AfterFunc(ms(r.Ms), func() { isOver.Store(true) })
	for caller := range r.Callers {
		go func() {
			// Each caller has a context of its own, as each request of a web server has.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			key, prefix := r.Keys[caller%len(r.Keys)], fmt.Appendf(make([]byte, 0, 64), "%s-%d-", r.Prefix, caller)
			var failure error
			var count int64
			for ; failure == nil && !isOver.Load(); count++ {
				failure = r.buyAndConfirm(ctx, c, key, string(strconv.AppendInt(prefix, count, 10)))
			}
			total.Add(count)
			ends <- failure
		}()
	}
	for range r.Callers {
		err = errors.Join(err, <-ends)
	}
	return total.Load(), err
}

func (r *request) buyAndConfirm(ctx context.Context, c client, key, id string) error {
	if len(r.Scripts) == 0 {
		receipt, err := c.Sale(key).Buy(ctx, seckill.Purchase{Quantity: 1, Buyer: id, Order: id})
		if receipt.Status != seckill.OK {
			return fmt.Errorf("buying gave %q: %w", receipt.Status, err)
		}
		if settled, err := c.Sale(key).Confirm(ctx, id); settled.Status != seckill.OK {
			return fmt.Errorf("confirming gave %q: %w", settled.Status, err)
		}
	}
	for _, sha := range r.Scripts {
		pipe := c.rdb.Pipeline()
		script := pipe.EvalSha(ctx, sha, []string{key}, id)
		pipe.Do(ctx, "WAIT", 1, 1000)
		if _, err := pipe.Exec(ctx); err != nil {
			return err
		}
		if reply, err := script.Slice(); err != nil || reply[0] != "OK" {
			return fmt.Errorf("the script gave %v: %w", reply, err)
		}
	}
	return nil
}
