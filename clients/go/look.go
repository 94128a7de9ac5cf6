package seckill

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// SaleInfo describes a sale. A setting that is not set is zero.
type SaleInfo struct {
	State  SaleState
	Paused bool
	Kind   SaleKind

	Stock, Available, Held, Sold, Lost, Shortfall int64 // Units.
	Orders, Buyers                                int64 // How many it stores, in any state.
	Queue, Queued                                 int64 // The orders that wait, and their units.
	Backlog                                       int64 // Events that wait for the stream.
	Version                                       int64 // That of the last SetStock.

	Limit, MaxQueue    int64
	Start, End         time.Time
	Hold, Late, Retain time.Duration
	Stream             string
	Period             time.Duration
	Renews             time.Time // When the next period begins.

	Commitment, Seed string    // The draw's, in hex. The seed is shown once it has been made.
	Now              time.Time // The server's clock.
}

// An Order describes one purchase.
type Order struct {
	ID, Buyer, Data string
	State           OrderState
	Quantity        int64
	Ordered         int64 // The quantity before any amendment.
	Position        int64 // In the queue, from 1.
	Created         time.Time
	Deadline        time.Time // While it is held.
	Late            time.Time // Until when an expired hold can be confirmed.
	Units           []string  // The names of its seats, or of its codes once it is sold.
}

// A Buyer describes what one buyer has in a sale.
type Buyer struct {
	Held, Sold, Queued int64   // Units.
	Orders             []Order // The newest 100 at most, newest first.
}

// LockInfo describes a lock and its oldest holder.
type LockInfo struct {
	Token                     string
	Fence                     int64
	Shared                    bool
	TTL, Watchdog             time.Duration // What is left of the lease, and of the server's renewals.
	Entries, Holders, Waiters int64
}

// Stock is what a page that lists sales needs of each.
type Stock struct {
	State     SaleState
	Available int64
}

// Info describes the sale, or gives nil if there is none.
func (s Sale) Info(ctx context.Context) (*SaleInfo, error) {
	f, err := s.client.info(ctx, s.key, "sale")
	if f == nil {
		return nil, err
	}
	return &SaleInfo{
		State: SaleState(text(f["state"])), Paused: number(f["paused"]) == 1,
		Stock: number(f["stock"]), Available: number(f["available"]), Held: number(f["held"]),
		Sold: number(f["sold"]), Lost: number(f["lost"]), Shortfall: number(f["shortfall"]),
		Orders: number(f["orders"]), Buyers: number(f["buyers"]), Queue: number(f["queue"]),
		Queued: number(f["queued"]), Backlog: number(f["backlog"]), Version: number(f["version"]),
		Limit: number(f["limit"]), MaxQueue: number(f["maxqueue"]), Start: instant(f["start"]), End: instant(f["end"]),
		Hold: duration(f["hold"]), Late: duration(f["late"]), Retain: duration(f["retain"]), Stream: text(f["stream"]),
		Commitment: text(f["commitment"]), Seed: text(f["seed"]), Now: instant(f["now"]),
		Kind: SaleKind(text(f["kind"])), Period: duration(f["period"]), Renews: instant(f["renews"]),
	}, nil
}

// LockInfo describes the lock at key, or gives nil if it is free.
func (c *Client) LockInfo(ctx context.Context, key string) (*LockInfo, error) {
	f, err := c.info(ctx, key, "lock")
	if f == nil {
		return nil, err
	}
	return &LockInfo{
		Token: text(f["token"]), Fence: number(f["fence"]), Shared: text(f["mode"]) == "shared",
		TTL: duration(f["ttl"]), Watchdog: duration(f["watchdog"]),
		Entries: number(f["entries"]), Holders: number(f["holders"]), Waiters: number(f["waiters"]),
	}, nil
}

func (c *Client) info(ctx context.Context, key, kind string) (map[any]any, error) {
	reply, err := c.read(ctx, command{"SECKILL.INFO", key})
	if reply == nil {
		return nil, err
	}
	f := fields(reply)
	if found := text(f["type"]); found != kind {
		return nil, fmt.Errorf("seckill: %q is a %s, not a %s", key, found, kind)
	}
	return f, nil
}

// Order describes an order, or gives nil if it or the sale is unknown.
func (s Sale) Order(ctx context.Context, id string) (*Order, error) {
	reply, err := s.client.read(ctx, command{"SECKILL.ORDER", s.key, id})
	if reply == nil {
		return nil, err
	}
	found := order(reply)
	return &found, nil
}

func order(reply any) Order {
	f := fields(reply)
	return Order{
		ID: text(f["order"]), Buyer: text(f["buyer"]), Data: text(f["data"]), State: OrderState(text(f["state"])),
		Quantity: number(f["quantity"]), Ordered: number(f["ordered"]), Position: number(f["position"]),
		Created: instant(f["created"]), Deadline: instant(f["deadline"]), Late: instant(f["late"]), Units: texts(f["units"]),
	}
}

// Buyer describes a buyer, or gives nil if they or the sale are unknown.
func (s Sale) Buyer(ctx context.Context, id string) (*Buyer, error) {
	reply, err := s.client.read(ctx, command{"SECKILL.BUYER", s.key, id})
	if reply == nil {
		return nil, err
	}
	f := fields(reply)
	buyer := &Buyer{Held: number(f["held"]), Sold: number(f["sold"]), Queued: number(f["queued"])}
	for _, item := range list(f["orders"]) {
		buyer.Orders = append(buyer.Orders, order(item))
	}
	return buyer, nil
}

// Orders lists the orders in one state, or all if it is empty, oldest first. An error ends the list.
func (s Sale) Orders(ctx context.Context, state OrderState) iter.Seq2[Order, error] {
	return scan(ctx, s, "SECKILL.SCAN", command{}.with("STATE", string(state)), order)
}

// scan goes through the pages of a command that takes a cursor.
func scan[T any](ctx context.Context, s Sale, name string, options command, parse func(any) T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for cursor := any("0"); ; {
			reply, err := s.client.read(ctx, append(command{name, s.key, cursor, "COUNT", 500}, options...))
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			page := tuple(reply)
			for _, item := range list(page[1]) {
				if !yield(parse(item), nil) {
					return
				}
			}
			if cursor = page[0]; cursor == nil || fmt.Sprint(cursor) == "0" {
				return
			}
		}
	}
}

// Stock gives the stock of each of keys that is a sale or a counter. In a cluster they can be in any slots.
func (c *Client) Stock(ctx context.Context, keys ...string) (map[string]Stock, error) {
	pipe, cmds := c.rdb.Pipeline(), []*redis.Cmd{}
	for _, group := range c.bySlot(keys) {
		for part := range slices.Chunk(group, 1024) {
			cmds = append(cmds, pipe.Do(ctx, command{"SECKILL.STOCK"}.withAll(part)...))
		}
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	stocks := map[string]Stock{}
	for _, cmd := range cmds {
		replies := list(cmd.Val())
		for i, key := range cmd.Args()[1:] {
			if i < len(replies) && replies[i] != nil {
				r := tuple(replies[i])
				stocks[text(key)] = Stock{SaleState(text(r[0])), number(r[1])}
			}
		}
	}
	return stocks, nil
}
