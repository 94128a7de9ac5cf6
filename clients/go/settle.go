package seckill

import (
	"context"
	"time"
)

// Settled is the outcome of a change to an order.
type Settled struct {
	Status Status
	// Key is the sale of a cart that refused.
	Key string
	// Units is how many this call moved, which is 0 for a repeat.
	Units int64
}

// Extended is the outcome of extending a hold.
type Extended struct {
	Status Status
	// Key is the sale of a cart that refused.
	Key string
	// Deadline is zero for a refusal. For a cart, it is the earliest.
	Deadline time.Time
}

// Amended is the outcome of [Sale.Amend] or [Sale.Swap].
type Amended struct {
	Status Status
	// Quantity is the order's units now.
	Quantity int64
	// Units is how many this call moved, which is 0 for a repeat.
	Units int64
}

// A ReturnOption says what becomes of units that an order gives back.
type ReturnOption string

// NoRestock counts the units as lost, instead of putting them back on sale.
const NoRestock ReturnOption = "NORESTOCK"

func (cmd command) withReturn(options []ReturnOption) command {
	for _, option := range options {
		cmd = append(cmd, string(option))
	}
	return cmd
}

// Confirm turns a held order into a sold one.
func (s Sale) Confirm(ctx context.Context, order string) (Settled, error) {
	return s.settle(ctx, "SECKILL.CONFIRM", order, nil)
}

// Cancel ends a held or queued order. It never undoes a sold one.
func (s Sale) Cancel(ctx context.Context, order string) (Settled, error) {
	return s.settle(ctx, "SECKILL.CANCEL", order, nil)
}

// Refund ends an order, even a sold one.
func (s Sale) Refund(ctx context.Context, order string, options ...ReturnOption) (Settled, error) {
	return s.settle(ctx, "SECKILL.REFUND", order, options)
}

func (s Sale) settle(ctx context.Context, name, order string, options []ReturnOption) (Settled, error) {
	reply, err := s.client.write(ctx, order, command{name, s.key, order}.withReturn(options))
	r := tuple(reply)
	return Settled{Status: status(r[0]), Units: number(r[1])}, err
}

// Extend keeps an order held for at least length from now.
func (s Sale) Extend(ctx context.Context, order string, length time.Duration) (Extended, error) {
	reply, err := s.client.write(ctx, order, command{"SECKILL.EXTEND", s.key, order, millis(length)})
	r := tuple(reply)
	return Extended{Status: status(r[0]), Deadline: instant(r[1])}, err
}

// Amend changes an order's quantity by delta, once for each id. For a sold order it is a partial refund.
func (s Sale) Amend(ctx context.Context, order string, delta int64, id string, options ...ReturnOption) (Amended, error) {
	return s.amend(ctx, order, command{"SECKILL.AMEND", s.key, order, delta, id}.withReturn(options))
}

func (s Sale) amend(ctx context.Context, order string, cmd command) (Amended, error) {
	reply, err := s.client.write(ctx, order, cmd)
	r := tuple(reply)
	return Amended{status(r[0]), number(r[1]), number(r[2])}, err
}
