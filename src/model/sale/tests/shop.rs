//! Short ways to drive one sale.

use crate::codec::payload::{Effect, Header};
use crate::codec::wire::Reader;
use crate::model::sale::effect::SaleEffect;
use crate::model::sale::*;

pub const START_MS: u64 = 1_800_000_000_000;
pub const SEED: Seed = [7; 32];

pub fn order_id(number: u64) -> Vec<u8> {
    format!("order-{number:013}").into_bytes()
}

pub fn buyer_id(number: u64) -> Vec<u8> {
    format!("u{number:09}").into_bytes()
}

/// What follows a payload's header.
pub fn body(payload: &[u8]) -> Reader<'_> {
    let mut rest = Reader(payload);
    if !payload.is_empty() {
        Header::read(&mut rest).unwrap();
    }
    rest
}

pub fn effects_in(payload: &[u8]) -> Vec<SaleEffect<'_>> {
    let mut rest = body(payload);
    std::iter::from_fn(|| (!rest.is_empty()).then(|| SaleEffect::read(&mut rest).unwrap())).collect()
}

pub fn all_orders(sale: &Sale, count: usize) -> Vec<Order<'_>> {
    let (mut cursor, mut orders) = sale.scan(0, count, None);
    while cursor != 0 {
        let (next, more) = sale.scan(cursor, count, None);
        orders.extend(more);
        cursor = next;
    }
    orders
}

pub struct Shop {
    pub sale: Sale,
    /// Of the last command.
    pub changes: Changes,
    pub now_ms: u64,
    pub is_timer_behind: bool,
}

impl Shop {
    pub fn new(stock: u64, change: SettingsChange) -> Self {
        let (settings, mut changes) = (Sale::check_create(&change, START_MS).unwrap(), Changes::default());
        Self {
            sale: Sale::create(stock, settings, || SEED, &mut changes),
            changes,
            now_ms: START_MS,
            is_timer_behind: false,
        }
    }

    /// Starts a command.
    pub fn writer(&mut self) -> SaleWriter<'_> {
        self.changes.clear();
        let mut writer = SaleWriter::new(&mut self.sale, &mut self.changes, self.now_ms);
        writer.is_timer_behind = self.is_timer_behind;
        writer
    }

    /// Buys as `purchase` says, with the ids that the two numbers stand for.
    pub fn buy(&mut self, order: u64, buyer: u64, purchase: Purchase) -> Outcome {
        let (order, buyer) = (order_id(order), buyer_id(buyer));
        self.writer().purchase(&Purchase { order: Some(&order), buyer: Some(&buyer), ..purchase }).unwrap()
    }

    pub fn settle(&mut self, order: u64, settlement: Settlement) -> Outcome {
        settle(&mut [Some(self.writer())], &order_id(order), settlement).unwrap()
    }

    pub fn effect_count(&self) -> usize {
        effects_in(self.changes.payload.bytes()).len()
    }

    /// Gives the most effects that one step had.
    pub fn do_all_due_work(&mut self) -> usize {
        let mut most = 0;
        while self.sale.next_due_ms(self.now_ms) <= self.now_ms {
            self.writer().do_due_work();
            most = most.max(self.effect_count());
        }
        most
    }
}

pub fn held_for(hold_ms: u64) -> Purchase<'static> {
    Purchase { hold_ms: Some(hold_ms), ..Purchase::default() }
}

pub fn queueing(quantity: u64) -> Purchase<'static> {
    Purchase { quantity, may_queue: true, ..Purchase::default() }
}
