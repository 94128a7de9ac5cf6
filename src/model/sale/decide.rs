//! What a sale answers, and which effect follows. Nothing here changes it.

use super::{Order, Sale, SaleEffect, State};
use crate::model::limits::MAX_UNITS;
use crate::model::payload::Effect;
use crate::model::{Mistake, Status};

/// How many holds expire in one step.
const EXPIRY_BATCH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Purchase<'a> {
    pub quantity: u64,
    pub buyer: Option<&'a [u8]>,
    pub order: Option<&'a [u8]>,
    /// `None` takes the sale's own, and 0 sells at once.
    pub hold_ms: Option<u64>,
    /// False if the purchase names a lock that its token does not hold.
    pub holds_lock: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Settlement {
    Confirm,
    Cancel,
    Refund,
    Extend { by_ms: u64 },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision<'a> {
    pub status: Status,
    /// Only with `Status::Ok`.
    pub effect: Option<SaleEffect<'a>>,
}

impl<'a> Decision<'a> {
    fn answer(status: Status) -> Self {
        Self { status, effect: None }
    }

    fn change(effect: SaleEffect<'a>) -> Self {
        Self { status: Status::Ok, effect: Some(effect) }
    }
}

impl<'a> Purchase<'a> {
    pub fn effect(&self, hold_ms: u64, now_ms: u64) -> SaleEffect<'a> {
        let Self { quantity, buyer, .. } = *self;
        let state = if hold_ms == 0 { State::Sold } else { State::Held };
        match self.order {
            None => SaleEffect::Sell { buyer, quantity, at_ms: now_ms },
            Some(id) => SaleEffect::Place(Order {
                id,
                state,
                buyer,
                quantity,
                created_ms: now_ms,
                stamp_ms: now_ms + hold_ms,
            }),
        }
    }
}

impl Sale {
    /// Checks that the purchase makes sense here, and gives the length of its hold, or 0.
    pub fn terms(&self, purchase: &Purchase) -> Result<u64, Mistake> {
        let hold_ms = purchase.hold_ms.unwrap_or(self.settings.hold_ms);
        match purchase.order {
            _ if self.settings.limit != 0 && purchase.buyer.is_none() => Err(Mistake::BuyerMissing),
            None if hold_ms != 0 => Err(Mistake::OrderMissing),
            Some(id) => self.has_room_for(id).map(|()| hold_ms),
            None => Ok(hold_ms),
        }
    }

    fn has_room_for(&self, order: &[u8]) -> Result<(), Mistake> {
        if self.log.is_nearly_full() && self.order(order).is_none() { Err(Mistake::SaleFull) } else { Ok(()) }
    }

    pub fn decide_purchase(&self, purchase: &Purchase, now_ms: u64) -> Status {
        if let Some(order) = purchase.order.and_then(|id| self.order(id)) {
            let is_same = order.buyer == purchase.buyer && order.quantity == purchase.quantity;
            return order.state.ending().unwrap_or(if is_same { Status::Repeat } else { Status::Conflict });
        }
        let taken_by = |buyer| self.buyer_totals(buyer).unwrap_or_default().taken();
        if !purchase.holds_lock {
            Status::NotOwner
        } else if let Some(closure) = self.settings.closure(now_ms) {
            closure
        } else if self.settings.limit != 0
            && purchase.buyer.map_or(0, taken_by) + purchase.quantity > self.settings.limit
        {
            Status::Limit
        } else if self.available() < purchase.quantity {
            Status::SoldOut
        } else {
            Status::Ok
        }
    }

    pub fn decide_settlement<'a>(
        &self,
        id: &'a [u8],
        settlement: Settlement,
        now_ms: u64,
    ) -> Result<Decision<'a>, Mistake> {
        use Settlement::*;
        let to = |state, stamp_ms| Decision::change(SaleEffect::Move { id, state, stamp_ms });
        let Some(order) = self.order(id) else {
            if settlement != Cancel {
                return Ok(Decision::answer(Status::NotFound));
            }
            self.has_room_for(id)?;
            let order = Order {
                id,
                state: State::Cancelled,
                buyer: None,
                quantity: 0,
                created_ms: now_ms,
                stamp_ms: now_ms,
            };
            return Ok(Decision::change(SaleEffect::Place(order)));
        };
        Ok(match (order.state, settlement) {
            (State::Held, Confirm) => to(State::Sold, now_ms),
            (State::Held, Cancel) => to(State::Cancelled, now_ms),
            (State::Held | State::Sold, Refund) => to(State::Refunded, now_ms),
            (State::Held, Extend { by_ms }) if now_ms + by_ms > order.stamp_ms => {
                to(State::Held, now_ms + by_ms)
            }
            (State::Sold, Cancel | Extend { .. }) => Decision::answer(Status::Sold),
            (_, Cancel | Refund) => Decision::answer(Status::Repeat),
            (state, Confirm | Extend { .. }) => Decision::answer(state.ending().unwrap_or(Status::Repeat)),
        })
    }

    pub fn decide_restock<'a>(&self, id: &'a [u8], delta: i64, now_ms: u64) -> Result<Decision<'a>, Mistake> {
        if let Some(position) = self.find(&self.restocks, id) {
            let is_same = self.log.get(position).restock_delta() == Some(delta);
            Ok(Decision::answer(if is_same { Status::Repeat } else { Status::Conflict }))
        } else if self.available().checked_add_signed(delta).is_none() {
            Ok(Decision::answer(Status::SoldOut))
        } else if self.stock.saturating_add_signed(delta) > MAX_UNITS {
            Err(Mistake::StockTooLarge)
        } else if self.log.is_nearly_full() {
            Err(Mistake::SaleFull)
        } else {
            Ok(Decision::change(SaleEffect::Restock { id, delta, at_ms: now_ms }))
        }
    }

    #[inline]
    pub fn has_overdue(&self, now_ms: u64) -> bool {
        self.log.earliest_deadline_ms() <= now_ms
    }

    /// The expiry of this one order, if it is overdue.
    pub fn decide_expiry<'a>(&self, id: &'a [u8], now_ms: u64) -> Option<SaleEffect<'a>> {
        (self.has_overdue(now_ms) && self.order(id)?.is_overdue(now_ms)).then(|| expiry(id, now_ms))
    }

    /// The expiries of a batch of overdue holds, encoded because their ids belong to the sale. The
    /// `buyer`'s own come first, since those are what stands between them and the limit. `shares` cuts
    /// the batch, for a command that may need that many.
    pub fn decide_expiries(&self, buyer: Option<&[u8]>, shares: usize, now_ms: u64) -> Vec<u8> {
        let own =
            buyer.into_iter().flat_map(|id| self.buyer_orders(id)).filter(|order| order.is_overdue(now_ms));
        let mut ids: Vec<_> = own.map(|order| order.id).collect();
        let (own_count, size) = (ids.len(), (4 * EXPIRY_BATCH / shares).clamp(1, EXPIRY_BATCH));
        for record in self.log.overdue(now_ms).take(size) {
            if !ids[..own_count].contains(&record.id()) {
                ids.push(record.id());
            }
        }
        let mut effects = Vec::new();
        ids.into_iter().take(size).for_each(|id| expiry(id, now_ms).write(&mut effects));
        effects
    }
}

fn expiry(id: &[u8], now_ms: u64) -> SaleEffect<'_> {
    SaleEffect::Move { id, state: State::Expired, stamp_ms: now_ms }
}
