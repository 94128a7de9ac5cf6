//! The outcomes of commands on stock.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    NotFound,
    Cancelled,
    Expired,
    Refunded,
    Conflict,
    /// It was done before. Clients read `OK`, with nothing moved.
    Repeat,
    NotOwner,
    NotStarted,
    Ended,
    Paused,
    Limit,
    SoldOut,
    Ok,
    /// The order waits for its units.
    Queued,
    /// The queue has no room.
    Full,
    /// The order is paid for, so it cannot be cancelled, extended or enlarged.
    Sold,
    /// An amendment would give back more units than the order has.
    Exceeded,
    /// A later count of the stock has arrived already.
    Stale,
    /// A unit that was picked by name is not free.
    Taken,
}

impl Status {
    pub const OF_PURCHASES: [Self; 16] = [
        Self::NotFound,
        Self::Cancelled,
        Self::Expired,
        Self::Refunded,
        Self::Conflict,
        Self::Repeat,
        Self::NotOwner,
        Self::NotStarted,
        Self::Ended,
        Self::Paused,
        Self::Limit,
        Self::SoldOut,
        Self::Ok,
        Self::Queued,
        Self::Full,
        Self::Taken,
    ];

    pub fn word(self) -> &'static str {
        match self {
            Self::NotFound => "NOTFOUND",
            Self::Cancelled => "CANCELLED",
            Self::Expired => "EXPIRED",
            Self::Refunded => "REFUNDED",
            Self::Conflict => "CONFLICT",
            Self::NotOwner => "NOTOWNER",
            Self::NotStarted => "NOTSTARTED",
            Self::Ended => "ENDED",
            Self::Paused => "PAUSED",
            Self::Limit => "LIMIT",
            Self::SoldOut => "SOLDOUT",
            Self::Ok | Self::Repeat => "OK",
            Self::Queued => "QUEUED",
            Self::Full => "FULL",
            Self::Sold => "SOLD",
            Self::Exceeded => "EXCEEDED",
            Self::Stale => "STALE",
            Self::Taken => "TAKEN",
        }
    }

    /// Whether clients read it as `OK`.
    pub fn is_success(self) -> bool {
        matches!(self, Self::Ok | Self::Repeat)
    }

    /// Of the statuses that apply to a cart, the one with the lowest rank is its answer.
    fn rank(self) -> u8 {
        match self {
            Self::Expired | Self::Refunded => Self::Cancelled as u8,
            Self::Ended | Self::Paused => Self::NotStarted as u8,
            Self::Taken => Self::SoldOut as u8,
            other => other as u8,
        }
    }

    /// A cart's status from those of its lines, and the line that refused.
    pub fn of_cart(lines: &[Self]) -> (Self, Option<usize>) {
        let all_have_order = lines.iter().all(|line| line.rank() <= Self::Repeat.rank());
        let as_part_of_cart =
            |line| if line == Self::Repeat && !all_have_order { Self::Conflict } else { line };
        match lines.iter().copied().map(as_part_of_cart).enumerate().min_by_key(|(_, status)| status.rank()) {
            Some((_, status @ (Self::Ok | Self::Repeat))) => (status, None),
            Some((line, status)) => (status, Some(line)),
            None => (Self::Ok, None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Status::{self, *};

    #[test]
    fn a_cart_answers_with_the_earliest_row_then_the_first_line() {
        let carts: [(&[Status], _); 9] = [
            (&[Ok, Ok], (Ok, None)),
            (&[Repeat, Repeat], (Repeat, None)),
            (&[Ok, Repeat], (Conflict, Some(1))),
            (&[SoldOut, Repeat], (Conflict, Some(1))),
            (&[Repeat, Conflict], (Conflict, Some(1))),
            (&[SoldOut, Limit, Limit], (Limit, Some(1))),
            (&[Paused, NotStarted], (Paused, Some(0))),
            (&[Repeat, Refunded, Cancelled], (Refunded, Some(1))),
            (&[Expired, NotFound], (NotFound, Some(1))),
        ];
        for (lines, answer) in carts {
            assert_eq!(Status::of_cart(lines), answer, "{lines:?}");
        }
    }
}
