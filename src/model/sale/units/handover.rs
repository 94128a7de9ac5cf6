//! What a change to one order does to named units. Validating and applying an effect both ask this.

use super::kind::UnitKind;
use super::lists::UnitList;
use super::owners::Retirement;
use crate::model::sale::order::State;

pub struct Handover {
    /// The units that must be free, and that the order gets.
    pub taken: UnitList,
    pub given_up: UnitList,
    /// What becomes of the units that are given up. With `None` they are free again.
    pub retirement: Option<Retirement>,
}

impl Handover {
    /// `from` and `to` are the order's state and the units that it shows. `from` is `None` for a new order.
    pub fn new(kind: UnitKind, from: Option<(State, &[u32])>, to: (State, &[u32]), no_restock: bool) -> Self {
        let [before, after] = [from, Some(to)]
            .map(|order| order.filter(|(state, _)| state.has_units()).map_or(&[][..], |(_, units)| units));
        let retirement = match from {
            Some((state, _)) if kind.is_spent_in(state) => Some(Retirement::Spent),
            _ => no_restock.then_some(Retirement::Lost),
        };
        Self { taken: without(after, before), given_up: without(before, after), retirement }
    }

    pub fn lost_count(&self) -> u64 {
        self.retirement.map_or(0, |_| self.given_up.len() as u64)
    }
}

fn without(units: &[u32], others: &[u32]) -> UnitList {
    units.iter().copied().filter(|unit| others.binary_search(unit).is_err()).collect()
}
