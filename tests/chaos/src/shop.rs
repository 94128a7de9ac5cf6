//! What is on sale.

pub const SHOPS: [Shop; 2] = [Shop("north"), Shop("south")];
pub const OPENING_STOCK: i64 = 30;
pub const RAFFLE_STOCK: i64 = 6;
pub const BUYER_LIMIT: i64 = 5;
pub const EXTENSION_MS: i64 = 500;
pub const LATE_MS: i64 = 1500;
pub const MAX_QUEUE: usize = 10;
/// How many may hold the semaphore.
pub const PERMITS: usize = 2;

/// What a sale's units are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Plain,
    Seats,
    Codes,
}

impl Kind {
    pub fn of(sale: &str) -> Self {
        match sale.rsplit(':').next() {
            Some("seats") => Self::Seats,
            Some("codes") => Self::Codes,
            _ => Self::Plain,
        }
    }
}

/// Adds a row of seats, or some codes, that are named after `id`.
pub fn add_units(sale: &str, id: &str, units: i64) -> String {
    let names: Vec<_> = (0..units).map(|place| format!("{id}/{place}")).collect();
    format!("SECKILL.ADDUNITS {sale} {id} UNITS {units} {}", names.join(" "))
}

/// Five sales, a raffle now and then, their stream, a counter, two locks and a semaphore, all in one cluster slot.
#[derive(Clone, Copy)]
pub struct Shop(&'static str);

impl Shop {
    pub fn sales(self) -> [String; 5] {
        let [phones, cases] = self.cart();
        [phones, cases, self.tickets(), self.seats(), self.codes()]
    }

    /// The sales that are also bought together.
    pub fn cart(self) -> [String; 2] {
        [self.key("phones"), self.key("cases")]
    }

    /// The sale that people queue for. A cart would never get past its queue.
    pub fn tickets(self) -> String {
        self.key("tickets")
    }

    pub fn seats(self) -> String {
        self.key("seats")
    }

    pub fn codes(self) -> String {
        self.key("codes")
    }

    pub fn counter(self) -> String {
        self.key("counter")
    }

    pub fn stream(self) -> String {
        self.key("events")
    }

    pub fn locks(self) -> [String; 2] {
        [self.key("lock"), self.key("other-lock")]
    }

    pub fn semaphore(self) -> String {
        self.key("semaphore")
    }

    pub fn key(self, name: &str) -> String {
        format!("{{{}}}:{name}", self.0)
    }
}
