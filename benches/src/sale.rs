//! The module's purchases, as every section that needs a sale sends them.

use std::ops::Range;

use harness::Client;

use crate::wire::Request;

/// Longer than any run. The Lua scripts hold for as long.
pub const HOLD: &str = "HOLD 900000";

/// A buyer's id of 10 bytes.
pub fn buyer(index: usize) -> String {
    format!("u{index:09}")
}

/// An order's id of 19 bytes.
pub fn order(index: usize) -> String {
    format!("order-{index:013}")
}

/// The module's purchase of one unit of `sale` by a new buyer.
pub fn purchase(index: usize) -> String {
    purchase_from("sale", index)
}

pub fn purchase_from(sale: &str, index: usize) -> String {
    format!("SECKILL.DECR {sale} 1 BUYER {} ORDER {}", buyer(index), order(index))
}

/// The same purchases as `purchase`, `size` to a `BATCH` with these `options`.
pub fn in_batches(
    options: &str,
    purchases: Range<usize>,
    size: usize,
    expected: &'static str,
) -> impl Iterator<Item = Request> {
    split(purchases, size)
        .map(move |purchases| (batch_of(format!("sale {options}").trim_end(), purchases), expected))
}

/// `head` is the key and any options. Two spaces in a row leave a purchase's data empty.
pub fn batch_of(head: &str, purchases: Range<usize>) -> String {
    let line = format!("SECKILL.BATCH {head} PURCHASES {}", purchases.len());
    purchases.fold(line, |line, index| line + &format!(" 1 {} {} ", buyer(index), order(index)))
}

/// A code of 16 bytes. Codes look random, so they share no prefix that a server could make use of.
pub fn code(index: usize) -> String {
    format!("{:016x}", (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

pub fn add_codes(codes: Range<usize>) -> String {
    add_units(codes.start, codes.map(code))
}

pub fn add_units(id: usize, names: impl ExactSizeIterator<Item = String>) -> String {
    format!("SECKILL.ADDUNITS sale {id} UNITS {} {}", names.len(), Vec::from_iter(names).join(" "))
}

pub fn split(Range { start, end }: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    (start..end).step_by(size).map(move |first| first..end.min(first + size))
}

/// The key of one of many sales, of 14 bytes.
pub fn small_sale(index: usize) -> String {
    format!("sale:{index:09}")
}

/// One of the module's totals for `sale`.
pub fn sale_total(client: &mut Client, field: &str) -> usize {
    client.call("SECKILL.INFO sale").field(field).int() as usize
}
