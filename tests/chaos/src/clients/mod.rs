//! The people in a shop. Each is a thread that works until closing time and hands in its records.

mod buyer;
mod locker;
mod supplier;

use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;

use crate::history::{Call, History, Order, Verb};
use crate::session::{Answer, Session};
use crate::shop::Shop;

pub use buyer::buy_what_is_left;

pub type Role = fn(&mut Actor);

pub const ROLES_IN_A_SHOP: [Role; 7] =
    [buyer::work, buyer::work, buyer::work, locker::work, locker::work, locker::work, supplier::work];

pub struct Actor<'a> {
    shop: Shop,
    number: usize,
    session: Session<'a>,
    rng: Rng,
    names_used: usize,
    pub history: History,
}

impl<'a> Actor<'a> {
    pub fn new(shop: Shop, number: usize, session: Session<'a>, rng: Rng) -> Self {
        Self { shop, number, session, rng, names_used: 0, history: History::default() }
    }

    fn is_closing_time(&self) -> bool {
        self.session.traffic.closing.load(Relaxed)
    }

    /// Keeps the load light: the run is about interleavings, not throughput.
    fn think(&mut self) {
        self.session.traffic.pause(self.rng.u64(5..45));
    }

    fn unique(&mut self, prefix: &str) -> String {
        self.names_used += 1;
        format!("{prefix}-{}-{}", self.number, self.names_used)
    }

    fn any_sale(&mut self) -> String {
        self.shop.sales()[self.rng.usize(..2)].clone()
    }

    /// An order that is yet to be sent, by a buyer who has no other.
    fn new_order(&mut self, sale: String, quantity: i64, hold_ms: i64) -> Order {
        let id = self.unique("order");
        Order { sale, buyer: format!("buyer-of-{id}"), id, quantity, hold_ms, calls: Vec::new() }
    }

    /// Sends the purchase, with `options` added to it, and tells whether it succeeded.
    fn buy(&mut self, order: &mut Order, options: &str) -> bool {
        let Order { sale, id, buyer, quantity, hold_ms, .. } = &*order;
        let line =
            format!("SECKILL.DECR {sale} {quantity} BUYER {buyer} ORDER {id} HOLD {hold_ms} {options}");
        record(order, Verb::Buy, &self.session.request(&line))
    }
}

/// Writes the answer down, and tells whether it was a success.
fn record(order: &mut Order, verb: Verb, answer: &Answer) -> bool {
    let status = answer.reply[0].text();
    let took = verb == Verb::Buy && answer.reply[2].int() > 0;
    let succeeded = status == "OK";
    order.calls.push(Call { verb, status, took, asked: answer.asked, answered: answer.answered });
    succeeded
}
