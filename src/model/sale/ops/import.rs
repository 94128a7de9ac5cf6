//! Making an order what the shop's database says it is.
//!
//! An import repairs a sale whose other orders may still be missing. So it expires no hold and serves no
//! queue, and it sends no event, because the database has the row already.

use super::outcome::Outcome;
use crate::codec::limits::MAX_UNITS;
use crate::model::error::RequestError;
use crate::model::sale::order::{Order, Standing, State};
use crate::model::sale::store::index::Id;
use crate::model::sale::totals::Totals;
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
}

impl ImportedOrder<'_> {
    /// Finds the mistakes that do not depend on the sale.
    pub fn check(&self) -> Result<(), RequestError> {
        match self.state {
            State::Queued => Err(RequestError::ImportOfQueuedOrder),
            State::Held if self.deadline_ms.is_none() => Err(RequestError::DeadlineMissing),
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
        let status = self.import_row(row)?;
        Ok(Outcome { available: self.sale.available(), ..Outcome::of(status) })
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
        let essence = |order: &Order| (order.state, order.quantity, order.deadline_ms());
        if stored.is_some_and(|stored| essence(&stored) == essence(&order)) {
            return Ok(Status::Repeat);
        }

        let taken_by = |order: &Order| Totals::of((order.state, order.quantity)).taken();
        let taken_by_others = self.sale.totals().taken() - stored.as_ref().map_or(0, taken_by);
        if taken_by_others + taken_by(&order) + self.sale.lost() > MAX_UNITS {
            return Err(RequestError::ImportTooLarge);
        }
        if kept.is_some() {
            self.import_order(order, found);
        } else {
            self.may_store()?;
            found.into_iter().for_each(|early_cancel| self.forget(early_cancel));
            self.import_order(order, None);
        }
        Ok(Status::Ok)
    }
}
