//! Buying: one purchase, a batch of them, or a cart.

use std::hint::black_box;

use smallvec::SmallVec;

use super::availability::UnitRequest;
use super::choosing::Choice;
use super::outcome::Outcome;
use crate::codec::limits::{MAX_ORDER_UNITS, MAX_QUEUED_QUANTITY};
use crate::model::error::RequestError;
use crate::model::sale::buyers::Lookup;
use crate::model::sale::order::{Order, SALES_HOLD, Standing, State};
use crate::model::sale::state::Sale;
use crate::model::sale::store::index::{Id, Spot};
use crate::model::sale::store::position::Position;
use crate::model::sale::timed::pace::Budget;
use crate::model::sale::units::lists::UnitList;
use crate::model::sale::writer::SaleWriter;
use crate::model::status::Status;

/// How many purchases of a batch have their index slots fetched together.
const LOOKAHEAD: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Purchase<'a> {
    pub quantity: u64,
    pub buyer: Option<&'a [u8]>,
    pub order: Option<&'a [u8]>,
    pub data: Option<&'a [u8]>,
    /// `None` takes the sale's own, and 0 sells at once.
    pub hold_ms: Option<u64>,
    /// It waits for its units if there are too few.
    pub may_queue: bool,
    /// False if the purchase names a lock that its token does not hold.
    pub holds_lock: bool,
    pub choice: Option<&'a Choice<'a>>,
}

impl Default for Purchase<'_> {
    fn default() -> Self {
        Self {
            quantity: 1,
            buyer: None,
            order: None,
            data: None,
            hold_ms: None,
            may_queue: false,
            holds_lock: true,
            choice: None,
        }
    }
}

impl<'a> Purchase<'a> {
    /// Finds the mistakes that are mistakes whatever the key holds.
    #[inline(always)]
    pub fn check(&self) -> Result<(), RequestError> {
        match self.order {
            None if self.hold_ms.is_some_and(|hold_ms| hold_ms != 0) => Err(RequestError::OrderMissing),
            None if self.may_queue => Err(RequestError::QueueWithoutOrder),
            _ if self.may_queue && self.quantity > MAX_QUEUED_QUANTITY => {
                Err(RequestError::QueuedQuantityTooLarge)
            }
            _ => match self.choice {
                Some(_) if self.may_queue => Err(RequestError::QueueWithChoice),
                Some(Choice::Pick(names)) if names.count() != self.quantity => {
                    Err(RequestError::QuantityIsNotCount)
                }
                _ => Ok(()),
            },
        }
    }

    #[inline(always)]
    fn ids(&self) -> Ids<'a> {
        Ids { order: self.order.map(Id::new), buyer: self.buyer.map(Id::new) }
    }
}

#[derive(Clone, Copy, Default)]
struct Ids<'a> {
    order: Option<Id<'a>>,
    buyer: Option<Id<'a>>,
}

/// What deciding on a purchase found in the indexes, so that storing it need not search again. Expiry and
/// serving leave the indexes alone, so it stays true until the sale stores or forgets something.
#[derive(Clone, Copy, Default)]
struct Found<'a> {
    is_known_order: bool,
    order: Option<Spot>,
    buyer: Option<Lookup<'a>>,
}

impl Sale {
    #[inline]
    fn hold_ms_of(&self, purchase: &Purchase) -> u64 {
        purchase.hold_ms.unwrap_or(self.settings.hold_ms)
    }

    /// For a sale of named units, or a purchase that takes it for one.
    #[inline(never)]
    fn check_named_purchase(&self, purchase: &Purchase) -> Result<(), RequestError> {
        let units = if purchase.choice.is_some() { self.seats()? } else { self.named_units()? };
        let order = purchase.order.ok_or(RequestError::NamedPurchaseWithoutOrder)?;
        match purchase.choice {
            _ if purchase.quantity > MAX_ORDER_UNITS => Err(RequestError::TooManyUnitsInOrder),
            Some(&Choice::Pick(names)) if self.order(order).is_none() => units.find_all(names).map(drop),
            _ => Ok(()),
        }
    }

    fn decide_repeat(&self, position: Position, purchase: &Purchase) -> Status {
        let Some(order) = self.log.order(position) else { return Status::NotFound };
        match order.state.refusal() {
            Some(ending) if order.state != State::Queued => ending,
            _ if order.buyer != purchase.buyer || order.ordered != purchase.quantity => Status::Conflict,
            queued => queued.unwrap_or(Status::Repeat),
        }
    }
}

impl SaleWriter<'_> {
    #[inline(always)]
    pub fn purchase(&mut self, purchase: &Purchase) -> Result<Outcome, RequestError> {
        self.check_purchase(purchase)?;
        self.buy(purchase, &purchase.ids(), &mut Budget::for_lines(1))
    }

    /// Makes each purchase in turn, and gives its outcome and the sale to `answer`. Each has passed
    /// `check_purchase`. An error means that no purchase took anything.
    pub fn batch(
        &mut self,
        purchases: &[Purchase],
        mut answer: impl FnMut(Outcome, &Sale),
    ) -> Result<(), RequestError> {
        debug_assert!(purchases.iter().all(|purchase| self.check_purchase(purchase).is_ok()));
        let (mut budget, mut all_ids) = (Budget::for_lines(1), [Ids::default(); LOOKAHEAD]);
        for purchases in purchases.chunks(LOOKAHEAD) {
            all_ids.iter_mut().zip(purchases).for_each(|(ids, purchase)| *ids = purchase.ids());
            self.fetch_slots(&all_ids[..purchases.len()]);
            for (purchase, ids) in purchases.iter().zip(&all_ids) {
                answer(self.buy(purchase, ids, &mut budget)?, self.sale);
            }
        }
        Ok(())
    }

    /// Brings the slots where these ids belong into the processor's cache.
    fn fetch_slots(&self, all_ids: &[Ids]) {
        let Sale { orders, buyers, .. } = &*self.sale;
        let peek = |ids: &Ids| {
            ids.order.map_or(0, |id| orders.peek(id.hash))
                ^ ids.buyer.map_or(0, |id| buyers.index.peek(id.hash))
        };
        black_box(all_ids.iter().fold(0, |mixed, ids| mixed ^ peek(ids)));
    }

    /// Finds the mistakes that would fail this purchase, and with it a whole batch.
    #[inline(always)]
    pub fn check_purchase(&self, purchase: &Purchase) -> Result<(), RequestError> {
        purchase.check()?;
        if purchase.choice.is_some() || self.sale.units().is_some() {
            self.sale.check_named_purchase(purchase)?;
        }
        match purchase.order {
            _ if self.sale.settings.limit != 0 && purchase.buyer.is_none() => Err(RequestError::BuyerMissing),
            None if self.sale.hold_ms_of(purchase) != 0 => Err(RequestError::OrderMissing),
            None => Ok(()),
            Some(id) => self.may_store().or_else(|error| self.sale.order(id).map(drop).ok_or(error)),
        }
    }

    #[inline(always)]
    fn buy(&mut self, purchase: &Purchase, ids: &Ids, budget: &mut Budget) -> Result<Outcome, RequestError> {
        let mut found = Found::default();
        let status = self.decide_purchase(purchase, ids, &mut found, budget);
        let mut outcome = Outcome::of(status);
        if found.is_known_order {
            outcome.is_repeat |= status == Status::Queued;
        } else if matches!(status, Status::Ok | Status::Queued) {
            self.may_buy()?;
            let is_queued = status == Status::Queued;
            let standing = if is_queued {
                Standing::new(State::Queued, purchase.hold_ms.unwrap_or(SALES_HOLD))
            } else {
                Standing::served(self.sale.hold_ms_of(purchase), self.now_ms)
            };
            self.store(purchase, ids, &mut found, standing, budget);
            outcome.moved = if is_queued { 0 } else { purchase.quantity };
        }
        self.serve(budget);
        Ok(Outcome { available: self.sale.available(), ..outcome })
    }

    /// Brings the sale up to date as far as this purchase needs, and decides on it. It takes nothing.
    #[inline(always)]
    fn decide_purchase<'a>(
        &mut self,
        purchase: &Purchase,
        ids: &Ids<'a>,
        found: &mut Found<'a>,
        budget: &mut Budget,
    ) -> Status {
        self.serve(budget);
        if let Some(id) = ids.order {
            let (known, spot) = self.sale.search(&self.sale.orders, id);
            if let Some(position) = known {
                found.is_known_order = true;
                self.expire_if_overdue(position);
                return self.sale.decide_repeat(position, purchase);
            }
            found.order = Some(spot);
        }
        if !purchase.holds_lock {
            return Status::NotOwner;
        }
        let is_draw_entry = purchase.may_queue && self.sale.awaits_draw();
        match self.sale.settings.closed_status(self.now_ms) {
            Some(_) if is_draw_entry && self.sale.settings.paused => return Status::Paused,
            Some(closed) if !is_draw_entry => return closed,
            _ => {}
        }
        if let Some(id) = ids.buyer.filter(|_| self.sale.settings.limit != 0) {
            found.buyer = Some(self.sale.buyers.look_up(&self.sale.log, id));
        }
        let request = UnitRequest {
            buyer: found.buyer.as_ref(),
            quantity: purchase.quantity,
            own_units: 0,
            made_ms: self.now_ms,
            is_late_payment: false,
        };
        if let Some(choice) = purchase.choice {
            return self.expire_then_check_choice(&request, choice, budget);
        }
        match self.expire_then_check(&request, budget) {
            Status::Ok | Status::SoldOut if is_draw_entry => Status::Queued,
            Status::SoldOut if purchase.may_queue => {
                let max_queue = self.sale.settings.max_queue;
                if max_queue != 0 && self.sale.queue_len() >= max_queue {
                    Status::Full
                } else {
                    Status::Queued
                }
            }
            status => status,
        }
    }

    #[inline(always)]
    fn store<'a>(
        &mut self,
        purchase: &Purchase,
        ids: &Ids<'a>,
        found: &mut Found<'a>,
        standing: Standing,
        budget: &Budget,
    ) {
        if let Some(id) = ids.buyer.filter(|_| found.buyer.is_none()) {
            found.buyer = Some(self.sale.buyers.look_up(&self.sale.log, id));
        }
        let Purchase { quantity, buyer, order, data, .. } = *purchase;
        let order =
            Order { buyer, data, ..Order::new(order.unwrap_or_default(), quantity, standing, self.now_ms) };
        match found.order {
            Some(spot) => {
                let has_names = self.sale.units().is_some() && standing.state.has_units();
                let units = if has_names {
                    self.sale.choose_units(purchase.choice, quantity)
                } else {
                    UnitList::new()
                };
                self.place(order, spot, found.buyer.as_ref(), units)
            }
            None => self.sell(order, found.buyer.as_ref()),
        }
        self.catch_up_if_behind(budget);
    }
}

/// Takes from every sale or from none. The purchases differ only in their quantities and choices, and cannot queue.
///
/// `other` gives the status of a line that is not a sale. If the cart's status is `Ok`, the caller takes
/// from those lines; the outcome's `moved` counts them already.
pub fn purchase_cart(
    lines: &mut [Option<SaleWriter>],
    purchases: &[Purchase],
    other: impl Fn(usize) -> Status,
) -> Result<Outcome, RequestError> {
    // If any line is a hold, all are, for the shortest time.
    let mut hold_ms = 0;
    for (line, purchase) in lines.iter().zip(purchases) {
        let Some(writer) = line else { continue };
        writer.check_purchase(purchase)?;
        hold_ms = match (hold_ms, writer.sale.hold_ms_of(purchase)) {
            (0, only_ms) | (only_ms, 0) => only_ms,
            (shortest_ms, own_ms) => shortest_ms.min(own_ms),
        };
    }
    let ids = purchases.first().map(Purchase::ids).unwrap_or_default();
    let mut budget = Budget::for_lines(lines.len());
    let mut statuses = SmallVec::<[Status; 16]>::new();
    let mut all_found = SmallVec::<[Found; 4]>::from_elem(Found::default(), lines.len());
    for (number, (line, purchase)) in lines.iter_mut().zip(purchases).enumerate() {
        let found = &mut all_found[number];
        statuses.push(
            match line.as_mut().map(|writer| writer.decide_purchase(purchase, &ids, found, &mut budget)) {
                Some(Status::Queued) => Status::Conflict,
                Some(status) => status,
                None => other(number),
            },
        );
    }
    let (status, refuser) = Status::of_cart(&statuses);
    let mut outcome = Outcome { refuser, ..Outcome::of(status) };
    if status == Status::Ok {
        lines.iter().flatten().try_for_each(SaleWriter::may_buy)?;
        outcome.moved = purchases.iter().map(|purchase| purchase.quantity).sum();
    }
    for ((line, purchase), found) in lines.iter_mut().zip(purchases).zip(&mut all_found) {
        let Some(writer) = line else { continue };
        if status == Status::Ok {
            writer.store(purchase, &ids, found, Standing::served(hold_ms, writer.now_ms), &budget);
        }
        writer.serve(&mut budget);
    }
    Ok(outcome)
}
