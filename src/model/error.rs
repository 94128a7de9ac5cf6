//! Requests that are well formed, but wrong for the value that they meet.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestError {
    NotAnInteger,
    CounterTooLarge,
    BuyerMissing,
    OrderMissing,
    EndNotAfterStart,
    StockTooLarge,
    SaleFull,
    QueueWithoutOrder,
    QueuedQuantityTooLarge,
    TooManyAmendments,
    NoRestockWithAddedUnits,
    DrawWithoutLimit,
    DrawWithoutFutureStart,
    ImportOfQueuedOrder,
    ImportOfNothing,
    ImportTooLarge,
    DeadlineMissing,
    UnitsHaveNoNames,
    UnitsHaveNames,
    CodesAreSecret,
    NamedSaleWithStock,
    NamedPurchaseWithoutOrder,
    UnknownUnit,
    TooManyUnits,
    TooManyUnitsInOrder,
    QuantityIsNotCount,
    DeltaIsNotDifference,
    DeltaIsZero,
    DroppedAndPicked,
    QueueWithChoice,
    PeriodWithoutLimit,
    PeriodWithDraw,
    NoReplicas,
    OutOfMemory,
}

impl RequestError {
    /// The first word of the error reply.
    pub fn code(self) -> &'static str {
        match self {
            Self::NoReplicas => "NOREPLICAS",
            Self::OutOfMemory => "OOM",
            _ => "ERR",
        }
    }

    pub fn cause(self) -> &'static str {
        match self {
            Self::NotAnInteger => {
                "the value of key is not a plain integer (did a client's serializer quote it or write it as binary?)"
            }
            Self::CounterTooLarge => "the value of key is past the largest stock, 9007199254740991",
            Self::BuyerMissing => "BUYER is required, because the sale has a LIMIT",
            Self::OrderMissing => "ORDER is required for a HOLD, to confirm or cancel it by",
            Self::EndNotAfterStart => "END must be after START",
            Self::StockTooLarge => "delta would take the stock past 9007199254740991",
            Self::SaleFull => "key holds as many orders as a sale can; set RETAIN to forget old ones",
            Self::QueueWithoutOrder => "ORDER is required for QUEUE, to find the order by when it is served",
            Self::QueuedQuantityTooLarge => "quantity must be at most 65536 with QUEUE",
            Self::TooManyAmendments => {
                "id would be one too many: an order takes 1024 amendments, and 1024 more that refund part of it"
            }
            Self::NoRestockWithAddedUnits => "NORESTOCK cannot be used with a positive delta",
            Self::DrawWithoutLimit => "DRAW needs a LIMIT, which cannot be removed before the draw",
            Self::DrawWithoutFutureStart => "DRAW needs a START in the future",
            Self::ImportOfQueuedOrder => "state cannot be queued: queue the order again with SECKILL.DECR",
            Self::ImportOfNothing => {
                "quantity and ORDERED must be at least 1, except for a cancelled order with no BUYER"
            }
            Self::ImportTooLarge => "quantity would take the sale's units past 9007199254740991",
            Self::DeadlineMissing => "DEADLINE is required for a held order",
            Self::UnitsHaveNoNames => {
                "key is not a sale of named units: make one with SECKILL.CREATE key 0 SEATS or CODES"
            }
            Self::UnitsHaveNames => {
                "key is a sale of SEATS or CODES, whose stock changes only with SECKILL.ADDUNITS"
            }
            Self::CodesAreSecret => {
                "PICK, DROP, TOGETHER and SEATMAP need a sale of SEATS, but key is a sale of CODES"
            }
            Self::NamedSaleWithStock => {
                "stock must be 0 with SEATS or CODES: add the units with SECKILL.ADDUNITS"
            }
            Self::NamedPurchaseWithoutOrder => "ORDER is required, because the sale has SEATS or CODES",
            Self::UnknownUnit => "PICK names a unit that the sale does not have",
            Self::TooManyUnits => "UNITS would take the sale past 10000000 units",
            Self::TooManyUnitsInOrder => "quantity must stay at most 1024 in a sale of SEATS or CODES",
            Self::QuantityIsNotCount => "quantity must equal PICK's count",
            Self::DeltaIsNotDifference => "delta must equal PICK's count less DROP's count",
            Self::DeltaIsZero => "delta must not be 0",
            Self::DroppedAndPicked => "a name cannot be in both DROP and PICK",
            Self::QueueWithChoice => "QUEUE cannot be used with PICK or TOGETHER",
            Self::PeriodWithoutLimit => "PERIOD needs a LIMIT, which cannot be removed later",
            Self::PeriodWithDraw => "DRAW cannot be used with PERIOD",
            Self::NoReplicas => {
                "a replica is missing, or fewer are online than seckill.wait-replicas asks for: try again soon"
            }
            Self::OutOfMemory => "command not allowed when used memory > 'maxmemory'.",
        }
    }
}
