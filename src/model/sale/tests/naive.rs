//! A sale written in the plainest way, from the manual, sharing no logic with the real one.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use super::naive_units::NaiveUnit;
use super::shop::SEED;
use crate::model::error::RequestError;
use crate::model::sale::State::*;
use crate::model::sale::settings::Settings;
use crate::model::sale::totals::Totals;
use crate::model::sale::{
    Amendment, Choice, Outcome, Period, Purchase, SettingsChange, Settlement, State, Swap, UnitKind,
};
use crate::model::status::Status;

#[derive(Clone, Debug)]
pub struct NaiveOrder {
    pub id: Vec<u8>,
    pub state: State,
    pub buyer: Option<Vec<u8>>,
    pub quantity: u64,
    pub ordered: u64,
    pub data: Option<Vec<u8>>,
    pub created_ms: u64,
    pub deadline_ms: Option<u64>,
    pub late_ms: Option<u64>,
    changed_ms: u64,
    /// `None` takes the sale's.
    hold_ms: Option<u64>,
    ended_without_restock: bool,
    amendments: BTreeMap<Vec<u8>, (i64, bool, Swap<'static>)>,
    pub units: Vec<usize>,
}

/// Units sold without an order that is still stored, and when they last grew.
#[derive(Clone, Copy, Default)]
struct Orderless {
    units: u64,
    at_ms: u64,
}

#[derive(Clone, Default)]
pub struct Naive {
    pub now_ms: u64,
    pub settings: Settings,
    pub kind: Option<UnitKind>,
    pub units: Vec<NaiveUnit>,
    pub period: Option<Period>,
    /// The buyer, time and units of each purchase that no stored order shows, while its buyer is known.
    unlisted_purchases: Vec<(Vec<u8>, u64, u64)>,
    pub total: u64,
    pub sold: u64,
    pub lost: u64,
    /// The last `SETSTOCK`: its version and its total.
    pub count: Option<(u64, u64)>,
    pub orders: Vec<NaiveOrder>,
    pub restocks: BTreeMap<Vec<u8>, (i64, u64)>,
    orderless: BTreeMap<Vec<u8>, Orderless>,
    /// The ids of the queued orders. A draw's entries are at its end, unsorted until the draw.
    pub queue: Vec<Vec<u8>>,
    pub has_draw: bool,
    /// While the draw is to come.
    pub entries: Option<Vec<Vec<u8>>>,
    /// Why nothing may be bought, if so.
    pub bar: Option<RequestError>,
}

fn refusal(state: State) -> Option<Status> {
    let refusals = [Status::Cancelled, Status::Expired, Status::Refunded, Status::Queued];
    refusals.into_iter().find(|status| status.word().eq_ignore_ascii_case(state.word()))
}

impl Naive {
    pub fn new(total: u64, now_ms: u64) -> Self {
        Self { total, now_ms, ..Self::default() }
    }

    pub fn find(&self, id: &[u8]) -> Option<usize> {
        self.orders.iter().position(|order| order.id == id)
    }

    pub fn units_in(&self, state: State) -> u64 {
        self.orders.iter().filter(|order| order.state == state).map(|order| order.quantity).sum()
    }

    pub fn available(&self) -> u64 {
        self.total.saturating_sub(self.units_in(Held) + self.sold + self.lost)
    }

    pub fn shortfall(&self) -> u64 {
        (self.units_in(Held) + self.sold + self.lost).saturating_sub(self.total)
    }

    fn orders_of(&self, buyer: &[u8]) -> Vec<&NaiveOrder> {
        self.orders.iter().filter(|order| order.buyer.as_deref() == Some(buyer)).collect()
    }

    pub fn totals_of(&self, buyer: &[u8]) -> Option<Totals> {
        let (orders, orderless) = (self.orders_of(buyer), self.orderless.get(buyer));
        let sum =
            |state| orders.iter().filter(|order| order.state == state).map(|order| order.quantity).sum();
        let sold = sum(Sold) + orderless.map_or(0, |orderless| orderless.units);
        (!orders.is_empty() || orderless.is_some()).then(|| Totals {
            held: sum(Held),
            sold,
            queued: sum(Queued),
        })
    }

    fn closed_status(&self) -> Option<Status> {
        match self.settings {
            Settings { start_ms, .. } if self.now_ms < start_ms => Some(Status::NotStarted),
            Settings { end_ms, .. } if end_ms > 0 && self.now_ms >= end_ms => Some(Status::Ended),
            Settings { paused, .. } => paused.then_some(Status::Paused),
        }
    }

    fn next(&self) -> Option<usize> {
        let most = (self.available() + self.units_in(Held)).saturating_sub(self.shortfall());
        self.queue.iter().map(|id| self.find(id).unwrap()).find(|&at| self.orders[at].quantity <= most)
    }

    pub fn servable(&self) -> Option<usize> {
        self.next()
            .filter(|&at| self.closed_status().is_none() && self.orders[at].quantity <= self.available())
    }

    pub fn free_units(&self) -> u64 {
        self.available().saturating_sub(if self.next().is_some() { self.units_in(Queued) } else { 0 })
    }

    fn set_state(&mut self, at: usize, state: State, no_restock: bool) {
        let no_restock = no_restock || self.spends(at);
        self.move_units(at, state, no_restock);
        let order = &mut self.orders[at];
        let hold_ms = order.hold_ms.unwrap_or(self.settings.hold_ms);
        self.queue.retain(|id| *id != order.id);
        self.entries.iter_mut().for_each(|entries| entries.retain(|id| *id != order.id));
        self.sold -= if order.state == Sold { order.quantity } else { 0 };
        self.sold += if state == Sold { order.quantity } else { 0 };
        self.lost += if no_restock && order.state != Queued { order.quantity } else { 0 };
        (order.state, order.changed_ms, order.ended_without_restock) = (state, self.now_ms, no_restock);
        (order.deadline_ms, order.late_ms) = ((state == Held).then_some(self.now_ms + hold_ms), None);
    }

    fn give_units(&mut self, at: usize) {
        let hold_ms = self.orders[at].hold_ms.unwrap_or(self.settings.hold_ms);
        self.set_state(at, if hold_ms > 0 { Held } else { Sold }, false);
    }

    fn draw(&mut self) {
        let Some(mut entries) = self.entries.take_if(|_| self.now_ms >= self.settings.start_ms) else {
            return;
        };
        entries.sort_by_key(|id| {
            let buyer = self.orders[self.find(id).unwrap()].buyer.as_ref().unwrap();
            Sha256::digest([&SEED[..], buyer].concat())[..8].to_vec()
        });
        self.queue.retain(|id| !entries.contains(id));
        self.queue.extend(entries);
    }

    fn serve(&mut self) {
        self.draw();
        while let Some(at) = self.servable() {
            self.give_units(at);
        }
    }

    fn expire(&mut self, is_meant: impl Fn(&NaiveOrder) -> bool) {
        for at in 0..self.orders.len() {
            let deadline_ms = self.orders[at].deadline_ms.filter(|&deadline_ms| deadline_ms <= self.now_ms);
            if let Some(deadline_ms) = deadline_ms.filter(|_| is_meant(&self.orders[at])) {
                self.set_state(at, Expired, false);
                self.orders[at].late_ms =
                    Some(deadline_ms + self.settings.late_ms).filter(|&ms| ms > self.now_ms);
            }
        }
    }

    pub fn do_due_work(&mut self) {
        self.draw();
        self.expire(|_| true);
        self.serve();
        while let (Some(Status::Ended), Some(id)) = (self.closed_status(), self.queue.first()) {
            let at = self.find(id).unwrap();
            if !self.settings.paused && self.orders[at].quantity <= self.available() {
                self.give_units(at);
            } else {
                self.set_state(at, Expired, false);
            }
        }
    }

    /// The same for every time in one period.
    fn period_of(&self, time_ms: u64) -> i64 {
        self.period
            .map_or(0, |period| (time_ms as i64 - period.from_ms as i64).div_euclid(period.length_ms as i64))
    }

    /// What counts against the buyer's limit for a new purchase, or for the order at `at`.
    fn used_by(&self, buyer: &[u8], at: Option<usize>) -> u64 {
        let counted =
            |order: &NaiveOrder| if matches!(order.state, Held | Sold | Queued) { order.quantity } else { 0 };
        let mut all: Vec<_> =
            self.orders_of(buyer).iter().map(|order| (order.created_ms, counted(order))).collect();
        let stored = all.len();
        let unlisted = self.unlisted_purchases.iter().filter(|purchase| purchase.0 == buyer);
        all.extend(unlisted.map(|&(_, made_ms, units)| (made_ms, units)));
        let period = self.period_of(at.map_or(self.now_ms, |at| self.orders[at].created_ms));
        if all.iter().any(|&(made_ms, _)| self.period_of(made_ms) > period) {
            if at.is_none_or(|at| self.orders[at].state != Expired) {
                return self.settings.limit;
            }
            // The sale does not know when it sold what no order shows, unless that was in the latest period.
            let latest = all.iter().map(|&(made_ms, _)| self.period_of(made_ms)).max();
            for (made_ms, _) in all[stored..].iter_mut().filter(|it| Some(self.period_of(it.0)) != latest) {
                *made_ms = self.orders[at.unwrap()].created_ms;
            }
        }
        all.iter().filter(|&&(made_ms, _)| self.period_of(made_ms) == period).map(|&(_, units)| units).sum()
    }

    /// `ask` must say `Ok`, and these seats must be free.
    fn ask_for_seats(&mut self, seats: &[usize], ask: impl FnOnce(&mut Self) -> Status) -> Status {
        self.expire(|order| order.units.iter().any(|unit| seats.contains(unit)));
        self.serve();
        let status = ask(self);
        let are_free = seats.iter().all(|seat| self.free().contains(seat));
        if are_free || status == Status::Limit { status } else { Status::Taken }
    }

    /// Whether `buyer` can have `quantity` more units, in a new order or in the one at `at`.
    fn ask(&mut self, buyer: Option<&[u8]>, at: Option<usize>, quantity: u64) -> Status {
        let own = at.map(|at| &self.orders[at]).filter(|order| order.state == Held);
        if own.is_some_and(|order| self.period_of(order.created_ms) < self.period_of(self.now_ms)) {
            return Status::Limit;
        }
        let own = own.map_or(0, |order| order.quantity);
        let is_over_limit = |sale: &Self| {
            let has = buyer.map_or(own, |buyer| sale.used_by(buyer, at));
            sale.settings.limit > 0 && has + quantity > sale.settings.limit
        };
        self.serve();
        if is_over_limit(self) {
            self.expire(|order| buyer.is_some() && order.buyer.as_deref() == buyer);
            self.serve();
        }
        if is_over_limit(self) {
            return Status::Limit;
        }
        if quantity > self.free_units() {
            self.expire(|_| true);
            self.serve();
        }
        if quantity > self.free_units() { Status::SoldOut } else { Status::Ok }
    }

    /// Gives the length of the hold.
    fn check(&self, purchase: &Purchase) -> Result<u64, RequestError> {
        let hold_ms = purchase.hold_ms.unwrap_or(self.settings.hold_ms);
        match purchase.order {
            None if purchase.hold_ms > Some(0) => Err(RequestError::OrderMissing),
            None if purchase.may_queue => Err(RequestError::QueueWithoutOrder),
            _ if self.check_names(purchase).is_err() => self.check_names(purchase).map(|()| 0),
            _ if self.settings.limit > 0 && purchase.buyer.is_none() => Err(RequestError::BuyerMissing),
            None if hold_ms > 0 => Err(RequestError::OrderMissing),
            _ => Ok(hold_ms),
        }
    }

    fn status_of(&mut self, purchase: &Purchase) -> Status {
        self.serve();
        self.expire(|order| purchase.order == Some(&order.id));
        if let Some(order) = purchase.order.and_then(|id| self.find(id)).map(|at| &self.orders[at]) {
            return match order.state {
                Cancelled | Expired | Refunded => refusal(order.state).unwrap(),
                _ if order.buyer.as_deref() != purchase.buyer => Status::Conflict,
                _ if order.ordered != purchase.quantity => Status::Conflict,
                Queued => Status::Queued,
                _ => Status::Repeat,
            };
        }
        let is_entry = purchase.may_queue && self.entries.is_some();
        match self.closed_status() {
            _ if !purchase.holds_lock => return Status::NotOwner,
            _ if is_entry && self.settings.paused => return Status::Paused,
            Some(closed) if !is_entry => return closed,
            _ => {}
        }
        let ask = |sale: &mut Self| sale.ask(purchase.buyer, None, purchase.quantity);
        let status = match purchase.choice {
            None => ask(self),
            Some(Choice::Pick(_)) => self.ask_for_seats(&self.chosen(purchase), ask),
            Some(Choice::Together) => {
                if self.run_of(purchase.quantity).is_none() {
                    self.expire(|_| true);
                }
                match ask(self) {
                    Status::Ok if self.run_of(purchase.quantity).is_none() => Status::SoldOut,
                    status => status,
                }
            }
        };
        let is_full = (1..=self.queue.len() as u64).contains(&self.settings.max_queue);
        match status {
            Status::Limit => status,
            _ if is_entry => Status::Queued,
            Status::SoldOut if purchase.may_queue && is_full => Status::Full,
            Status::SoldOut if purchase.may_queue => Status::Queued,
            _ => status,
        }
    }

    /// Stores an order as queued, in no queue yet.
    fn add_order(&mut self, id: &[u8], purchase: &Purchase, hold_ms: Option<u64>) -> usize {
        self.orders.push(NaiveOrder {
            id: id.to_vec(),
            state: Queued,
            buyer: purchase.buyer.map(<[u8]>::to_vec),
            quantity: purchase.quantity,
            ordered: purchase.quantity,
            data: purchase.data.map(<[u8]>::to_vec),
            created_ms: self.now_ms,
            deadline_ms: None,
            late_ms: None,
            changed_ms: self.now_ms,
            hold_ms,
            ended_without_restock: false,
            amendments: BTreeMap::new(),
            units: Vec::new(),
        });
        self.orders.len() - 1
    }

    fn take(&mut self, purchase: &Purchase, hold_ms: u64) {
        if let Some(id) = purchase.order {
            let at = self.add_order(id, purchase, Some(hold_ms));
            self.orders[at].units = self.chosen(purchase);
            self.give_units(at);
        } else {
            self.sold += purchase.quantity;
            self.unlisted_purchases
                .extend(purchase.buyer.map(|buyer| (buyer.to_vec(), self.now_ms, purchase.quantity)));
            purchase.buyer.inspect(|buyer| self.add_orderless(buyer, purchase.quantity, self.now_ms));
        }
    }

    fn add_orderless(&mut self, buyer: &[u8], units: u64, at_ms: u64) {
        let orderless = self.orderless.entry(buyer.to_vec()).or_default();
        *orderless = Orderless { units: orderless.units + units, at_ms: orderless.at_ms.max(at_ms) };
    }

    pub fn buy(&mut self, purchase: &Purchase) -> Result<Outcome, RequestError> {
        let hold_ms = self.check(purchase)?;
        let is_new = purchase.order.and_then(|id| self.find(id)).is_none();
        let mut outcome = Outcome::of(self.status_of(purchase));
        match (outcome.status, self.bar, purchase.order) {
            (Status::Queued, ..) if !is_new => outcome.is_repeat = true,
            (Status::Ok | Status::Queued, Some(error), _) => return Err(error),
            (Status::Ok, ..) => {
                self.take(purchase, hold_ms);
                outcome.moved = purchase.quantity;
            }
            (Status::Queued, _, Some(id)) => {
                self.add_order(id, purchase, purchase.hold_ms);
                self.queue.push(id.to_vec());
                self.entries.iter_mut().for_each(|entries| entries.push(id.to_vec()));
            }
            _ => {}
        }
        self.serve();
        Ok(Outcome { available: self.available(), ..outcome })
    }

    /// What the single command would answer, and how many units it would move.
    fn settlement_status(&mut self, id: &[u8], settlement: Settlement) -> (Status, u64) {
        use Settlement::*;
        self.draw();
        self.expire(|order| order.id == id);
        let Some(order) = self.find(id).map(|at| self.orders[at].clone()) else {
            return (if settlement == Cancel { Status::Ok } else { Status::NotFound }, 0);
        };
        let is_in_window = order.late_ms > Some(self.now_ms);
        let ask = |sale: &mut Self| sale.ask(order.buyer.as_deref(), sale.find(id), order.quantity);
        let status = match (settlement, order.state) {
            (Confirm | Cancel | Refund { .. }, Held) | (Refund { .. }, Sold) => {
                return (Status::Ok, order.quantity);
            }
            (Confirm, _) if is_in_window && self.ask_for_seats(&order.units, ask) == Status::Ok => {
                return (Status::Ok, order.quantity);
            }
            (Extend { by_ms }, Held) if Some(self.now_ms + by_ms) > order.deadline_ms => Status::Ok,
            (Cancel | Extend { .. }, Sold) => Status::Sold,
            (Confirm | Extend { .. }, state) => refusal(state).unwrap_or(Status::Repeat),
            (_, Queued) => Status::Ok,
            (Refund { no_restock: true }, _) if !order.ended_without_restock => Status::Conflict,
            _ if order.late_ms.is_some() => Status::Ok,
            _ => Status::Repeat,
        };
        (status, 0)
    }

    fn apply_plan(&mut self, id: &[u8], settlement: Settlement) {
        let unknown = Purchase { quantity: 0, ..Purchase::default() };
        let at = self.find(id).unwrap_or_else(|| self.add_order(id, &unknown, None));
        match settlement {
            Settlement::Confirm => self.set_state(at, Sold, false),
            Settlement::Extend { by_ms } => self.orders[at].deadline_ms = Some(self.now_ms + by_ms),
            _ if self.orders[at].state == Expired => self.set_state(at, Expired, false),
            Settlement::Cancel => self.set_state(at, Cancelled, false),
            Settlement::Refund { no_restock } => self.set_state(at, Refunded, no_restock),
        }
    }

    fn amendment_status(&mut self, amendment: &Amendment, delta: i64) -> Status {
        let Amendment { order, id, no_restock, swap, .. } = *amendment;
        self.draw();
        self.expire(|other| other.id == order);
        let Some(at) = self.find(order) else { return Status::NotFound };
        let (order, picked) = (self.orders[at].clone(), self.numbers(swap.pick).unwrap());
        let has_dropped =
            self.numbers(swap.drop).is_some_and(|seats| seats.iter().all(|seat| order.units.contains(seat)));
        match (order.amendments.get(id), refusal(order.state), self.closed_status()) {
            (Some(&earlier), ..) if earlier == (delta, no_restock, swap) => Status::Repeat,
            (Some(_), ..) => Status::Conflict,
            (_, Some(refusal), _) => refusal,
            _ if -delta > order.quantity as i64 || !has_dropped => Status::Exceeded,
            _ if delta < 0 && picked.is_empty() => Status::Ok,
            _ if delta <= 0 => self.ask_for_seats(&picked, |sale| {
                if no_restock && sale.free_units() < picked.len() as u64 {
                    Status::SoldOut
                } else {
                    Status::Ok
                }
            }),
            _ if order.state == Sold => Status::Sold,
            (.., Some(closed)) => closed,
            _ => self.ask_for_seats(&picked, |sale| sale.ask(order.buyer.as_deref(), Some(at), delta as u64)),
        }
    }

    fn amend(&mut self, at: usize, id: &[u8], delta: i64, no_restock: bool, swap: Swap<'static>) {
        self.orders[at].amendments.insert(id.to_vec(), (delta, no_restock, swap));
        let (no_restock, before) = (no_restock || self.spends(at), self.orders[at].clone());
        let quantity = (before.quantity as i64 + delta) as u64;
        if quantity == 0 {
            return self.set_state(at, if before.state == Held { Cancelled } else { Refunded }, no_restock);
        }
        let [dropped, picked] = [swap.drop, swap.pick].map(|names| self.numbers(names).unwrap());
        let kept = before.units.iter().filter(|unit| !dropped.contains(unit));
        self.fill(at, kept.chain(&picked).copied().collect(), quantity);
        (self.orders[at].quantity, self.orders[at].changed_ms) = (quantity, self.now_ms);
        self.sold -= if before.state == Sold { -delta as u64 } else { 0 };
        if no_restock {
            self.lost += -delta as u64 + picked.len() as u64;
            let gone: Vec<_> =
                before.units.into_iter().filter(|unit| !self.orders[at].units.contains(unit)).collect();
            self.retire(at, &gone, "lost");
        }
    }

    pub fn check_plain(&self) -> Result<(), RequestError> {
        if self.kind.is_some() { Err(RequestError::UnitsHaveNames) } else { Ok(()) }
    }

    pub fn stock_outcome(&mut self, status: Status, moved: u64) -> Outcome {
        self.serve();
        Outcome { moved, available: self.available(), ..Outcome::of(status) }
    }

    pub fn restock(&mut self, id: &[u8], delta: i64) -> Outcome {
        let status = match self.restocks.get(id) {
            Some(&(earlier, _)) if earlier == delta => Status::Repeat,
            Some(_) => Status::Conflict,
            None if (self.available() as i64) + delta < 0 => Status::SoldOut,
            None => {
                self.total = (self.total as i64 + delta) as u64;
                self.restocks.insert(id.to_vec(), (delta, self.now_ms));
                Status::Ok
            }
        };
        self.stock_outcome(status, if status == Status::Ok { delta.unsigned_abs() } else { 0 })
    }

    pub fn set_stock(&mut self, total: u64, version: u64) -> Outcome {
        let status = match self.count {
            Some(count) if count == (version, total) => Status::Repeat,
            Some((last, _)) if last == version => Status::Conflict,
            Some((last, _)) if last > version => Status::Stale,
            _ => {
                (self.total, self.count) = (total, Some((version, total)));
                Status::Ok
            }
        };
        self.stock_outcome(status, 0)
    }

    pub fn alter(&mut self, change: &SettingsChange) -> Result<(), RequestError> {
        let (settings, is_new_draw) = (self.settings.changed(change)?, change.draw && !self.has_draw);
        if self.period.is_some() && settings.limit == 0 {
            return Err(RequestError::PeriodWithoutLimit);
        } else if self.period.is_some() && change.draw {
            return Err(RequestError::PeriodWithDraw);
        } else if settings.limit == 0
            && (is_new_draw || self.entries.is_some() && self.now_ms < self.settings.start_ms)
        {
            return Err(RequestError::DrawWithoutLimit);
        } else if is_new_draw && settings.start_ms <= self.now_ms {
            return Err(RequestError::DrawWithoutFutureStart);
        }
        self.draw();
        self.settings = settings;
        if is_new_draw {
            (self.has_draw, self.entries) = (true, Some(Vec::new()));
        }
        self.serve();
        Ok(())
    }

    fn is_old(&self, changed_ms: u64) -> bool {
        self.settings.retain_ms > 0 && changed_ms + self.settings.retain_ms <= self.now_ms
    }

    /// The real sale picks the moment to forget; these check that it was allowed to.
    pub fn forget_order(&mut self, id: &[u8]) {
        let at = self.find(id).unwrap();
        if self.orders[at].state == Sold {
            self.retire(at, &self.orders[at].units.clone(), "sold");
        }
        let order = self.orders.remove(at);
        let is_needed = matches!(order.state, Held | Queued) || order.late_ms > Some(self.now_ms);
        assert!(!is_needed && self.is_old(order.changed_ms), "forgot {order:?} too soon");
        let Some(buyer) = &order.buyer else { return };
        if order.state == Sold {
            self.add_orderless(buyer, order.quantity, order.changed_ms);
        }
        let changed_ms = order.late_ms.unwrap_or(order.changed_ms);
        let is_stale = self.orderless.get(buyer).is_some_and(|orderless| orderless.at_ms <= changed_ms);
        if is_stale && self.settings.limit == 0 && self.orders_of(buyer).is_empty() {
            self.orderless.remove(buyer);
        }
        let units = if order.state == Sold { order.quantity } else { 0 };
        self.unlisted_purchases.push((buyer.clone(), order.created_ms, units));
        if self.totals_of(buyer).is_none() {
            self.unlisted_purchases.retain(|purchase| purchase.0 != *buyer);
        }
    }

    pub fn forget_restock(&mut self, id: &[u8]) {
        let (_, at_ms) = self.restocks.remove(id).unwrap();
        assert!(self.is_old(at_ms));
    }

    pub fn forget_buyer(&mut self, id: &[u8]) {
        let Orderless { at_ms, .. } = self.orderless.remove(id).unwrap();
        assert!(self.orders_of(id).is_empty() && self.is_old(at_ms));
        let purchases: Vec<_> = self.unlisted_purchases.extract_if(.., |purchase| purchase.0 == id).collect();
        // After the clock has stepped back, only the buyer's latest period is known.
        let latest = purchases.iter().map(|purchase| self.period_of(purchase.1)).max().unwrap();
        let has_used =
            purchases.iter().any(|purchase| self.period_of(purchase.1) == latest && purchase.2 != 0);
        let counts = has_used && latest >= self.period_of(self.now_ms);
        assert!(self.settings.limit == 0 || !counts, "forgot a buyer whom the limit needs");
    }
}

/// The lines of a cart. `None` is a missing key.
pub type Cart<'a> = [Option<&'a mut Naive>];

fn first_refusal(statuses: &[Status]) -> Outcome {
    match statuses.iter().position(|status| status.word() != "OK") {
        Some(line) => Outcome { refuser: Some(line), ..Outcome::of(statuses[line]) },
        None => Outcome::of(if statuses.contains(&Status::Ok) { Status::Ok } else { Status::Repeat }),
    }
}

pub fn buy_cart(cart: &mut Cart, purchases: &[Purchase]) -> Result<Outcome, RequestError> {
    let holds: Vec<_> = cart
        .iter()
        .zip(purchases)
        .filter_map(|(sale, line)| Some(sale.as_ref()?.check(line)))
        .collect::<Result<_, _>>()?;
    let hold_ms = holds.into_iter().filter(|&hold_ms| hold_ms > 0).min().unwrap_or(0);
    let status_of =
        |(sale, purchase): (&mut Option<&mut Naive>, _)| match sale.as_mut().map(|s| s.status_of(purchase)) {
            Some(Status::Queued) => Status::Conflict,
            status => status.unwrap_or(Status::NotFound),
        };
    let (status, refuser) =
        Status::of_cart(&cart.iter_mut().zip(purchases).map(status_of).collect::<Vec<_>>());
    let mut outcome = Outcome { refuser, ..Outcome::of(status) };
    for (sale, purchase) in cart.iter_mut().flatten().zip(purchases) {
        if status == Status::Ok {
            sale.bar.map_or(Ok(()), Err)?;
            sale.take(purchase, hold_ms);
            outcome.moved += purchase.quantity;
        }
        sale.serve();
    }
    Ok(outcome)
}

pub fn settle(cart: &mut Cart, id: &[u8], settlement: Settlement) -> Result<Outcome, RequestError> {
    let lines = cart.iter_mut().map(|sale| sale.as_mut().map(|sale| sale.settlement_status(id, settlement)));
    let (statuses, moved): (Vec<_>, Vec<_>) = lines.map(|line| line.unwrap_or((Status::NotFound, 0))).unzip();
    let mut outcome = first_refusal(&statuses);
    outcome.is_too_late = (settlement, outcome.status) == (Settlement::Confirm, Status::Expired);
    if outcome.refuser.is_none() {
        if cart
            .iter()
            .flatten()
            .any(|sale| sale.bar == Some(RequestError::OutOfMemory) && sale.find(id).is_none())
        {
            return Err(RequestError::OutOfMemory);
        }
        let changing = cart.iter_mut().flatten().zip(statuses).filter(|(_, status)| *status == Status::Ok);
        changing.for_each(|(sale, _)| sale.apply_plan(id, settlement));
        outcome.moved = moved.into_iter().sum();
        outcome.deadline_ms =
            cart.iter().flatten().filter_map(|sale| sale.orders[sale.find(id)?].deadline_ms).min();
    }
    for sale in cart.iter_mut().flatten() {
        if let Some(at) = sale.find(id).filter(|&at| outcome.is_too_late && sale.orders[at].late_ms.is_some())
        {
            sale.set_state(at, Expired, false);
        }
        sale.serve();
    }
    Ok(outcome)
}

pub fn amend(cart: &mut Cart, amendment: &Amendment, swap: Swap<'static>) -> Result<Outcome, RequestError> {
    let Amendment { order, id, deltas, no_restock, .. } = *amendment;
    let adds_units = deltas.iter().any(|&delta| delta > 0);
    if no_restock && adds_units {
        return Err(RequestError::NoRestockWithAddedUnits);
    }
    for sale in cart.iter().flatten().filter(|_| swap != Swap::default()) {
        sale.check_seats()?;
        sale.numbers(swap.pick).ok_or(RequestError::UnknownUnit)?;
    }
    let (mut statuses, mut with_id) = (vec![Status::NotFound; cart.len()], Vec::new());
    for (line, sale) in cart.iter_mut().enumerate() {
        let Some(sale) = sale else { continue };
        statuses[line] = sale.amendment_status(amendment, deltas[line]);
        with_id
            .extend(sale.find(order).filter(|&at| sale.orders[at].amendments.contains_key(id)).map(|_| line));
    }
    let mut outcome = first_refusal(&statuses);
    if (1..cart.len()).contains(&with_id.len()) {
        outcome = Outcome { refuser: Some(with_id[0]), ..Outcome::of(Status::Conflict) };
    }
    for (sale, &delta) in cart.iter_mut().flatten().zip(deltas).filter(|_| outcome.status == Status::Ok) {
        sale.bar.filter(|_| adds_units || swap.pick.is_some()).map_or(Ok(()), Err)?;
        sale.amend(sale.find(order).unwrap(), id, delta, no_restock, swap);
        outcome.moved += delta.unsigned_abs();
    }
    let first = cart[0].as_ref().and_then(|sale| Some(&sale.orders[sale.find(order)?]));
    outcome.quantity =
        first.filter(|order| matches!(order.state, Held | Sold)).map_or(0, |order| order.quantity);
    cart.iter_mut().flatten().for_each(|sale| sale.serve());
    Ok(outcome)
}
