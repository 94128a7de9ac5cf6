package main

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"sync"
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
	ports := r.Sentinels
	if len(ports) == 0 {
		ports = []int{r.Port}
	}
	options := &redis.UniversalOptions{
		Protocol: r.Resp, ReadTimeout: ms(r.Timeout), PoolSize: r.Pool, DB: r.Database, MasterName: "shop",
	}
	for _, port := range ports {
		options.Addrs = append(options.Addrs, "127.0.0.1:"+strconv.Itoa(port))
	}
	var rdb redis.UniversalClient
	switch r.Topology {
	case "sentinel":
		rdb = redis.NewFailoverClient(options.Failover())
	case "cluster":
		options.ReadOnly = r.ReadOnly
		rdb = redis.NewClusterClient(options.Cluster())
	default:
		rdb = redis.NewClient(options.Simple())
	}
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
			Pick: r.Pick, Together: r.Together,
		})
	case "take":
		return c.Take(ctx, r.Key, r.Quantity)
	case "confirm":
		return sale.Confirm(ctx, r.Order)
	case "cancel":
		return sale.Cancel(ctx, r.Order)
	case "refund":
		return sale.Refund(ctx, r.Order, returns...)
	case "extend":
		return sale.Extend(ctx, r.Order, ms(r.Ms))
	case "amend":
		if len(r.Drop)+len(r.Pick) > 0 {
			return sale.Swap(ctx, r.Order, r.Drop, r.Pick, r.ID, returns...)
		}
		return sale.Amend(ctx, r.Order, r.Delta, r.ID, returns...)
	case "mbuy":
		return cart.Buy(ctx, seckill.CartPurchase{
			Quantities: r.Quantities, Buyer: r.Buyer, Order: r.Order, Data: r.Data, Hold: hold, Pick: r.Pick, Together: r.Together,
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
		return collect(sale.Orders(ctx, seckill.OrderState(r.State)))
	case "addunits":
		return sale.AddUnits(ctx, r.ID, r.Names...)
	case "units":
		return collect(sale.Units(ctx))
	case "seatmap":
		bitmap, err := sale.SeatMap(ctx)
		return hex.EncodeToString(bitmap), err
	case "import":
		return sale.Import(ctx, seckill.Order{
			ID: r.Order, State: seckill.OrderState(r.State), Quantity: r.Quantity, Buyer: r.Buyer,
			Deadline: instant(r.Deadline), Ordered: r.Ordered, Data: r.Data, Units: r.Pick,
		})
	case "recover":
		return nil, c.Recover(ctx, r.Key)
	case "unlock":
		return c.Mutex(r.Keys...).Release(ctx, r.Token)
	case "renew":
		return c.Mutex(r.Keys...).WithTTL(ms(r.TTL)).Renew(ctx, r.Token)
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

func collect[T any](all iter.Seq2[T, error]) (items []T, _ error) {
	for item, err := range all {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func (r *request) settings() (settings []seckill.Setting) {
	whole := func(value any) int64 {
		number, _ := value.(float64)
		return int64(number)
	}
	for name, value := range r.Settings {
		n := whole(value)
		text, _ := value.(string)
		period, _ := value.(object)
		settings = append(settings, map[string]seckill.Setting{
			"limit": seckill.Limit(n), "maxqueue": seckill.MaxQueue(n),
			"start": seckill.Start(instant(n)), "end": seckill.End(instant(n)),
			"hold": seckill.Hold(ms(n)), "retain": seckill.Retain(ms(n)), "late": seckill.Late(ms(n)),
			"stream": seckill.Stream(text), "draw": seckill.Draw(),
			"period": seckill.Period(ms(whole(period["ms"])), instant(whole(period["from"]))),
			"kind":   map[string]seckill.Setting{"seats": seckill.Seats(), "codes": seckill.Codes()}[text],
			"paused": map[bool]seckill.Setting{true: seckill.Pause(), false: seckill.Resume()}[value == true],
		}[name])
	}
	return settings
}
