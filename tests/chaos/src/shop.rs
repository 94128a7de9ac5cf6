//! What is on sale.

pub const SHOPS: [Shop; 2] = [Shop("north"), Shop("south")];
pub const OPENING_STOCK: i64 = 30;
pub const BUYER_LIMIT: i64 = 5;

/// Two sales, their stream and a lock, all in one cluster slot.
#[derive(Clone, Copy)]
pub struct Shop(&'static str);

impl Shop {
    pub fn sales(self) -> [String; 2] {
        [self.key("phones"), self.key("cases")]
    }

    pub fn stream(self) -> String {
        self.key("events")
    }

    pub fn lock(self) -> String {
        self.key("lock")
    }

    fn key(self, name: &str) -> String {
        format!("{{{}}}:{name}", self.0)
    }
}
