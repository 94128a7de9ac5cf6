//! A sale written in the plainest way, from the manual, sharing no logic with the real one.

use std::collections::BTreeMap;

use crate::model::sale::{Purchase, Settings, Settlement, State, Totals};
use crate::model::{Mistake, Status};

#[derive(Clone, Debug)]
pub struct NaiveOrder {
    pub id: Vec<u8>,
    pub state: State,
    pub buyer: Option<Vec<u8>>,
    pub quantity: u64,
    pub created_ms: u64,
    pub stamp_ms: u64,
}

/// Units sold without an order that is still stored, and when they last grew.
#[derive(Clone, Copy, Default)]
pub struct Unlisted {
    pub units: u64,
    pub at_ms: u64,
}

#[derive(Default)]
pub struct Naive {
    pub settings: Settings,
    pub stock: u64,
    pub available: u64,
    pub orders: Vec<NaiveOrder>,
    pub restocks: BTreeMap<Vec<u8>, (i64, u64)>,
    pub unlisted: BTreeMap<Vec<u8>, Unlisted>,
}

impl Naive {
    pub fn orders_of(&self, buyer: &[u8]) -> Vec<&NaiveOrder> {
        self.orders.iter().filter(|order| order.buyer.as_deref() == Some(buyer)).collect()
    }

    pub fn totals_of(&self, buyer: &[u8]) -> Option<Totals> {
        let (orders, unlisted) = (self.orders_of(buyer), self.unlisted.get(buyer));
        let sum = |state| {
            orders.iter().filter(|order| order.state == state).map(|order| order.quantity).sum::<u64>()
        };
        let sold = sum(State::Sold) + unlisted.map_or(0, |unlisted| unlisted.units);
        (!orders.is_empty() || unlisted.is_some()).then(|| Totals { held: sum(State::Held), sold })
    }

    pub fn expire(&mut self, only: Option<&[u8]>, now_ms: u64) {
        for order in self.orders.iter_mut().filter(|order| only.is_none_or(|id| id == order.id)) {
            if order.state == State::Held && order.stamp_ms <= now_ms {
                (order.state, order.stamp_ms) = (State::Expired, now_ms);
                self.available += order.quantity;
            }
        }
    }

    fn status(&self, purchase: &Purchase, now_ms: u64) -> Status {
        let Settings { limit, start_ms, end_ms, paused, .. } = self.settings;
        let has = purchase
            .buyer
            .and_then(|buyer| self.totals_of(buyer))
            .map_or(0, |totals| totals.held + totals.sold);
        match self.orders.iter().find(|order| purchase.order == Some(&order.id)) {
            Some(NaiveOrder { state: State::Cancelled, .. }) => Status::Cancelled,
            Some(NaiveOrder { state: State::Expired, .. }) => Status::Expired,
            Some(NaiveOrder { state: State::Refunded, .. }) => Status::Refunded,
            Some(order) if order.buyer.as_deref() != purchase.buyer => Status::Conflict,
            Some(order) if order.quantity != purchase.quantity => Status::Conflict,
            Some(_) => Status::Repeat,
            None if !purchase.holds_lock => Status::NotOwner,
            None if now_ms < start_ms => Status::NotStarted,
            None if end_ms > 0 && now_ms >= end_ms => Status::Ended,
            None if paused => Status::Paused,
            None if limit > 0 && has + purchase.quantity > limit => Status::Limit,
            None if purchase.quantity > self.available => Status::SoldOut,
            None => Status::Ok,
        }
    }

    pub fn buy(&mut self, purchase: &Purchase, now_ms: u64) -> Result<Status, Mistake> {
        let hold_ms = purchase.hold_ms.unwrap_or(self.settings.hold_ms);
        if self.settings.limit > 0 && purchase.buyer.is_none() {
            return Err(Mistake::BuyerMissing);
        }
        if hold_ms > 0 && purchase.order.is_none() {
            return Err(Mistake::OrderMissing);
        }
        purchase.order.inspect(|id| self.expire(Some(id), now_ms));
        if matches!(self.status(purchase, now_ms), Status::Limit | Status::SoldOut) {
            self.expire(None, now_ms);
        }
        let status = self.status(purchase, now_ms);
        if status == Status::Ok {
            self.available -= purchase.quantity;
            match (purchase.order, purchase.buyer) {
                (Some(id), buyer) => self.orders.push(NaiveOrder {
                    id: id.to_vec(),
                    state: if hold_ms > 0 { State::Held } else { State::Sold },
                    buyer: buyer.map(<[u8]>::to_vec),
                    quantity: purchase.quantity,
                    created_ms: now_ms,
                    stamp_ms: now_ms + hold_ms,
                }),
                (None, Some(buyer)) => self.add_unlisted(buyer, purchase.quantity, now_ms),
                (None, None) => {}
            }
        }
        Ok(status)
    }

    fn add_unlisted(&mut self, buyer: &[u8], units: u64, at_ms: u64) {
        let unlisted = self.unlisted.entry(buyer.to_vec()).or_default();
        *unlisted = Unlisted { units: unlisted.units + units, at_ms: unlisted.at_ms.max(at_ms) };
    }

    pub fn settle(&mut self, id: &[u8], settlement: Settlement, now_ms: u64) -> Status {
        use {Settlement::*, State::*};
        self.expire(Some(id), now_ms);
        let Some(order) = self.orders.iter_mut().find(|order| order.id == id) else {
            if settlement != Cancel {
                return Status::NotFound;
            }
            let (id, created_ms) = (id.to_vec(), now_ms);
            self.orders.push(NaiveOrder {
                id,
                state: Cancelled,
                buyer: None,
                quantity: 0,
                created_ms,
                stamp_ms: now_ms,
            });
            return Status::Ok;
        };
        (order.state, order.stamp_ms) = match (settlement, order.state) {
            (Confirm, Held) => (Sold, now_ms),
            (Cancel, Held) => (Cancelled, now_ms),
            (Refund, Held | Sold) => (Refunded, now_ms),
            (Extend { by_ms }, Held) if now_ms + by_ms > order.stamp_ms => (Held, now_ms + by_ms),
            (Cancel | Extend { .. }, Sold) => return Status::Sold,
            (Confirm | Extend { .. }, Cancelled) => return Status::Cancelled,
            (Confirm | Extend { .. }, Expired) => return Status::Expired,
            (Confirm | Extend { .. }, Refunded) => return Status::Refunded,
            _ => return Status::Repeat,
        };
        if matches!(order.state, Cancelled | Refunded) {
            self.available += order.quantity;
        }
        Status::Ok
    }

    pub fn restock(&mut self, id: &[u8], delta: i64, now_ms: u64) -> Status {
        match self.restocks.get(id) {
            Some(&(earlier, _)) if earlier == delta => Status::Repeat,
            Some(_) => Status::Conflict,
            None if (self.available as i64) + delta < 0 => Status::SoldOut,
            None => {
                self.available = (self.available as i64 + delta) as u64;
                self.stock = (self.stock as i64 + delta) as u64;
                self.restocks.insert(id.to_vec(), (delta, now_ms));
                Status::Ok
            }
        }
    }

    pub fn is_old(&self, changed_ms: u64, now_ms: u64) -> bool {
        self.settings.retain_ms > 0 && changed_ms + self.settings.retain_ms <= now_ms
    }

    /// The real sale picks the moment to forget; these check that it was allowed to.
    pub fn forget_order(&mut self, id: &[u8], now_ms: u64) {
        let order = self.orders.remove(self.orders.iter().position(|order| order.id == id).unwrap());
        assert!(
            order.state != State::Held && self.is_old(order.stamp_ms, now_ms),
            "forgot {order:?} too soon"
        );
        let Some(buyer) = &order.buyer else { return };
        if order.state == State::Sold {
            self.add_unlisted(buyer, order.quantity, order.stamp_ms);
        }
        let is_stale = self.unlisted.get(buyer).is_some_and(|unlisted| unlisted.at_ms <= order.stamp_ms);
        if is_stale && self.settings.limit == 0 && self.orders_of(buyer).is_empty() {
            self.unlisted.remove(buyer);
        }
    }

    pub fn forget_restock(&mut self, id: &[u8], now_ms: u64) {
        let (_, at_ms) = self.restocks.remove(id).unwrap();
        assert!(self.is_old(at_ms, now_ms));
    }

    pub fn forget_buyer(&mut self, id: &[u8], now_ms: u64) {
        let Unlisted { at_ms, .. } = self.unlisted.remove(id).unwrap();
        assert!(self.settings.limit == 0 && self.orders_of(id).is_empty() && self.is_old(at_ms, now_ms));
    }
}
