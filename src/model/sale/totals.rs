//! The sums of a sale's units.

use super::order::State;

/// Units by the state of their orders, for a sale or for one buyer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub held: u64,
    pub sold: u64,
    pub queued: u64,
}

impl Totals {
    pub(super) fn of((state, quantity): (State, u64)) -> Self {
        let mut totals = Self::default();
        totals.add(state, quantity);
        totals
    }

    #[inline]
    pub fn taken(self) -> u64 {
        self.held + self.sold
    }

    #[inline]
    pub(super) fn add(&mut self, state: State, quantity: u64) {
        if let Some(units) = self.units_in(state) {
            *units += quantity;
        }
    }

    /// Books that an order's state and quantity change.
    pub(super) fn transfer(&mut self, from: (State, u64), to: (State, u64)) {
        if let Some(units) = self.units_in(from.0) {
            *units -= from.1;
        }
        self.add(to.0, to.1);
    }

    #[inline]
    fn units_in(&mut self, state: State) -> Option<&mut u64> {
        match state {
            State::Held => Some(&mut self.held),
            State::Sold => Some(&mut self.sold),
            State::Queued => Some(&mut self.queued),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Inventory {
    /// All that the sale has had to sell. A warehouse's count may put it below what is spoken for.
    pub total: u64,
    pub lost: u64,
    pub totals: Totals,
}

impl Inventory {
    #[inline]
    fn unavailable(&self) -> u64 {
        self.totals.taken() + self.lost
    }

    #[inline]
    pub fn available(&self) -> u64 {
        self.total.saturating_sub(self.unavailable())
    }

    pub fn shortfall(&self) -> u64 {
        self.unavailable().saturating_sub(self.total)
    }

    /// What would be available if every hold ended unpaid.
    pub fn available_without_holds(&self) -> u64 {
        self.total.saturating_sub(self.totals.sold + self.lost)
    }

    /// As `Totals::rebook`. With `no_restock`, the units that the order gives up are lost.
    pub fn transfer(&mut self, from: (State, u64), to: (State, u64), no_restock: bool) {
        let taken = self.totals.taken();
        self.totals.transfer(from, to);
        if no_restock {
            self.lost += taken.saturating_sub(self.totals.taken());
        }
    }
}

/// The last `SETSTOCK`. Its version is 0 if there has been none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StockCount {
    pub version: u64,
    pub total: u64,
}
