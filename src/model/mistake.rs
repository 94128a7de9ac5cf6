//! Requests that are well formed, but wrong for the value that they meet.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mistake {
    NotAnInteger,
    CounterTooLarge,
    BuyerMissing,
    OrderMissing,
    EndNotAfterStart,
    StockTooLarge,
    SaleFull,
    TooManyEntries,
    EntryOnPlainLock,
    WatchdogOnPlainLock,
}

impl Mistake {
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
            Self::TooManyEntries => "ENTRY would be one too many: a lock has at most 1024 entries",
            Self::EntryOnPlainLock => "ENTRY cannot be used, because key is a plain string lock",
            Self::WatchdogOnPlainLock => "WATCHDOG cannot be used, because key is a plain string lock",
        }
    }
}
