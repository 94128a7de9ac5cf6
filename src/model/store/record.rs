//! How an order or a restock lies in a page of the log. This layout is never stored or sent.
//!
//! | bytes | field |
//! | --- | --- |
//! | 1 | flags, and a code for the order's state |
//! | 2 | the lengths of the id and the buyer, less one |
//! | 6 | the stamp: a held order's deadline, or else the time of the last change |
//! | 0 or 10 | links to the buyer's older and newer order; a buyer's first order needs none |
//! | | the id, then the buyer |
//! | 1 or more | the time of creation, from the page's base time |
//! | 0 or more | the quantity, unless it is 1 |

use super::Position;
use crate::model::limits::MAX_ID_BYTES;
use crate::model::sale::{Order, State};
use crate::model::wire::{Reader, Write, unzigzag, zigzag};

const CODE: u8 = 0b111;
const RESTOCK: u8 = 6;
const REMOVED: u8 = 7;
const HAS_BUYER: u8 = 1 << 3;
const HAS_LINKS: u8 = 1 << 4;
const HAS_QUANTITY: u8 = 1 << 5;

const STAMP_AT: usize = 3;
const STAMP_BYTES: usize = 6;
const LINKS_AT: usize = STAMP_AT + STAMP_BYTES;
const LINK_BYTES: usize = 5;
const MAX_NUMBER_BYTES: usize = 8;

#[derive(Clone, Copy)]
pub enum Link {
    Older,
    Newer,
}

pub struct NewRecord<'a> {
    flags: u8,
    id: &'a [u8],
    buyer: &'a [u8],
    quantity: u64,
    pub(super) created_ms: u64,
    stamp_ms: u64,
}

impl<'a> NewRecord<'a> {
    pub fn order(order: &Order<'a>, has_links: bool) -> Self {
        let Order { id, quantity, created_ms, stamp_ms, .. } = *order;
        let flags = order.state as u8 | if has_links { HAS_LINKS } else { 0 };
        Self { flags, id, buyer: order.buyer.unwrap_or_default(), quantity, created_ms, stamp_ms }
    }

    pub fn restock(id: &'a [u8], delta: i64, at_ms: u64) -> Self {
        Self { flags: RESTOCK, id, buyer: &[], quantity: zigzag(delta), created_ms: at_ms, stamp_ms: at_ms }
    }

    pub(super) fn deadline_ms(&self) -> Option<u64> {
        (self.flags & CODE == State::Held as u8).then_some(self.stamp_ms)
    }

    pub(super) fn max_size(&self) -> usize {
        LINKS_AT + 2 * LINK_BYTES + self.id.len() + self.buyer.len() + 2 * MAX_NUMBER_BYTES
    }

    pub(super) fn write(&self, page: &mut Vec<u8>, base_ms: u64) {
        const { assert!(MAX_ID_BYTES <= 256, "a length less one must fit a byte") };
        let mut head = [0; LINKS_AT];
        head[0] = self.flags
            | if self.buyer.is_empty() { 0 } else { HAS_BUYER }
            | if self.quantity == 1 { 0 } else { HAS_QUANTITY };
        head[1] = self.id.len().wrapping_sub(1) as u8;
        head[2] = self.buyer.len().wrapping_sub(1) as u8;
        write_fixed(&mut head[STAMP_AT..], self.stamp_ms);
        page.extend_from_slice(&head);
        if self.flags & HAS_LINKS != 0 {
            page.extend_from_slice(&[0; 2 * LINK_BYTES]);
        }
        page.extend_from_slice(self.id);
        page.extend_from_slice(self.buyer);
        page.number(zigzag(self.created_ms as i64 - base_ms as i64));
        if self.quantity != 1 {
            page.number(self.quantity);
        }
    }
}

/// A view of one record, which decodes only what is asked for.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// From the record's start to the end of its page.
    pub(super) bytes: &'a [u8],
    pub(super) base_ms: u64,
}

impl<'a> Record<'a> {
    fn has(self, flag: u8) -> bool {
        self.bytes[0] & flag != 0
    }

    /// `None` for a restock and for a record that was removed.
    pub fn state(self) -> Option<State> {
        State::ALL.get(usize::from(self.bytes[0] & CODE)).copied()
    }

    pub fn restock_delta(self) -> Option<i64> {
        (self.bytes[0] & CODE == RESTOCK).then(|| unzigzag(self.numbers().1))
    }

    pub fn is_removed(self) -> bool {
        self.bytes[0] & CODE == REMOVED
    }

    pub fn stamp_ms(self) -> u64 {
        read_fixed(&self.bytes[STAMP_AT..LINKS_AT])
    }

    pub fn deadline_ms(self) -> Option<u64> {
        (self.state() == Some(State::Held)).then(|| self.stamp_ms())
    }

    pub fn created_ms(self) -> u64 {
        self.numbers().0
    }

    pub fn link(self, link: Link) -> Option<Position> {
        Position::from_bits(read_fixed(&self.bytes[link_at(link)..][..LINK_BYTES]))
    }

    fn id_at(self) -> usize {
        LINKS_AT + if self.has(HAS_LINKS) { 2 * LINK_BYTES } else { 0 }
    }

    pub fn id(self) -> &'a [u8] {
        &self.bytes[self.id_at()..][..=usize::from(self.bytes[1])]
    }

    pub fn buyer(self) -> Option<&'a [u8]> {
        self.has(HAS_BUYER)
            .then(|| &self.bytes[self.id_at() + self.id().len()..][..=usize::from(self.bytes[2])])
    }

    /// The time of creation, the quantity and the record's size.
    fn numbers(self) -> (u64, u64, usize) {
        let mut rest =
            Reader(&self.bytes[self.id_at() + self.id().len() + self.buyer().map_or(0, <[u8]>::len)..]);
        let created_ms = self.base_ms.wrapping_add_signed(unzigzag(rest.number().unwrap_or_default()));
        let quantity = if self.has(HAS_QUANTITY) { rest.number().unwrap_or_default() } else { 1 };
        (created_ms, quantity, self.bytes.len() - rest.0.len())
    }

    pub(super) fn size(self) -> usize {
        self.numbers().2
    }

    pub fn order(self) -> Option<Order<'a>> {
        let (state, (created_ms, quantity, _)) = (self.state()?, self.numbers());
        Some(Order {
            id: self.id(),
            state,
            buyer: self.buyer(),
            quantity,
            created_ms,
            stamp_ms: self.stamp_ms(),
        })
    }
}

pub(super) fn set_state(record: &mut [u8], state: State, stamp_ms: u64) {
    record[0] = (record[0] & !CODE) | state as u8;
    write_fixed(&mut record[STAMP_AT..LINKS_AT], stamp_ms);
}

pub(super) fn set_link(record: &mut [u8], link: Link, target: Option<Position>) {
    write_fixed(&mut record[link_at(link)..][..LINK_BYTES], target.map_or(0, Position::bits));
}

pub(super) fn set_removed(record: &mut [u8]) {
    record[0] |= REMOVED;
}

fn link_at(link: Link) -> usize {
    LINKS_AT + link as usize * LINK_BYTES
}

#[inline]
fn read_fixed(field: &[u8]) -> u64 {
    let mut bytes = [0; 8];
    bytes[..field.len()].copy_from_slice(field);
    u64::from_le_bytes(bytes)
}

#[inline]
fn write_fixed(field: &mut [u8], number: u64) {
    field.copy_from_slice(&number.to_le_bytes()[..field.len()]);
}
