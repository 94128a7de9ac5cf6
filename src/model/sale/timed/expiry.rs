//! Ending holds whose deadline has come.

use smallvec::SmallVec;

use super::pace::STEP;
use crate::codec::limits::MAX_BUYER_ORDERS;
use crate::model::sale::buyers::Lookup;
use crate::model::sale::order::{Mark, Standing, State};
use crate::model::sale::state::Sale;
use crate::model::sale::store::index::Id;
use crate::model::sale::store::position::Position;
use crate::model::sale::writer::SaleWriter;

impl Sale {
    #[inline]
    pub(crate) fn has_overdue(&self, now_ms: u64) -> bool {
        self.log.earliest_deadline_ms() <= now_ms
    }
}

impl SaleWriter<'_> {
    /// Finds an order, and expires it if it is overdue, as every write to an order must first.
    pub(crate) fn find_and_expire(&mut self, id: Id) -> Option<Position> {
        self.sale.find_order(id).inspect(|&position| self.expire_if_overdue(position))
    }

    pub(crate) fn expire_if_overdue(&mut self, position: Position) {
        let deadline_ms = self.sale.log.get(position).deadline_ms();
        let Some(deadline_ms) =
            deadline_ms.filter(|&deadline_ms| deadline_ms <= self.now_ms && !self.is_stopped)
        else {
            return;
        };
        let mut expired = Standing::new(State::Expired, self.now_ms);
        let late_ms = deadline_ms + self.sale.settings.late_ms;
        if late_ms > self.now_ms {
            (expired.mark, expired.stamp_ms) = (Mark::LateWindow, late_ms);
        }
        self.move_order(position, expired);
        self.changes.expired_holds += 1;
    }

    /// Expires up to `most` holds, and tells how many.
    pub(crate) fn expire_some(&mut self, most: usize) -> usize {
        if self.is_stopped {
            return 0;
        }
        let mut overdue = SmallVec::<[Position; STEP]>::new();
        self.sale.log.each_overdue(self.now_ms, |position| {
            overdue.push(position);
            overdue.len() < most
        });
        overdue.iter().for_each(|&position| self.expire_if_overdue(position));
        overdue.len()
    }

    /// Expires the overdue holds among a buyer's newest orders.
    pub(crate) fn expire_buyers_holds(&mut self, buyer: &Lookup) {
        let orders = self.sale.buyers.orders(&self.sale.log, buyer).take(MAX_BUYER_ORDERS);
        let orders: SmallVec<[Position; 8]> = orders.collect();
        orders.into_iter().for_each(|position| self.expire_if_overdue(position));
    }
}
