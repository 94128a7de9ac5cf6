package seckill

import (
	"context"
	"crypto/rand"
	"errors"
	"time"
)

// NoHold is the Hold of a purchase that is sold at once, though the sale's purchases are otherwise holds.
const NoHold time.Duration = -1

// A Purchase is given to [Sale.Buy]. Only Quantity is required.
type Purchase struct {
	Quantity int64
	// Buyer is required by a sale with a limit.
	Buyer string
	// Order names the purchase, so that it is made once however often it is sent. If empty, a random one is made.
	Order string
	// Data is up to 1,024 bytes of your own, stored with the order and added to its events.
	Data string
	// Hold replaces the sale's own length of a hold, unless it is zero. See also [NoHold].
	Hold time.Duration
	// Queue joins the queue if the sale is sold out.
	Queue bool
	// Guard, unless it is zero, buys only while that lock is held.
	Guard Guard
}

// A Guard names a holder of a lock.
type Guard struct{ Key, Token string }

// A Receipt is the outcome of [Sale.Buy].
type Receipt struct {
	Status    Status
	Order     string
	Available int64
	// Taken is 0 for a repeat, and so for a success whose first reply was lost.
	Taken int64
}

// Buy takes all of the purchase's units or none. Concurrent purchases of one sale travel in one command.
func (s Sale) Buy(ctx context.Context, p Purchase) (Receipt, error) {
	if p.Order == "" {
		p.Order = rand.Text()
	}
	if err := p.check(); err != nil {
		return Receipt{Order: p.Order}, err
	}
	if p.Guard == (Guard{}) {
		return s.client.merge(ctx, s.key, &p)
	}
	cmd := command{"SECKILL.DECR", s.key, p.Quantity, "LOCK", p.Guard.Key, p.Guard.Token}
	cmd = cmd.with("ORDER", p.Order).with("BUYER", p.Buyer).with("DATA", p.Data).withHold(p.Hold).withQueue(p.Queue)
	reply, err := s.client.write(ctx, p.Order, cmd)
	return receipt(p.Order, reply), err
}

// check spares a batch the mistakes that can be seen from here, each of which would cost it a round trip.
func (p *Purchase) check() error {
	switch {
	case p.Quantity < 1 || p.Quantity >= 1<<53:
		return errors.New("seckill: Quantity must be from 1 to 2^53 - 1")
	case len(p.Buyer) > 256 || len(p.Order) > 256:
		return errors.New("seckill: Buyer and Order must be at most 256 bytes")
	case len(p.Data) > 1024:
		return errors.New("seckill: Data must be at most 1,024 bytes")
	}
	return nil
}

func receipt(order string, reply any) Receipt {
	r := tuple(reply)
	return Receipt{status(r[0]), order, number(r[1]), number(r[2])}
}

func (cmd command) withHold(hold time.Duration) command {
	switch hold {
	case 0:
		return cmd
	case NoHold:
		return append(cmd, "HOLD", 0)
	}
	return append(cmd, "HOLD", millis(hold))
}

func (cmd command) withQueue(queue bool) command {
	if queue {
		return append(cmd, "QUEUE")
	}
	return cmd
}
