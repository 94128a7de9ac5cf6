//! Seats and codes, and the rules in which they differ.

use crate::model::sale::order::State;

/// The discriminants are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitKind {
    Seats,
    /// Secrets that work once.
    Codes,
}

impl UnitKind {
    pub const ALL: [Self; 2] = [Self::Seats, Self::Codes];

    pub fn word(self) -> &'static str {
        match self {
            Self::Seats => "seats",
            Self::Codes => "codes",
        }
    }

    /// Whether an order in this state may show the names of its units.
    pub(crate) fn is_shown_in(self, state: State) -> bool {
        self == Self::Seats || matches!(state, State::Sold | State::Refunded)
    }

    /// Whether the units that an order in this state gives back can never be sold again.
    pub(crate) fn is_spent_in(self, state: State) -> bool {
        self == Self::Codes && state == State::Sold
    }

    /// Whether an order still lists its units after such a move. One that ends unsold forgets its codes,
    /// since another buyer will get them.
    pub(crate) fn stays_listed(self, from: State, to: State) -> bool {
        to.has_units() || self.is_shown_in(from)
    }
}
