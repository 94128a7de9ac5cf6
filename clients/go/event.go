package seckill

import (
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// An Event is one change of an order. Fields that do not apply are zero.
type Event struct {
	// Entry is the event's id in its Stream. After a failover, the same event can come under another.
	Stream, Entry string
	// Deliveries is how often the event has come, counting this time.
	Deliveries int64

	Kind                     EventKind
	Sale, Order, Buyer, Data string
	Quantity                 int64
	// Units are the names of the order's seats or codes.
	Units        []string
	At, Deadline time.Time
	// From is the order's state until then, for an amendment or an order that was queued or expired.
	From OrderState
	// Amendment is the id of the amendment that changed the quantity by Delta.
	Amendment string
	Delta     int64
	NoRestock bool
}

// A delivery is an entry that a reader has fetched.
type delivery struct {
	redis.XMessage
	stream string
	count  int64
}

func (d delivery) event() Event {
	f := d.Values
	event := Event{
		Stream: d.stream, Entry: d.ID, Deliveries: d.count, Kind: EventKind(text(f["event"])),
		Sale: text(f["sale"]), Order: text(f["order"]), Buyer: text(f["buyer"]), Data: text(f["data"]),
		Quantity: number(f["quantity"]), At: instant(f["at"]), Deadline: instant(f["deadline"]),
		From: OrderState(text(f["from"])), Amendment: text(f["id"]), Delta: number(f["delta"]),
		NoRestock: number(f["norestock"]) == 1,
	}
	if units := text(f["units"]); units != "" {
		event.Units = strings.Split(units, "\n")
	}
	return event
}
