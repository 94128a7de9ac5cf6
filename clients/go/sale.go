package seckill

import (
	"context"
	"time"
)

// A Sale names one sale. Making one sends nothing.
type Sale struct {
	client *Client
	key    string
}

// Sale names the sale at key.
func (c *Client) Sale(key string) Sale { return Sale{c, key} }

// A Setting is given to [Sale.Create] or [Sale.Alter]. A zero argument removes it.
type Setting struct{ args []any }

func setting(args ...any) Setting { return Setting{args} }

// Limit is the most units that one buyer may have.
func Limit(units int64) Setting { return setting("LIMIT", units) }

// Start is when purchases begin, by the server's clock.
func Start(at time.Time) Setting { return setting("START", unixMillis(at)) }

// End is when purchases end, by the server's clock.
func End(at time.Time) Setting { return setting("END", unixMillis(at)) }

// Hold makes purchases holds of this length, which expire unless they are confirmed.
func Hold(length time.Duration) Setting { return setting("HOLD", millis(length)) }

// Late is how long after it has expired a hold can still be confirmed.
func Late(window time.Duration) Setting { return setting("LATE", millis(window)) }

// Retain makes the sale forget orders that have been unchanged for this long.
func Retain(age time.Duration) Setting { return setting("RETAIN", millis(age)) }

// MaxQueue is the most orders that may wait in the queue.
func MaxQueue(orders int64) Setting { return setting("MAXQUEUE", orders) }

// Stream is the key to which events are appended.
func Stream(key string) Setting { return setting("STREAM", key) }

// Draw serves those who queue before the start in a random order. It needs a limit, and cannot be removed.
func Draw() Setting { return setting("DRAW") }

// Seats gives each unit a name, which buyers can pick. It is only for Create, with a stock of 0. See [Sale.AddUnits].
func Seats() Setting { return setting("SEATS") }

// Codes makes each unit a secret that shows once it is sold. It is only for Create, with a stock of 0.
func Codes() Setting { return setting("CODES") }

// Period renews the limit after each length of time. One period begins at from. It is only for Create.
func Period(length time.Duration, from time.Time) Setting {
	return setting("PERIOD", millis(length), unixMillis(from))
}

// Pause stops purchases.
func Pause() Setting { return setting("PAUSE") }

// Resume lets purchases go on.
func Resume() Setting { return setting("RESUME") }

func unixMillis(at time.Time) int64 {
	if at.IsZero() {
		return 0
	}
	return at.UnixMilli()
}

func (cmd command) withSettings(settings []Setting) command {
	for _, setting := range settings {
		cmd = append(cmd, setting.args...)
	}
	return cmd
}

// Create makes the sale, and reports whether it did. One that exists is left untouched,
// so the answer can also be false after a lost reply.
func (s Sale) Create(ctx context.Context, stock int64, settings ...Setting) (bool, error) {
	reply, err := s.client.write(ctx, "", command{"SECKILL.CREATE", s.key, stock}.withSettings(settings))
	return number(reply) == 1, err
}

// Alter changes the settings that it names.
func (s Sale) Alter(ctx context.Context, settings ...Setting) error {
	_, err := s.client.write(ctx, "", command{"SECKILL.ALTER", s.key}.withSettings(settings))
	return err
}

// Restocked is the outcome of [Sale.Restock] or [Sale.AddUnits].
type Restocked struct {
	Status    Status
	Available int64
	Added     int64
}

// Restock adds delta units, or withdraws them if it is negative, once for each id.
func (s Sale) Restock(ctx context.Context, delta int64, id string) (Restocked, error) {
	return s.restock(ctx, id, command{"SECKILL.RESTOCK", s.key, delta, id})
}

func (s Sale) restock(ctx context.Context, id string, cmd command) (Restocked, error) {
	reply, err := s.client.write(ctx, id, cmd)
	r := tuple(reply)
	return Restocked{status(r[0]), number(r[1]), number(r[2])}, err
}

// StockSet is the outcome of [Sale.SetStock] or [Sale.Import].
type StockSet struct {
	Status    Status
	Available int64
	Shortfall int64
}

// SetStock sets all that the sale has had to sell, sold units included. The version must rise with each count.
func (s Sale) SetStock(ctx context.Context, total, version int64) (StockSet, error) {
	return s.setStock(ctx, "", command{"SECKILL.SETSTOCK", s.key, total, version})
}

// Import makes an order what your database says it is, to repair a sale or to move one over. It sends no event,
// and is harmless to repeat. It needs the ID, State and Quantity, and a held order's Deadline. It also takes the
// Buyer, Ordered, Data and Units.
func (s Sale) Import(ctx context.Context, o Order) (StockSet, error) {
	cmd := command{"SECKILL.IMPORT", s.key, o.ID, string(o.State), o.Quantity}.with("BUYER", o.Buyer).with("DATA", o.Data)
	if o.State == OrderHeld && !o.Deadline.IsZero() {
		cmd = append(cmd, "DEADLINE", o.Deadline.UnixMilli())
	}
	if o.Ordered != 0 {
		cmd = append(cmd, "ORDERED", o.Ordered)
	}
	return s.setStock(ctx, o.ID, cmd.withNames("PICK", o.Units))
}

func (s Sale) setStock(ctx context.Context, id string, cmd command) (StockSet, error) {
	reply, err := s.client.write(ctx, id, cmd)
	r := tuple(reply)
	return StockSet{status(r[0]), number(r[1]), number(r[2])}, err
}
