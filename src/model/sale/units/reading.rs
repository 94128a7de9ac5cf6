//! What commands show of a sale's named units. Only this file decides whether a code may be seen.

use super::kind::UnitKind;
use super::lists::UnitList;
use super::name_list::JoinedNames;
use super::owners::{Owner, Retirement};
use super::table::Units;
use crate::model::error::RequestError;
use crate::model::sale::order::{Order, State};
use crate::model::sale::state::Sale;
use crate::model::sale::store::index::Id;
use crate::model::sale::store::position::Position;

/// One unit, as `UNITS` shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListedUnit<'a> {
    /// `None` for a code that was never sold.
    pub name: Option<&'a [u8]>,
    pub state: &'static str,
    pub order: Option<&'a [u8]>,
}

impl Sale {
    #[inline(always)]
    pub(crate) fn units(&self) -> Option<&Units> {
        self.extras.as_ref()?.units.as_deref()
    }

    pub(crate) fn named_units(&self) -> Result<&Units, RequestError> {
        self.units().ok_or(RequestError::UnitsHaveNoNames)
    }

    /// The units, if they are seats, which a buyer may choose.
    pub(crate) fn seats(&self) -> Result<&Units, RequestError> {
        Some(self.named_units()?)
            .filter(|units| units.kind == UnitKind::Seats)
            .ok_or(RequestError::CodesAreSecret)
    }

    #[inline(always)]
    pub fn unit_kind(&self) -> Option<UnitKind> {
        self.units().map(|units| units.kind)
    }

    /// Whether the units that an order in this state gives back can never be sold again.
    pub(crate) fn spends_units_in(&self, state: State) -> bool {
        self.unit_kind().is_some_and(|kind| kind.is_spent_in(state))
    }

    /// The units that the order at `position` will list once it is in the state `to`.
    #[inline]
    pub(crate) fn units_after_move(&self, position: Position, to: State) -> UnitList {
        let Some(units) = self.units() else { return UnitList::new() };
        let (from, quantity) = self.log.units(position).expect("only an order has units");
        if to.has_units() {
            units.resized(self.units_of(position), quantity)
        } else if units.kind.stays_listed(from, to) {
            self.units_of(position)
        } else {
            UnitList::new()
        }
    }

    /// The units that the order at `position` has, or last had.
    pub(crate) fn units_of(&self, position: Position) -> UnitList {
        let Some(units) = self.units() else { return UnitList::new() };
        let (_, quantity) = self.log.units(position).expect("only an order has units");
        units.lists.get(self.log.get(position).units_slot(), quantity)
    }

    /// The names for the event of an order that has `units` in this state.
    #[inline]
    pub(crate) fn names_in_event(&self, state: State, units: &[u32]) -> JoinedNames {
        let table = self.units().filter(|table| table.kind.is_shown_in(state));
        table.map(|table| table.names_of(units.iter().copied())).unwrap_or_default()
    }

    /// The names that a stored order shows. `None` in a sale without names.
    pub fn names_of(&self, order: &Order) -> Option<impl Iterator<Item = &[u8]> + use<'_>> {
        self.names_for(order.id, order.buyer)
    }

    /// As `names_of`, for whoever buys as `buyer` under the id `order`. Another buyer's order shows none.
    pub fn names_for(
        &self,
        order: &[u8],
        buyer: Option<&[u8]>,
    ) -> Option<impl Iterator<Item = &[u8]> + use<'_>> {
        let units = self.units()?;
        let is_shown = |&position: &Position| {
            let record = self.log.get(position);
            record.buyer() == buyer && record.state().is_some_and(|state| units.kind.is_shown_in(state))
        };
        let shown = self.find_order(Id::new(order)).filter(is_shown).map(|position| self.units_of(position));
        Some(shown.unwrap_or_default().into_iter().map(|unit| units.names.get(unit)))
    }

    /// Up to `count` units from `cursor` on, and the next cursor, which is 0 at the end.
    pub fn list_units(&self, cursor: u64, count: u64) -> Result<(u64, Vec<ListedUnit<'_>>), RequestError> {
        let units = self.named_units()?;
        let (len, end) = (u64::from(units.len()), cursor + count);
        let listed = (cursor..end.min(len)).map(|unit| self.list_unit(units, unit as u32));
        Ok((if end < len { end } else { 0 }, listed.collect()))
    }

    fn list_unit<'a>(&'a self, units: &'a Units, unit: u32) -> ListedUnit<'a> {
        let (state, order, was_sold) = match units.owners.get(unit) {
            Owner::Nobody => ("free", None, false),
            Owner::Order(position) => {
                let order = self.log.order(position).expect("a unit's owner is an order");
                (order.state.word(), Some(order.id), order.state == State::Sold)
            }
            Owner::Retired(Retirement::Sold) => ("sold", None, true),
            Owner::Retired(retirement) => ("lost", None, retirement == Retirement::Spent),
        };
        ListedUnit {
            name: (was_sold || units.kind == UnitKind::Seats).then(|| units.names.get(unit)),
            state,
            order,
        }
    }

    /// A bit for each seat, which is set if the seat is free.
    pub fn seat_map(&self) -> Result<Vec<u8>, RequestError> {
        Ok(self.seats()?.free.bitmap())
    }
}
