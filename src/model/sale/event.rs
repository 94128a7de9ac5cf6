//! What a sale tells its stream.

use std::iter;

use super::order::{Mark, Order, State};
use super::units::name_list::NameList;
use crate::codec::limits::{MAX_DATA_BYTES, MAX_ID_BYTES};
use crate::codec::wire::{Invalid, Reader, Write, zigzag};

/// Without the names of units.
pub(super) const MAX_EVENT_BYTES: usize = 3 * MAX_ID_BYTES + MAX_DATA_BYTES + 64;
/// Added to an event's kind if the fields that format 1 lacks follow.
const HAS_MORE: u8 = 0x80;
/// Added to an event's kind if it ends with the names of units.
const HAS_UNITS: u8 = 0x40;
/// A buffer of events keeps no more room than this for the next command.
const MAX_SPARE_BYTES: usize = 64 * 1024;

/// The discriminants are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    Held,
    Sold,
    Cancelled,
    Expired,
    Refunded,
    Extended,
    Queued,
    Amended,
}

impl EventKind {
    pub const ALL: [Self; 8] = [
        Self::Held,
        Self::Sold,
        Self::Cancelled,
        Self::Expired,
        Self::Refunded,
        Self::Extended,
        Self::Queued,
        Self::Amended,
    ];

    pub fn word(self) -> &'static str {
        ["held", "sold", "cancelled", "expired", "refunded", "extended", "queued", "amended"][self as usize]
    }

    /// Of an order that reaches `state` from another, or is new.
    #[inline]
    pub(super) fn reaching(state: State) -> Self {
        match state {
            State::Held => Self::Held,
            State::Sold => Self::Sold,
            State::Cancelled => Self::Cancelled,
            State::Expired => Self::Expired,
            State::Refunded => Self::Refunded,
            State::Queued => Self::Queued,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event<'a> {
    pub kind: EventKind,
    pub order: Option<&'a [u8]>,
    pub buyer: Option<&'a [u8]>,
    pub quantity: u64,
    pub at_ms: u64,
    pub deadline_ms: Option<u64>,
    pub data: Option<&'a [u8]>,
    /// Its delta and its id.
    pub amendment: Option<(i64, &'a [u8])>,
    pub no_restock: bool,
    /// The order's state until now, where the kind does not tell whether units moved.
    pub from: Option<State>,
    pub units: Option<NameList<'a>>,
}

impl<'a> Event<'a> {
    /// `order` is as the event leaves it.
    pub(super) fn of(kind: EventKind, order: &Order<'a>, at_ms: u64) -> Self {
        Self {
            kind,
            order: Some(order.id),
            buyer: order.buyer,
            quantity: order.quantity,
            at_ms,
            deadline_ms: order.deadline_ms(),
            data: order.data,
            amendment: None,
            no_restock: order.mark == Mark::NoRestock,
            from: None,
            units: None,
        }
    }

    fn has_only_first_fields(&self) -> bool {
        self.kind as u8 <= EventKind::Extended as u8
            && (self.data.is_none() && self.amendment.is_none() && !self.no_restock && self.from.is_none())
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        let has_more = !self.has_only_first_fields();
        out.push(self.kind as u8 | if has_more { HAS_MORE } else { 0 } | self.units.map_or(0, |_| HAS_UNITS));
        out.bytes(self.order.unwrap_or_default());
        out.bytes(self.buyer.unwrap_or_default());
        out.number(self.quantity);
        out.number(self.at_ms);
        out.number(self.deadline_ms.unwrap_or(0));
        if has_more {
            let (delta, id) = self.amendment.unwrap_or_default();
            out.bytes(self.data.unwrap_or_default());
            out.number(zigzag(delta));
            out.bytes(id);
            out.extend([self.no_restock, self.from.is_some()].map(u8::from));
            out.extend(self.from.map(|state| state as u8));
        }
        self.units.inspect(|names| out.bytes(names.0));
    }

    #[inline(always)]
    pub fn read(input: &mut Reader<'a>) -> Result<Self, Invalid> {
        let code = input.byte()?;
        let mut event = Self {
            kind: Reader(&[code & !(HAS_MORE | HAS_UNITS)]).one_of(&EventKind::ALL)?,
            order: input.optional_id()?,
            buyer: input.optional_id()?,
            quantity: input.units()?,
            at_ms: input.time_ms()?,
            deadline_ms: Some(input.time_ms()?).filter(|&ms| ms != 0),
            data: None,
            amendment: None,
            no_restock: false,
            from: None,
            units: None,
        };
        if code & HAS_MORE != 0 {
            event.data = input.optional_data()?;
            event.amendment = Some(input.delta()?).zip(input.optional_id()?);
            event.no_restock = input.flag()?;
            event.from = input.flag()?.then(|| input.one_of(&State::ALL)).transpose()?;
        }
        if code & HAS_UNITS != 0 {
            event.units = Some(NameList::read(input)?);
        }
        Ok(event)
    }

    /// The events that `write` put in `bytes`, each with its own bytes.
    #[inline(always)]
    pub(super) fn all_in(bytes: &'a [u8]) -> impl Iterator<Item = (Self, &'a [u8])> {
        let mut rest = Reader(bytes);
        iter::from_fn(
            #[inline(always)]
            move || {
                let before = rest.0;
                let event = Self::read(&mut rest).ok()?;
                Some((event, &before[..before.len() - rest.0.len()]))
            },
        )
    }

    /// How many of `bytes` their first `count` events take.
    pub(super) fn length_of_first(count: u64, bytes: &'a [u8]) -> usize {
        Self::all_in(bytes).take(count as usize).map(|(_, own)| own.len()).sum()
    }
}

/// Events that borrow nothing from their sale, so that they can be sent once its key is closed.
#[derive(Clone, Default)]
pub struct Events(Vec<u8>);

impl Events {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Event<'_>> {
        self.iter_with_bytes().map(|(event, _)| event)
    }

    #[inline(always)]
    pub fn iter_with_bytes(&self) -> impl Iterator<Item = (Event<'_>, &[u8])> {
        Event::all_in(&self.0)
    }

    pub(super) fn with_capacity(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes))
    }

    pub(super) fn capacity(&self) -> usize {
        self.0.capacity()
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// `bytes` are whole events.
    pub(super) fn extend(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
        self.0.shrink_to(MAX_SPARE_BYTES);
    }

    pub(super) fn push(&mut self, event: &Event) {
        event.write(&mut self.0);
    }
}
