package seckill

// A Status is the outcome of a write to a sale.
type Status string

// Only OK is a success. A repeat is OK too, with no units moved, so judge by the status and not by the units.
const (
	OK         Status = "OK"
	NotFound   Status = "NOTFOUND"   // The sale or the order is unknown.
	SoldOut    Status = "SOLDOUT"    // Too few units are available.
	OverLimit  Status = "LIMIT"      // The buyer would pass the sale's limit.
	NotStarted Status = "NOTSTARTED" // It is before the sale's start.
	Ended      Status = "ENDED"      // The sale's end has come.
	Paused     Status = "PAUSED"     // The sale is paused.
	Conflict   Status = "CONFLICT"   // The id was used before, for something else.
	NotOwner   Status = "NOTOWNER"   // The purchase's guard does not hold its lock.
	Queued     Status = "QUEUED"     // The order waits in the queue.
	Full       Status = "FULL"       // The queue is full.
	Sold       Status = "SOLD"       // The order is already sold.
	Cancelled  Status = "CANCELLED"  // The order was cancelled.
	Expired    Status = "EXPIRED"    // The order's hold ran out.
	Refunded   Status = "REFUNDED"   // The order was refunded.
	Exceeded   Status = "EXCEEDED"   // The amendment gives back more than the order has.
	Stale      Status = "STALE"      // A later version of the stock has been set, or the order is in a later state.
	Taken      Status = "TAKEN"      // A seat that was picked is not free.
)

// A SaleState says whether a sale takes purchases.
type SaleState string

// The states of a sale.
const (
	SaleNotStarted SaleState = "notstarted"
	SaleOpen       SaleState = "open"
	SalePaused     SaleState = "paused"
	SaleEnded      SaleState = "ended"
)

// An OrderState is where an order is in its life.
type OrderState string

// The states of an order.
const (
	OrderQueued    OrderState = "queued"
	OrderHeld      OrderState = "held"
	OrderSold      OrderState = "sold"
	OrderCancelled OrderState = "cancelled"
	OrderExpired   OrderState = "expired"
	OrderRefunded  OrderState = "refunded"
)

// A SaleKind says what a sale's units are. It is empty if they have no names.
type SaleKind string

// The kinds of sale whose units have names.
const (
	KindSeats SaleKind = "seats"
	KindCodes SaleKind = "codes"
)

// A UnitState says what has become of a seat or a code.
type UnitState string

// The states of a unit.
const (
	UnitFree UnitState = "free"
	UnitHeld UnitState = "held"
	UnitSold UnitState = "sold"
	UnitLost UnitState = "lost"
)

// An EventKind is what happened to an order. Later servers may add kinds.
type EventKind string

// The kinds of event.
const (
	EventQueued    EventKind = "queued"
	EventHeld      EventKind = "held"
	EventExtended  EventKind = "extended"
	EventAmended   EventKind = "amended"
	EventSold      EventKind = "sold"
	EventCancelled EventKind = "cancelled"
	EventExpired   EventKind = "expired"
	EventRefunded  EventKind = "refunded"
)

func status(value any) Status { return Status(text(value)) }
