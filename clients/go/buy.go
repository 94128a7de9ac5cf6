package seckill

import (
	"context"
	"crypto/rand"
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
	// Pick names the seats to buy. Quantity may then be left out.
	Pick []string
	// Together asks for seats that are side by side.
	Together bool
}

// A Guard names a holder of a lock.
type Guard struct{ Key, Token string }

// A Receipt is the outcome of [Sale.Buy] or [Client.Take].
type Receipt struct {
	Status    Status
	Order     string
	Available int64
	// Taken is 0 for a repeat, and so for a success whose first reply was lost.
	Taken int64
	// Names are the order's seats, or its codes once it is sold.
	Names []string
}

// Buy takes all of the purchase's units or none. Concurrent purchases of one sale travel in one command.
func (s Sale) Buy(ctx context.Context, p Purchase) (Receipt, error) {
	if p.Order == "" {
		p.Order = rand.Text()
	}
	if p.Quantity == 0 {
		p.Quantity = int64(len(p.Pick))
	}
	w := &write{id: p.Order, key: s.key, purchase: &p}
	if p.Guard != (Guard{}) || len(p.Pick) > 0 || p.Together {
		w = newWrite(p.Order, p.command(s.key))
	}
	reply, err := s.client.deliver(ctx, w)
	return receipt(p.Order, reply), err
}

// command is for a purchase that a BATCH cannot express.
func (p *Purchase) command(sale string) command {
	cmd := command{"SECKILL.DECR", sale, p.Quantity, "ORDER", p.Order}.with("BUYER", p.Buyer).with("DATA", p.Data)
	if p.Guard != (Guard{}) {
		cmd = append(cmd, "LOCK", p.Guard.Key, p.Guard.Token)
	}
	return cmd.withHold(p.Hold).withFlag("QUEUE", p.Queue).withNames("PICK", p.Pick).withFlag("TOGETHER", p.Together)
}

// Take takes quantity from the plain counter at key, all of it or none. A counter keeps no ids, so after a lost
// reply nothing is resent, and the error is an [*UnknownError].
func (c *Client) Take(ctx context.Context, key string, quantity int64) (Receipt, error) {
	w := newWrite("", command{"SECKILL.DECR", key, quantity})
	w.isUnnamed = true
	reply, err := c.deliver(ctx, w)
	return receipt("", reply), err
}

func receipt(order string, reply any) Receipt {
	r := tuple(reply)
	return Receipt{status(r[0]), order, number(r[1]), number(r[2]), texts(r[3])}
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
