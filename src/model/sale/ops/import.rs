//! Making an order what the shop's database says it is.
//!
//! An import repairs a sale whose other orders may still be missing. So it expires no hold and serves no
//! queue, and it sends no event, because the database has the row already.

use super::outcome::Outcome;
use crate::codec::limits::{MAX_ORDER_UNITS, MAX_UNITS};
use crate::model::error::RequestError;
use crate::model::sale::order::{Mark, Order, Standing, State};
use crate::model::sale::store::index::Id;
use crate::model::sale::store::position::Position;
use crate::model::sale::totals::Totals;
use crate::model::sale::units::kind::UnitKind;
use crate::model::sale::units::lists::UnitList;
use crate::model::sale::units::name_list::NameList;
use crate::model::sale::writer::SaleWriter;
use crate::model::status::Status;

/// An order as the shop's database has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImportedOrder<'a> {
    pub id: &'a [u8],
    pub state: State,
    pub quantity: u64,
    pub buyer: Option<&'a [u8]>,
    pub deadline_ms: Option<u64>,
    pub ordered: Option<u64>,
    pub data: Option<&'a [u8]>,
    /// No name is in it twice.
    pub pick: Option<NameList<'a>>,
}

impl ImportedOrder<'_> {
    /// Finds the mistakes that do not depend on the sale.
    pub fn check(&self) -> Result<(), RequestError> {
        match self.state {
            State::Queued => Err(RequestError::ImportOfQueuedOrder),
            State::Held if self.deadline_ms.is_none() => Err(RequestError::DeadlineMissing),
            _ if self.pick.is_some_and(|names| names.count() != self.quantity) => {
                Err(RequestError::QuantityIsNotCount)
            }
            State::Cancelled if self.buyer.is_none() => Ok(()),
            _ if self.quantity == 0 || self.ordered == Some(0) => Err(RequestError::ImportOfNothing),
            _ => Ok(()),
        }
    }

    fn standing(&self, now_ms: u64) -> Standing {
        Standing::new(self.state, self.deadline_ms.filter(|_| self.state == State::Held).unwrap_or(now_ms))
    }
}

impl SaleWriter<'_> {
    pub fn import(&mut self, row: &ImportedOrder) -> Result<Outcome, RequestError> {
        row.check()?;
        if row.pick.is_some() || self.sale.units().is_some() {
            let units = self.sale.named_units()?;
            row.pick.map(|names| units.find_all(names)).transpose()?;
            if row.quantity > MAX_ORDER_UNITS {
                return Err(RequestError::TooManyUnitsInOrder);
            }
        }
        // Codes that were refunded had been sold, and must never be sold again.
        let spends_codes =
            row.state == State::Refunded && row.pick.is_some() && self.sale.spends_units_in(State::Sold);
        if let Some(position) = spends_codes.then(|| self.refunded_without_codes(row)).flatten() {
            return self.import_anew(row, position);
        }
        let first_step = spends_codes.then(|| self.import_row(&ImportedOrder { state: State::Sold, ..*row }));
        let status = match first_step.transpose()? {
            Some(refusal @ (Status::Conflict | Status::Taken)) => refusal,
            _ => self.import_row(row)?,
        };
        Ok(Outcome { available: self.sale.available(), ..Outcome::of(status) })
    }

    /// The row's order, if it was refunded without codes, and the row's are still on sale.
    fn refunded_without_codes(&self, row: &ImportedOrder) -> Option<Position> {
        let (position, units) = (self.sale.find_order(Id::new(row.id))?, self.sale.units()?);
        let order = self.sale.log.order(position)?;
        let is_bare = (order.state, order.buyer) == (State::Refunded, row.buyer)
            && self.sale.units_of(position).is_empty();
        let are_free = self.sale.picked(row.pick).iter().all(|&unit| units.is_free(unit));
        (is_bare && are_free && row.quantity <= self.sale.available()).then_some(position)
    }

    /// Replaces an order that has ended, since it can take no units.
    fn import_anew(&mut self, row: &ImportedOrder, position: Position) -> Result<Outcome, RequestError> {
        self.may_store()?;
        let order = self.sale.log.order(position);
        let (ordered, data) = (order.map(|it| it.ordered), order.and_then(|it| it.data.map(<[u8]>::to_vec)));
        self.forget(position);
        self.import(&ImportedOrder { ordered, data: data.as_deref(), ..*row })
    }

    fn import_row(&mut self, row: &ImportedOrder) -> Result<Status, RequestError> {
        let found = self.sale.find_order(Id::new(row.id));
        let stored = found.and_then(|position| self.sale.log.order(position));
        // An early cancel has no buyer or quantity to keep, so the row replaces it.
        let kept = stored.filter(|order| !order.is_early_cancel());
        if kept.is_some_and(|order| order.buyer != row.buyer) {
            return Ok(Status::Conflict);
        } else if stored.is_some_and(|order| row.state.progress() < order.state.progress()) {
            return Ok(Status::Stale);
        }

        let mut order = Order::new(row.id, row.quantity, row.standing(self.now_ms), self.now_ms);
        if let Some(kept) = kept {
            if row.quantity == 0 {
                order.quantity = kept.quantity;
            }
            if kept.state == row.state && !row.state.has_units() {
                (order.mark, order.stamp_ms) = (kept.mark, kept.stamp_ms);
            }
        } else {
            (order.buyer, order.data) = (row.buyer, row.data);
            order.ordered = row.ordered.unwrap_or(row.quantity);
        }
        let Some(units) = self.units_for_row(row, order.quantity, found) else { return Ok(Status::Taken) };
        let has_units = found.is_some_and(|position| self.sale.units_of(position) == units);
        let essence = |order: &Order| (order.state, order.quantity, order.deadline_ms());
        if has_units && stored.is_some_and(|stored| essence(&stored) == essence(&order)) {
            return Ok(Status::Repeat);
        }

        let taken_by = |order: &Order| Totals::of((order.state, order.quantity)).taken();
        let taken_by_others = self.sale.totals().taken() - stored.as_ref().map_or(0, taken_by);
        if taken_by_others + taken_by(&order) + self.sale.lost() > MAX_UNITS {
            return Err(RequestError::ImportTooLarge);
        }
        if kept.is_some() {
            if order.state == State::Refunded
                && kept.is_some_and(|kept| self.sale.spends_units_in(kept.state))
            {
                order.mark = Mark::NoRestock;
            }
            self.import_order(order, found, units);
        } else {
            self.may_store()?;
            found.into_iter().for_each(|early_cancel| self.forget(early_cancel));
            self.import_order(order, None, units);
        }
        Ok(Status::Ok)
    }

    /// The named units that the order is to list, or `None` if it needs some that are not free.
    fn units_for_row(&self, row: &ImportedOrder, quantity: u64, found: Option<Position>) -> Option<UnitList> {
        let Some(units) = self.sale.units() else { return Some(UnitList::new()) };
        let from = found.and_then(|position| self.sale.log.get(position).state());
        let mut listed = found.map(|position| self.sale.units_of(position)).unwrap_or_default();
        if !row.state.has_units() {
            if units.kind == UnitKind::Seats && row.pick.is_some() {
                return Some(self.sale.picked(row.pick));
            }
            listed.truncate(quantity as usize);
            let stays = from.is_some_and(|from| units.kind.stays_listed(from, row.state));
            return Some(if stays && listed.len() as u64 == quantity { listed } else { UnitList::new() });
        }
        let mut wanted = if row.pick.is_some() { self.sale.picked(row.pick) } else { listed };
        wanted.truncate(quantity as usize);
        let is_own = |unit| found.is_some() && units.order_with(unit) == found;
        let (own, free) =
            (wanted.iter().filter(|&&unit| is_own(unit)).count(), |&unit: &u32| units.is_free(unit));
        if !wanted.iter().all(|unit| is_own(*unit) || free(unit))
            || quantity - own as u64 > self.sale.available()
        {
            return None;
        }
        Some(units.resized(wanted, quantity))
    }
}
