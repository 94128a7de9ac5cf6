package seckill

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"
)

// A Cart names several sales. Each call changes all of them or none. In a cluster they must share a hash tag.
type Cart struct {
	client *Client
	keys   []string
}

// Cart names the sales at keys, of which there can be 128.
func (c *Client) Cart(keys ...string) Cart { return Cart{c, slices.Clone(keys)} }

// A CartPurchase has a quantity for each sale of the cart. Its other fields are as in [Purchase].
type CartPurchase struct {
	Quantities []int64
	Buyer      string
	Order      string
	Data       string
	Hold       time.Duration
	// These two are for the first sale.
	Pick     []string
	Together bool
}

// A CartReceipt is the outcome of [Cart.Buy].
type CartReceipt struct {
	Settled
	Order string
	// Names are the order's seats or codes in the first sale.
	Names []string
}

// Buy is [Sale.Buy] for every sale.
func (c Cart) Buy(ctx context.Context, p CartPurchase) (CartReceipt, error) {
	if p.Order == "" {
		p.Order = rand.Text()
	}
	cmd, err := c.withEach(forKeys("DECR", c.keys), p.Quantities)
	if err != nil {
		return CartReceipt{Order: p.Order}, err
	}
	cmd = cmd.with("ORDER", p.Order).with("BUYER", p.Buyer).with("DATA", p.Data).withHold(p.Hold)
	reply, err := c.client.write(ctx, p.Order, cmd.withNames("PICK", p.Pick).withFlag("TOGETHER", p.Together))
	return CartReceipt{cartSettled(reply), p.Order, texts(tuple(reply)[3])}, err
}

// Confirm is [Sale.Confirm] for every sale.
func (c Cart) Confirm(ctx context.Context, order string) (Settled, error) {
	return c.settle(ctx, order, append(forKeys("CONFIRM", c.keys), order))
}

// Cancel is [Sale.Cancel] for every sale.
func (c Cart) Cancel(ctx context.Context, order string) (Settled, error) {
	return c.settle(ctx, order, append(forKeys("CANCEL", c.keys), order))
}

// Refund is [Sale.Refund] for every sale.
func (c Cart) Refund(ctx context.Context, order string, options ...ReturnOption) (Settled, error) {
	return c.settle(ctx, order, append(forKeys("REFUND", c.keys), order).withReturn(options))
}

// Extend is [Sale.Extend] for every sale.
func (c Cart) Extend(ctx context.Context, order string, length time.Duration) (Extended, error) {
	reply, err := c.client.write(ctx, order, append(forKeys("EXTEND", c.keys), order, millis(length)))
	r := tuple(reply)
	return Extended{status(r[0]), text(r[1]), instant(r[2])}, err
}

// Amend is [Sale.Amend] for every sale, each with its own delta.
func (c Cart) Amend(ctx context.Context, order string, deltas []int64, id string, options ...ReturnOption) (Settled, error) {
	cmd, err := c.withEach(append(forKeys("AMEND", c.keys), order), deltas)
	if err != nil {
		return Settled{}, err
	}
	return c.settle(ctx, order, append(cmd, id).withReturn(options))
}

// withEach adds a number for each sale. With too many or too few, the server could mistake one for an id.
func (c Cart) withEach(cmd command, numbers []int64) (command, error) {
	if len(numbers) != len(c.keys) {
		return nil, fmt.Errorf("seckill: a cart of %d sales was given %d numbers", len(c.keys), len(numbers))
	}
	for _, number := range numbers {
		cmd = append(cmd, number)
	}
	return cmd, nil
}

func (c Cart) settle(ctx context.Context, order string, cmd command) (Settled, error) {
	reply, err := c.client.write(ctx, order, cmd)
	return cartSettled(reply), err
}

func cartSettled(reply any) Settled {
	r := tuple(reply)
	return Settled{status(r[0]), text(r[1]), number(r[2])}
}
