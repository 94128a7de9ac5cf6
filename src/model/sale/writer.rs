//! One command's hold on one sale. Each step here changes the sale and records the effect, the event and
//! the keyspace event that go with the change. The operations in the files beside it decide on the steps.

use super::buyers::Lookup;
use super::changes::{Changes, Notice};
use super::effect::SaleEffect;
use super::event::{Event, EventKind};
use super::order::{Edit, Mark, Order, Standing, State};
use super::state::{Extras, Sale};
use super::store::index::{Id, Spot};
use super::store::position::Position;
use super::units::lists::UnitList;
use crate::model::error::RequestError;

pub struct SaleWriter<'a> {
    pub(super) sale: &'a mut Sale,
    pub(super) changes: &'a mut Changes,
    pub(super) now_ms: u64,
    /// Why nothing may be bought, if so.
    purchase_bar: Option<RequestError>,
    is_out_of_memory: bool,
    /// The background work is not keeping up, so a write that stores something must help with it.
    pub is_timer_behind: bool,
    /// The sale may have lost writes, so no hold expires, no queue is served and no draw is made.
    pub is_stopped: bool,
}

impl<'a> SaleWriter<'a> {
    #[inline]
    pub fn new(sale: &'a mut Sale, changes: &'a mut Changes, now_ms: u64) -> Self {
        Self {
            sale,
            changes,
            now_ms,
            purchase_bar: None,
            is_out_of_memory: false,
            is_timer_behind: false,
            is_stopped: false,
        }
    }

    /// Makes whatever would take units, or join the queue, fail with `error`. `OutOfMemory` also stops
    /// the cancel of an unknown order. Repeats, refusals and the settling of real orders go on.
    pub fn bar(&mut self, error: RequestError) {
        self.purchase_bar = self.purchase_bar.or(Some(error));
        self.is_out_of_memory |= error == RequestError::OutOfMemory;
    }

    #[inline]
    pub fn sale(&self) -> &Sale {
        self.sale
    }

    /// Appends up to `most` of the oldest events that wait to `Changes::events`, but none of a round after
    /// `safe_round`, and gives how many. They stay in the sale until `dequeue`.
    pub fn copy_safe_events(&mut self, safe_round: u64, most: usize) -> u64 {
        let Some(backlog) = self.sale.extras.as_mut().and_then(|extras| extras.backlog.as_mut()) else {
            return 0;
        };
        backlog.copy_up_to(safe_round, most as u64, &mut self.changes.events)
    }

    /// That many of the oldest events that wait have reached the stream.
    pub fn dequeue(&mut self, count: usize) {
        let effect = SaleEffect::Dequeue(self.sale.waiting_events().min(count as u64));
        if effect == SaleEffect::Dequeue(0) {
            return;
        }
        // Events that were only on their way are not visible in the sale, so nobody is notified of them.
        if self.sale.backlog_len() != 0 {
            self.changes.notify(Notice::Backlog);
        }
        self.changes.begun_payload().push(&effect);
        self.sale.apply_unchecked(&effect, None);
    }

    pub fn mark_stream_as_unreachable(&mut self) {
        if self.sale.waiting_events() != self.sale.backlog_len() {
            self.commit(&SaleEffect::StreamUnreachable, Notice::Backlog);
        }
    }

    /// Keeps an event that could not be sent.
    pub fn enqueue(&mut self, event: &Event) {
        self.commit(&SaleEffect::Enqueue(*event), Notice::Backlog);
    }

    #[inline]
    pub(super) fn may_buy(&self) -> Result<(), RequestError> {
        self.purchase_bar.map_or(Ok(()), Err)
    }

    pub(super) fn may_store_unknown_order(&self) -> Result<(), RequestError> {
        if self.is_out_of_memory { Err(RequestError::OutOfMemory) } else { self.may_store() }
    }

    #[inline]
    pub(super) fn may_store(&self) -> Result<(), RequestError> {
        if self.sale.log.is_nearly_full() { Err(RequestError::SaleFull) } else { Ok(()) }
    }

    /// For an effect that names nothing stored and has no event.
    pub(super) fn commit(&mut self, effect: &SaleEffect, notice: Notice) {
        self.commit_at(effect, None, notice);
    }

    fn commit_at(&mut self, effect: &SaleEffect, found: Option<Position>, notice: Notice) {
        debug_assert_eq!(self.sale.check(effect, found), Ok(()));
        self.changes.record(effect, notice);
        self.sale.apply_unchecked(effect, found);
    }

    /// Sells units with no order to show for them. `order` has an empty id.
    #[inline(always)]
    pub(super) fn sell(&mut self, order: Order, buyer: Option<&Lookup>) {
        let effect = SaleEffect::Sell { buyer: order.buyer, quantity: order.quantity, at_ms: self.now_ms };
        debug_assert_eq!(self.sale.check(&effect, None), Ok(()));
        self.changes.record(&effect, Notice::Order(EventKind::Sold));
        self.sale.sell(buyer, order.quantity, self.now_ms);
        if self.sale.settings.has_stream() {
            let event = Event { order: None, ..Event::of(EventKind::Sold, &order, self.now_ms) };
            publish(&mut self.sale.extras, self.changes, &event);
        }
    }

    /// `spot` is that of the order's id.
    #[inline(always)]
    pub(super) fn place(&mut self, order: Order, spot: Spot, buyer: Option<&Lookup>, units: UnitList) {
        let (effect, kind) = (SaleEffect::Place(order, units), EventKind::reaching(order.state));
        // Borrowed from the effect, which spares a copy.
        let SaleEffect::Place(order, units) = &effect else { return };
        debug_assert_eq!(self.sale.check(&effect, self.sale.find_order(Id::new(order.id))), Ok(()));
        self.changes.record(&effect, Notice::Order(kind));
        self.sale.place(order, spot, buyer, units);
        // A cancel that overtook its purchase moved no units, so workers need not hear of it.
        if self.sale.settings.has_stream() && order.quantity != 0 {
            let names = self.sale.names_in_event(order.state, units);
            let event = Event { units: names.list(), ..Event::of(kind, order, self.now_ms) };
            publish(&mut self.sale.extras, self.changes, &event);
        }
    }

    pub(super) fn move_order(&mut self, position: Position, mut to: Standing) {
        let record = self.sale.log.get(position);
        let Some(from) = record.state() else { return };
        let kind = match (from, to.state) {
            (State::Held, State::Held) => Some(EventKind::Extended),
            (State::Expired, State::Expired) => None,
            (_, state) => Some(EventKind::reaching(state)),
        };
        if self.sale.spends_units_in(from) {
            to.mark = Mark::NoRestock;
        }
        let units = self.sale.units_after_move(position, to.state);
        let effect = SaleEffect::Move { id: record.id(), to, units: units.clone() };
        debug_assert_eq!(self.sale.check(&effect, Some(position)), Ok(()));
        self.changes.record(&effect, kind.map_or(Notice::Late, Notice::Order));
        if let Some(kind) = kind.filter(|_| self.sale.settings.has_stream())
            && let Some(order) = self.sale.log.order(position)
        {
            let moved = Order { state: to.state, mark: to.mark, stamp_ms: to.stamp_ms, ..order };
            let names = self.sale.names_in_event(to.state, &units);
            let mut event = Event { units: names.list(), ..Event::of(kind, &moved, self.now_ms) };
            if !from.has_units() {
                // It had no units to lose.
                (event.from, event.no_restock) = (Some(from), false);
            }
            publish(&mut self.sale.extras, self.changes, &event);
        }
        self.sale.move_order(position, to, &units);
    }

    /// Changes the quantity of the order `id`, to one that is not 0, and gives it `units`.
    pub(super) fn edit_order(&mut self, id: &[u8], position: Position, edit: Edit, units: UnitList) {
        let (at_ms, kind) = (self.now_ms, EventKind::Amended);
        self.commit_at(&SaleEffect::Amend { id, edit, at_ms, units }, Some(position), Notice::Order(kind));
        if let Some(order) = self.sale.log.order(position).filter(|_| self.sale.settings.has_stream()) {
            let (amendment, from) = (Some((edit.delta, edit.id)), Some(order.state));
            let no_restock = edit.no_restock || self.sale.spends_units_in(order.state);
            let names = self.sale.names_in_event(order.state, &self.sale.units_of(position));
            let event =
                Event { amendment, no_restock, from, units: names.list(), ..Event::of(kind, &order, at_ms) };
            publish(&mut self.sale.extras, self.changes, &event);
        }
    }

    /// Ends the order `id` by an edit that gives back all its units.
    pub(super) fn end_by_edit(&mut self, id: &[u8], position: Position, edit: Edit, state: State) {
        let notice = Notice::Order(EventKind::reaching(state));
        self.commit_at(&SaleEffect::RememberEdit { id, edit }, Some(position), notice);
        self.move_order(position, Standing::ended(state, edit.no_restock, self.now_ms));
    }

    /// `found` is where the order is, if it is stored.
    pub(super) fn import_order(&mut self, order: Order, found: Option<Position>, units: UnitList) {
        self.commit_at(&SaleEffect::Import(order, units), found, Notice::Import);
    }

    /// Forgets an order or a restock.
    pub(super) fn forget(&mut self, position: Position) {
        let record = self.sale.log.get(position);
        let forget =
            if record.state().is_some() { SaleEffect::ForgetOrder } else { SaleEffect::ForgetRestock };
        let effect = forget(record.id());
        debug_assert_eq!(self.sale.check(&effect, Some(position)), Ok(()));
        self.changes.record(&effect, Notice::Forget);
        self.sale.forget(position);
    }
}

/// Takes a part of the sale, so that the event can borrow from another.
fn publish(extras: &mut Option<Box<Extras>>, changes: &mut Changes, event: &Event) {
    if changes.round == 0 && extras.as_ref().is_none_or(|extras| extras.backlog.is_none()) {
        return changes.events.push(event);
    }
    let backlog = extras.get_or_insert_default().backlog.get_or_insert_default();
    if changes.round != 0 && backlog.enter_round(changes.round) {
        changes.waiting.first_of_round = Some(changes.round);
    }
    if backlog.is_stream_unreachable {
        changes.notify(Notice::Backlog);
    }
    changes.waiting.count += 1;
    SaleEffect::write_deferred(backlog.push(event), changes.begun_payload().body());
}
