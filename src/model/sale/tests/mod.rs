//! The sale's own tests: random commands against a naive model, and the store at size.

mod naive;
mod random;
mod size;

use super::*;
use crate::model::payload::{Effect, Value, digest, reloaded};
use crate::model::wire::Reader;

const START_MS: u64 = 1_800_000_000_000;

fn decoded(effects: &[u8]) -> Vec<SaleEffect<'_>> {
    let mut rest = Reader(effects);
    std::iter::from_fn(|| (!rest.is_empty()).then(|| SaleEffect::read(&mut rest).unwrap())).collect()
}

fn all_orders(sale: &Sale, count: usize) -> Vec<Order<'_>> {
    let (mut cursor, mut orders) = sale.scan(0, count, None);
    while cursor != 0 {
        let (next, more) = sale.scan(cursor, count, None);
        orders.extend(more);
        cursor = next;
    }
    orders
}
