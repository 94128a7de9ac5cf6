//! An order, its states and its edits.

use crate::codec::limits::MAX_DURATION_MS;
use crate::codec::wire::{Invalid, Reader, Write, ensure, zigzag};
use crate::model::status::Status;

/// The discriminants are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Held,
    Sold,
    Cancelled,
    Expired,
    Refunded,
    Queued,
}

impl State {
    pub const ALL: [Self; 6] =
        [Self::Held, Self::Sold, Self::Cancelled, Self::Expired, Self::Refunded, Self::Queued];

    pub fn word(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Sold => "sold",
            Self::Cancelled => "cancelled",
            Self::Expired => "expired",
            Self::Refunded => "refunded",
            Self::Queued => "queued",
        }
    }

    /// Whether units have left the stock for an order in this state.
    pub(super) fn has_units(self) -> bool {
        matches!(self, Self::Held | Self::Sold)
    }

    /// Whether the order is still waiting for something, so that it cannot be forgotten.
    pub(super) fn is_pending(self) -> bool {
        matches!(self, Self::Held | Self::Queued)
    }

    /// An import only moves an order to a state with as much progress, so an old row cannot undo a payment.
    pub(super) fn progress(self) -> u8 {
        match self {
            Self::Queued => 0,
            Self::Held => 1,
            Self::Expired => 2,
            Self::Cancelled => 3,
            Self::Sold => 4,
            Self::Refunded => 5,
        }
    }

    /// The status that reports this state, for an order that has no units.
    pub(super) fn refusal(self) -> Option<Status> {
        match self {
            Self::Held | Self::Sold => None,
            Self::Cancelled => Some(Status::Cancelled),
            Self::Expired => Some(Status::Expired),
            Self::Refunded => Some(Status::Refunded),
            Self::Queued => Some(Status::Queued),
        }
    }

    pub(super) fn possible_mark(self) -> Mark {
        match self {
            Self::Expired => Mark::LateWindow,
            Self::Cancelled | Self::Refunded => Mark::NoRestock,
            _ => Mark::None,
        }
    }
}

/// What is special about the way that an order ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    None,
    /// It has expired, but can still be confirmed.
    LateWindow,
    /// Its units did not go back on sale.
    NoRestock,
}

/// The stamp of a queued order that named no `HOLD`. It gets the one that the sale has when it is served.
pub const SALES_HOLD: u64 = MAX_DURATION_MS + 1;

/// The part of an order that settling changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standing {
    pub state: State,
    pub mark: Mark,
    /// A hold's deadline, the length of the hold that a queued order is to get, or the end of a late
    /// window. Otherwise the time of the last change.
    pub stamp_ms: u64,
}

impl Standing {
    pub(super) fn new(state: State, stamp_ms: u64) -> Self {
        Self { state, mark: Mark::None, stamp_ms }
    }

    /// Of an order that gets its units now. With no hold, it is sold.
    pub(super) fn served(hold_ms: u64, now_ms: u64) -> Self {
        Self::new(if hold_ms == 0 { State::Sold } else { State::Held }, now_ms + hold_ms)
    }

    /// Of an order that is cancelled or refunded now.
    pub(super) fn ended(state: State, no_restock: bool, now_ms: u64) -> Self {
        Self { state, mark: if no_restock { Mark::NoRestock } else { Mark::None }, stamp_ms: now_ms }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order<'a> {
    pub id: &'a [u8],
    pub state: State,
    pub mark: Mark,
    pub buyer: Option<&'a [u8]>,
    /// 0 only for an order that was cancelled before it arrived.
    pub quantity: u64,
    /// The quantity before any amendment.
    pub ordered: u64,
    pub created_ms: u64,
    /// As in `Standing`.
    pub stamp_ms: u64,
    pub data: Option<&'a [u8]>,
}

impl<'a> Order<'a> {
    /// An order with no buyer and no data.
    pub(super) fn new(id: &'a [u8], quantity: u64, standing: Standing, created_ms: u64) -> Self {
        let Standing { state, mark, stamp_ms } = standing;
        Self { id, state, mark, buyer: None, quantity, ordered: quantity, created_ms, stamp_ms, data: None }
    }

    pub(super) fn standing(&self) -> Standing {
        Standing { state: self.state, mark: self.mark, stamp_ms: self.stamp_ms }
    }

    /// Whether it only records a cancel that came before its purchase.
    pub(super) fn is_early_cancel(&self) -> bool {
        self.quantity == 0 || self.ordered == 0
    }

    pub fn deadline_ms(&self) -> Option<u64> {
        (self.state == State::Held).then_some(self.stamp_ms)
    }

    /// Until when it can be confirmed, though it has expired.
    pub fn late_ms(&self) -> Option<u64> {
        (self.mark == Mark::LateWindow).then_some(self.stamp_ms)
    }
}

/// One amendment of one order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edit<'a> {
    pub id: &'a [u8],
    pub delta: i64,
    pub no_restock: bool,
    /// A hash of the seats that it dropped and picked, if it named any, by which a repeat is recognised.
    pub swap: Option<[u8; 8]>,
}

impl<'a> Edit<'a> {
    const NO_RESTOCK: u8 = 1;
    const HAS_SWAP: u8 = 2;

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.bytes(self.id);
        out.number(zigzag(self.delta));
        out.push(
            if self.no_restock { Self::NO_RESTOCK } else { 0 } | self.swap.map_or(0, |_| Self::HAS_SWAP),
        );
        out.extend(self.swap.into_iter().flatten());
    }

    pub(super) fn read(input: &mut Reader<'a>) -> Result<Self, Invalid> {
        let (id, delta) = (input.id()?, input.delta()?);
        let flags =
            input.at_most((Self::NO_RESTOCK | Self::HAS_SWAP).into(), "a flag is out of range")? as u8;
        let swap = (flags & Self::HAS_SWAP != 0).then(|| input.array()).transpose()?;
        let no_restock = flags & Self::NO_RESTOCK != 0;
        let makes_sense = (delta != 0 || swap.is_some()) && (delta <= 0 || !no_restock);
        ensure(makes_sense, "an amendment is out of range").map(|()| Self { id, delta, no_restock, swap })
    }
}
