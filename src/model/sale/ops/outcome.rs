//! What an operation on a sale answers.

use crate::model::status::Status;

/// Each command replies with the fields that concern it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub status: Status,
    /// `Status::Repeat`, or `Status::Queued` for an order that was queued already.
    pub is_repeat: bool,
    /// A confirmation found its hold expired.
    pub is_too_late: bool,
    /// The line of a cart that refused.
    pub refuser: Option<usize>,
    /// The units that this call took or gave back.
    pub moved: u64,
    /// After a purchase or a change of stock.
    pub available: u64,
    /// The units that an amended order has now.
    pub quantity: u64,
    /// The earliest of an extended order's deadlines.
    pub deadline_ms: Option<u64>,
}

impl Outcome {
    #[inline]
    pub fn of(status: Status) -> Self {
        Self {
            status,
            is_repeat: status == Status::Repeat,
            is_too_late: false,
            refuser: None,
            moved: 0,
            available: 0,
            quantity: 0,
            deadline_ms: None,
        }
    }

    /// Of a cart that is done on every line or on none: its first refusal, or else its success.
    pub(crate) fn of_lines(lines: impl Iterator<Item = Status>) -> Self {
        let mut cart = Status::Repeat;
        for (line, status) in lines.enumerate() {
            if !status.is_success() {
                return Self { refuser: Some(line), ..Self::of(status) };
            } else if status == Status::Ok {
                cart = Status::Ok;
            }
        }
        Self::of(cart)
    }

    /// Whether the status tells an order's state, which a shop may move money on.
    #[inline]
    pub fn reports_order(&self) -> bool {
        use Status::*;
        matches!(self.status, Sold | Expired | Cancelled | Refunded | Queued)
    }
}
