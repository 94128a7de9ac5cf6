package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"seckill"
)

type client struct {
	*seckill.Client
	rdb redis.UniversalClient
}

var clients sync.Map

func (r *request) connect(ctx context.Context) error {
	options := &redis.UniversalOptions{
		Addrs: []string{"127.0.0.1:" + strconv.Itoa(r.Port)}, IsClusterMode: r.Topology == "cluster",
		Protocol: r.Resp, ReadTimeout: ms(r.Timeout), PoolSize: r.Pool,
	}
	if r.Topology == "sentinel" {
		options.MasterName = "shop"
	}
	rdb := redis.NewUniversalClient(options)
	clients.Store(r.Client, client{seckill.New(rdb, seckill.Options{Timeout: ms(r.Deadline)}), rdb})
	return rdb.Ping(ctx).Err()
}

func (r *request) run(ctx context.Context) (any, error) {
	if r.Op == "connect" {
		return nil, r.connect(ctx)
	}
	found, _ := clients.Load(r.Client)
	c := found.(client)
	sale, cart := c.Sale(r.Key), c.Cart(r.Keys...)
	var hold time.Duration
	if r.Hold != nil {
		if hold = ms(*r.Hold); hold == 0 {
			hold = seckill.NoHold
		}
	}
	var returns []seckill.ReturnOption
	if r.NoRestock {
		returns = append(returns, seckill.NoRestock)
	}
	switch r.Op {
	case "close":
		clients.Delete(r.Client)
		return nil, errors.Join(c.Close(), c.rdb.Close())
	case "create":
		return sale.Create(ctx, r.Stock, r.settings()...)
	case "alter":
		return nil, sale.Alter(ctx, r.settings()...)
	case "restock":
		return sale.Restock(ctx, r.Delta, r.ID)
	case "setstock":
		return sale.SetStock(ctx, r.Total, r.Version)
	case "buy":
		return sale.Buy(ctx, seckill.Purchase{
			Quantity: r.Quantity, Buyer: r.Buyer, Order: r.Order, Data: r.Data, Hold: hold, Queue: r.Queue, Guard: r.Lock,
		})
	case "confirm":
		return sale.Confirm(ctx, r.Order)
	case "cancel":
		return sale.Cancel(ctx, r.Order)
	case "refund":
		return sale.Refund(ctx, r.Order, returns...)
	case "extend":
		return sale.Extend(ctx, r.Order, ms(r.Ms))
	case "amend":
		return sale.Amend(ctx, r.Order, r.Delta, r.ID, returns...)
	case "mbuy":
		return cart.Buy(ctx, seckill.CartPurchase{
			Quantities: r.Quantities, Buyer: r.Buyer, Order: r.Order, Data: r.Data, Hold: hold,
		})
	case "mconfirm":
		return cart.Confirm(ctx, r.Order)
	case "mcancel":
		return cart.Cancel(ctx, r.Order)
	case "mrefund":
		return cart.Refund(ctx, r.Order, returns...)
	case "mextend":
		return cart.Extend(ctx, r.Order, ms(r.Ms))
	case "mamend":
		return cart.Amend(ctx, r.Order, r.Deltas, r.ID, returns...)
	case "stock":
		stocks, err := c.Stock(ctx, r.Keys...)
		list := make([]*seckill.Stock, len(r.Keys))
		for i, key := range r.Keys {
			if stock, ok := stocks[key]; ok {
				list[i] = &stock
			}
		}
		return list, err
	case "info":
		return sale.Info(ctx)
	case "order":
		return sale.Order(ctx, r.Order)
	case "buyer":
		return sale.Buyer(ctx, r.Buyer)
	case "orders":
		var orders []seckill.Order
		for order, err := range sale.Orders(ctx, seckill.OrderState(r.State)) {
			if err != nil {
				return nil, err
			}
			orders = append(orders, order)
		}
		return orders, nil
	case "lockinfo":
		info, err := c.LockInfo(ctx, r.Key)
		if info == nil {
			return nil, err
		}
		fields := plain(info).(object)
		fields["mode"] = map[bool]string{false: "exclusive", true: "shared"}[info.Shared]
		return fields, nil
	case "lock":
		return r.lock(ctx, c)
	case "read":
		return nil, r.read(ctx, c)
	case "load":
		return r.load(ctx, c)
	}
	return nil, fmt.Errorf("no operation %q", r.Op)
}

func (r *request) settings() (settings []seckill.Setting) {
	for name, value := range r.Settings {
		number, _ := value.(float64)
		n := int64(number)
		var at time.Time
		if n != 0 {
			at = time.UnixMilli(n)
		}
		stream, _ := value.(string)
		settings = append(settings, map[string]seckill.Setting{
			"limit": seckill.Limit(n), "maxqueue": seckill.MaxQueue(n), "start": seckill.Start(at), "end": seckill.End(at),
			"hold": seckill.Hold(ms(n)), "retain": seckill.Retain(ms(n)), "late": seckill.Late(ms(n)),
			"stream": seckill.Stream(stream), "draw": seckill.Draw(),
			"paused": map[bool]seckill.Setting{true: seckill.Pause(), false: seckill.Resume()}[value == true],
		}[name])
	}
	return settings
}

func (r *request) lock(ctx context.Context, c client) (_ bool, err error) {
	locker := c.Mutex(r.Keys...).WithKeep(ms(r.Keep))
	if r.Shared != nil && *r.Shared == 0 {
		locker = c.ReadMutex(r.Keys...)
	} else if r.Shared != nil {
		locker = c.Semaphore(*r.Shared, r.Keys...)
	}
	locker = locker.WithTTL(ms(r.TTL))
	var lock *seckill.Lock
	if r.Wait == 0 {
		lock, err = locker.TryLock(ctx)
	} else {
		waiting, cancel := context.WithTimeout(ctx, ms(r.Wait))
		defer cancel()
		lock, err = locker.Lock(waiting)
	}
	if errors.Is(err, seckill.ErrBusy) || errors.Is(err, context.DeadlineExceeded) {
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

func (r *request) read(ctx context.Context, c client) error {
	subscription := seckill.Subscription{
		Stream: r.Stream, Group: r.Group, Consumer: r.Consumer, TakeOver: ms(r.Idle), Trim: r.Trim, Replicas: r.Replicas,
	}
	return c.ReadEvents(ctx, subscription, func(ctx context.Context, event seckill.Event) error {
		note := plain(event).(object)
		note["note"] = "event"
		r.say(note)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case word := <-r.words:
			if word == "fail" {
				return errors.New("the handler was told to fail")
			}
			return nil
		}
	})
}

func (r *request) load(ctx context.Context, c client) (int64, error) {
	var (
		callers sync.WaitGroup
		total   atomic.Int64
		isOver  atomic.Bool
	)
	failures := make([]error, r.Callers)
	time.AfterFunc(ms(r.Ms), func() { isOver.Store(true) })
	for caller := range r.Callers {
		callers.Go(func() {
			// Each caller has a context of its own, as each request of a web server has.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			prefix, count := fmt.Appendf(make([]byte, 0, 64), "%s-%d-", r.Prefix, caller), int64(0)
			for ; !isOver.Load(); count++ {
				status, err := r.buyOne(ctx, c, string(strconv.AppendInt(prefix, count, 10)))
				if status != seckill.OK {
					failures[caller] = fmt.Errorf("status %q: %w", status, err)
					break
				}
			}
			total.Add(count)
		})
	}
	callers.Wait()
	return total.Load(), errors.Join(failures...)
}

func (r *request) buyOne(ctx context.Context, c client, id string) (seckill.Status, error) {
	if r.Sha == "" {
		receipt, err := c.Sale(r.Key).Buy(ctx, seckill.Purchase{Quantity: 1, Buyer: id, Order: id})
		return receipt.Status, err
	}
	var script *redis.Cmd
	if r.Replicas == 0 {
		script = c.rdb.EvalSha(ctx, r.Sha, []string{r.Key}, 1, id, id)
	} else {
		pipe := c.rdb.Pipeline()
		script = pipe.EvalSha(ctx, r.Sha, []string{r.Key}, 1, id, id)
		pipe.Do(ctx, "WAIT", r.Replicas, 1000)
		if _, err := pipe.Exec(ctx); err != nil {
			return "", err
		}
	}
	reply, err := script.Slice()
	if err != nil {
		return "", err
	}
	return seckill.Status(reply[0].(string)), nil
}
