//! An order and its states.

use crate::model::Status;

/// The discriminants are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Held,
    Sold,
    Cancelled,
    Expired,
    Refunded,
}

impl State {
    pub const ALL: [Self; 5] = [Self::Held, Self::Sold, Self::Cancelled, Self::Expired, Self::Refunded];

    pub fn word(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Sold => "sold",
            Self::Cancelled => "cancelled",
            Self::Expired => "expired",
            Self::Refunded => "refunded",
        }
    }

    /// The status that tells how the order ended, if it gave its units back.
    pub fn ending(self) -> Option<Status> {
        match self {
            Self::Held | Self::Sold => None,
            Self::Cancelled => Some(Status::Cancelled),
            Self::Expired => Some(Status::Expired),
            Self::Refunded => Some(Status::Refunded),
        }
    }

    pub fn may_become(self, next: Self) -> bool {
        matches!((self, next), (Self::Held, _) | (Self::Sold, Self::Refunded))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order<'a> {
    pub id: &'a [u8],
    pub state: State,
    pub buyer: Option<&'a [u8]>,
    /// 0 only for an order that was cancelled before it arrived.
    pub quantity: u64,
    pub created_ms: u64,
    /// The deadline while the order is held, and otherwise the time of its last change.
    pub stamp_ms: u64,
}

impl Order<'_> {
    pub fn deadline_ms(&self) -> Option<u64> {
        (self.state == State::Held).then_some(self.stamp_ms)
    }

    pub fn is_overdue(&self, now_ms: u64) -> bool {
        self.deadline_ms().is_some_and(|deadline_ms| deadline_ms <= now_ms)
    }
}
