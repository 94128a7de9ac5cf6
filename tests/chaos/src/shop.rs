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

/// Three sales, a raffle now and then, their stream, two locks and a semaphore, all in one cluster slot.
#[derive(Clone, Copy)]
pub struct Shop(&'static str);

impl Shop {
    pub fn sales(self) -> [String; 3] {
        let [phones, cases] = self.cart();
        [phones, cases, self.tickets()]
    }

    /// The sales that are also bought together.
    pub fn cart(self) -> [String; 2] {
        [self.key("phones"), self.key("cases")]
    }

    /// The sale that people queue for. A cart would never get past its queue.
    pub fn tickets(self) -> String {
        self.key("tickets")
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
