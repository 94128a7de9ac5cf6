package seckill

import (
	"context"
	"iter"
)

// A Unit is one seat or code.
type Unit struct {
	// Name is empty for a code that was never sold.
	Name  string
	State UnitState
	Order string
}

// AddUnits appends up to 4,096 seats or codes, once for each id. The seats of one call are a row.
func (s Sale) AddUnits(ctx context.Context, id string, names ...string) (Restocked, error) {
	return s.restock(ctx, id, command{"SECKILL.ADDUNITS", s.key, id, "UNITS", len(names)}.withAll(names))
}

// Swap is [Sale.Amend] for named seats. In one step, the order gives back those in drop and gets those in pick.
func (s Sale) Swap(ctx context.Context, order string, drop, pick []string, id string, options ...ReturnOption) (Amended, error) {
	cmd := command{"SECKILL.AMEND", s.key, order, len(pick) - len(drop), id}
	return s.amend(ctx, order, cmd.withNames("DROP", drop).withNames("PICK", pick).withReturn(options))
}

// Units lists the seats or codes in the order in which they were added. An error ends the list.
func (s Sale) Units(ctx context.Context) iter.Seq2[Unit, error] {
	return scan(ctx, s, "SECKILL.UNITS", nil, func(item any) Unit {
		r := tuple(item)
		return Unit{text(r[0]), UnitState(text(r[1])), text(r[2])}
	})
}

// SeatMap has a bit for each seat, which is set if the seat is free. The first seat has the first byte's highest bit.
// It is nil if the sale is unknown.
func (s Sale) SeatMap(ctx context.Context) ([]byte, error) {
	reply, err := s.client.read(ctx, command{"SECKILL.SEATMAP", s.key})
	if reply == nil {
		return nil, err
	}
	return []byte(text(reply)), nil
}
