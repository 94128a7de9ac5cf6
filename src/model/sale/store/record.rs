//! How an order or a restock lies in a page of the log. This layout is never stored or sent.
//!
//! | bytes | field |
//! | --- | --- |
//! | 1 | flags, and a code for the order's state |
//! | 2 | the lengths of the id and the buyer, less one |
//! | 6 | the stamp, as in `Standing` |
//! | 0 or 10 | links to the buyer's older and newer order; a buyer's first order needs none |
//! | | the id, then the buyer |
//! | 1 or more | the time of creation, from the page's base time |
//! | 0 or more | twice the quantity first ordered, plus 1 if data follows; left out for 1 unit and no data |
//! | 0 or 5 | in a sale of named units, which always says that data follows: 0, then the slot of its units |
//! | 0 or more | the data's length, then the data |
//!
//! A *gap* is a removed record that stands for several, which were forgotten before the sale was loaded.

use super::position::{PackedPosition, PackedTime, Position};
use crate::codec::limits::MAX_ID_BYTES;
use crate::codec::wire::{Reader, Write, unzigzag, zigzag};
use crate::model::sale::order::{Mark, Order, Standing, State};

const CODE: u8 = 0b111;
const RESTOCK: u8 = 6;
const REMOVED: u8 = 7;
/// Its quantity is the number of records that it stands for.
const GAP: u8 = REMOVED | IS_MARKED;
const HAS_BUYER: u8 = 1 << 3;
const HAS_LINKS: u8 = 1 << 4;
const HAS_QUANTITY: u8 = 1 << 5;
/// The state says which mark it is.
const IS_MARKED: u8 = 1 << 6;
/// Its page has the order's edits and its quantity now.
const IS_EDITED: u8 = 1 << 7;

const STAMP_AT: usize = 3;
const LINKS_AT: usize = STAMP_AT + size_of::<PackedTime>();
const LINK_BYTES: usize = size_of::<PackedPosition>();
/// Writing a record's three numbers and its slot needs no more room.
const MAX_NUMBER_BYTES: usize = 3 * 8;
/// The slot of an order without named units.
pub const NO_UNITS: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub enum Link {
    Older,
    Newer,
}

pub struct NewRecord<'a> {
    flags: u8,
    id: &'a [u8],
    buyer: &'a [u8],
    data: &'a [u8],
    quantity: u64,
    has_units_slot: bool,
    pub(super) created_ms: u64,
    stamp_ms: u64,
}

fn flags_of(standing: Standing) -> u8 {
    standing.state as u8 | if standing.mark == Mark::None { 0 } else { IS_MARKED }
}

impl<'a> NewRecord<'a> {
    #[inline]
    pub fn order(order: &Order<'a>, has_links: bool, has_units_slot: bool) -> Self {
        let Order { id, ordered: quantity, created_ms, stamp_ms, .. } = *order;
        let flags = flags_of(order.standing()) | if has_links { HAS_LINKS } else { 0 };
        let (buyer, data) = (order.buyer.unwrap_or_default(), order.data.unwrap_or_default());
        Self { flags, id, buyer, data, quantity, has_units_slot, created_ms, stamp_ms }
    }

    pub fn restock(id: &'a [u8], delta: i64, at_ms: u64) -> Self {
        let quantity = zigzag(delta);
        Self {
            flags: RESTOCK,
            id,
            buyer: &[],
            data: &[],
            quantity,
            has_units_slot: false,
            created_ms: at_ms,
            stamp_ms: at_ms,
        }
    }

    pub(super) fn gap(records: u64) -> Self {
        Self { flags: GAP, quantity: records, ..Self::restock(b"-", 0, 0) }
    }

    pub(super) fn deadline_ms(&self) -> Option<u64> {
        (self.flags & CODE == State::Held as u8).then_some(self.stamp_ms)
    }

    #[inline(always)]
    pub(super) fn max_size(&self) -> usize {
        LINKS_AT + 2 * LINK_BYTES + MAX_NUMBER_BYTES + self.id.len() + self.buyer.len() + self.data.len()
    }

    #[inline(always)]
    pub(super) fn write(&self, page: &mut Vec<u8>, base_ms: u64) {
        const { assert!(MAX_ID_BYTES <= 256, "a length less one must fit a byte") };
        let has_more = self.has_units_slot || !self.data.is_empty();
        let has_quantity = self.quantity != 1 || has_more;
        let mut head = [0; LINKS_AT];
        head[0] = self.flags
            | if self.buyer.is_empty() { 0 } else { HAS_BUYER }
            | if has_quantity { HAS_QUANTITY } else { 0 };
        head[1] = self.id.len().wrapping_sub(1) as u8;
        head[2] = self.buyer.len().wrapping_sub(1) as u8;
        head[STAMP_AT..].copy_from_slice(&PackedTime::new(self.stamp_ms).0);
        page.extend_from_slice(&head);
        if self.flags & HAS_LINKS != 0 {
            page.extend_from_slice(&[0; 2 * LINK_BYTES]);
        }
        page.extend_from_slice(self.id);
        page.extend_from_slice(self.buyer);
        page.number(zigzag(self.created_ms as i64 - base_ms as i64));
        if has_quantity {
            page.number(self.quantity << 1 | u64::from(has_more));
            if self.has_units_slot {
                page.push(0);
                page.extend_from_slice(&NO_UNITS.to_le_bytes());
            }
            if has_more {
                page.bytes(self.data);
            }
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

/// What follows a record's ids.
struct Tail<'a> {
    created_ms: u64,
    quantity: u64,
    data: Option<&'a [u8]>,
    units_slot_at: Option<usize>,
    record_size: usize,
}

impl<'a> Record<'a> {
    fn has(self, flag: u8) -> bool {
        self.bytes[0] & flag != 0
    }

    fn field<const N: usize>(self, at: usize) -> [u8; N] {
        self.bytes[at..].first_chunk().copied().unwrap_or([0; N])
    }

    /// `None` for a restock and for a record that was removed.
    pub fn state(self) -> Option<State> {
        State::ALL.get(usize::from(self.bytes[0] & CODE)).copied()
    }

    pub fn restock_delta(self) -> Option<i64> {
        (self.bytes[0] & CODE == RESTOCK).then(|| unzigzag(self.tail().quantity))
    }

    pub fn is_removed(self) -> bool {
        self.bytes[0] & CODE == REMOVED
    }

    /// How many record numbers it takes.
    pub(super) fn span(self) -> u64 {
        if self.bytes[0] & GAP == GAP { self.ordered() } else { 1 }
    }

    pub(super) fn is_edited(self) -> bool {
        self.has(IS_EDITED)
    }

    pub fn stamp_ms(self) -> u64 {
        PackedTime(self.field(STAMP_AT)).get()
    }

    pub fn deadline_ms(self) -> Option<u64> {
        (self.bytes[0] & CODE == State::Held as u8).then(|| self.stamp_ms())
    }

    pub fn created_ms(self) -> u64 {
        self.tail().created_ms
    }

    #[inline]
    pub(super) fn ordered(self) -> u64 {
        if self.has(HAS_QUANTITY) { self.tail().quantity } else { 1 }
    }

    /// What `units::lists` turns into the numbers of the order's units.
    pub fn units_slot(self) -> u32 {
        self.tail().units_slot_at.map_or(NO_UNITS, |at| u32::from_le_bytes(self.field(at)))
    }

    pub fn link(self, link: Link) -> Option<Position> {
        PackedPosition(self.field(link_at(link))).get()
    }

    fn id_at(self) -> usize {
        LINKS_AT + if self.has(HAS_LINKS) { 2 * LINK_BYTES } else { 0 }
    }

    fn buyer_at(self) -> usize {
        self.id_at() + usize::from(self.bytes[1]) + 1
    }

    fn tail_at(self) -> usize {
        self.buyer_at() + if self.has(HAS_BUYER) { usize::from(self.bytes[2]) + 1 } else { 0 }
    }

    #[inline]
    pub fn id(self) -> &'a [u8] {
        &self.bytes[self.id_at()..self.buyer_at()]
    }

    #[inline]
    pub fn buyer(self) -> Option<&'a [u8]> {
        self.has(HAS_BUYER).then(|| &self.bytes[self.buyer_at()..self.tail_at()])
    }

    #[inline(always)]
    fn tail(self) -> Tail<'a> {
        let mut rest = Reader(&self.bytes[self.tail_at()..]);
        let created_ms = self.base_ms.wrapping_add_signed(unzigzag(rest.number().unwrap_or_default()));
        let (mut quantity, mut data, mut units_slot_at) = (1, None, None);
        if self.has(HAS_QUANTITY) {
            let number = rest.number().unwrap_or_default();
            quantity = number >> 1;
            data = if number & 1 == 0 { None } else { rest.bytes().ok() };
            if data.is_some_and(<[u8]>::is_empty) {
                units_slot_at = Some(self.bytes.len() - rest.0.len());
                rest.0 = &rest.0[size_of::<u32>()..];
                data = rest.bytes().ok().filter(|data| !data.is_empty());
            }
        }
        Tail { created_ms, quantity, data, units_slot_at, record_size: self.bytes.len() - rest.0.len() }
    }

    #[inline]
    pub(super) fn size(self) -> usize {
        self.tail().record_size
    }

    /// The order as if it had never been edited.
    #[inline]
    pub(super) fn order(self) -> Option<Order<'a>> {
        let (state, Tail { created_ms, quantity, data, .. }) = (self.state()?, self.tail());
        Some(Order {
            id: self.id(),
            state,
            mark: if self.has(IS_MARKED) { state.possible_mark() } else { Mark::None },
            buyer: self.buyer(),
            quantity,
            ordered: quantity,
            created_ms,
            stamp_ms: self.stamp_ms(),
            data,
        })
    }
}

pub(super) fn set_standing(record: &mut [u8], standing: Standing) {
    record[0] = (record[0] & !(CODE | IS_MARKED)) | flags_of(standing);
    record[STAMP_AT..LINKS_AT].copy_from_slice(&PackedTime::new(standing.stamp_ms).0);
}

pub(super) fn set_link(record: &mut [u8], link: Link, target: Option<Position>) {
    record[link_at(link)..][..LINK_BYTES].copy_from_slice(&PackedPosition::new(target).0);
}

pub(super) fn set_units_slot(record: &mut [u8], slot: u32) {
    let at = Record { bytes: record, base_ms: 0 }.tail().units_slot_at.expect("the order has a slot");
    record[at..][..size_of::<u32>()].copy_from_slice(&slot.to_le_bytes());
}

pub(super) fn set_edited(record: &mut [u8]) {
    record[0] |= IS_EDITED;
}

pub(super) fn set_removed(record: &mut [u8]) {
    record[0] = record[0] & !GAP | REMOVED;
}

fn link_at(link: Link) -> usize {
    LINKS_AT + link as usize * LINK_BYTES
}
