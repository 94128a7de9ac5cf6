//! The only code that changes what a sale stores. It has no clock and no policy, and trusts that each
//! effect was decided on this sale or has passed `check`.
//!
//! A command has found and hashed its order already, so it calls the function for its effect directly.

use super::encode::SaleEffect;
use crate::model::sale::backlog::Backlog;
use crate::model::sale::buyers::Lookup;
use crate::model::sale::order::{Edit, Mark, Order, Standing, State};
use crate::model::sale::queue::Draw;
use crate::model::sale::settings::Settings;
use crate::model::sale::state::Sale;
use crate::model::sale::store::index::{Hashed, Id, Spot};
use crate::model::sale::store::position::Position;
use crate::model::sale::store::record::NewRecord;
use crate::model::sale::timed::sweep::Sweep;
use crate::model::sale::units::handover::Handover;
use crate::model::sale::units::owners::Retirement;
use crate::model::sale::units::table::Units;

impl Sale {
    /// `found` is where the order or restock that the effect names is.
    pub(crate) fn apply_unchecked(&mut self, effect: &SaleEffect, found: Option<Position>) {
        use SaleEffect::*;
        match (effect, found) {
            (Import(order, units), Some(position)) => {
                self.update_order(position, order.standing(), order.quantity, false, units)
            }
            (Place(order, units), _) | (Import(order, units), None) => {
                let (_, spot) = self.search(&self.orders, Id::new(order.id));
                self.place(order, spot, self.find_buyer(order.buyer).as_ref(), units);
            }
            (&Sell { buyer, quantity, at_ms }, _) => {
                if self.units().is_some() {
                    // `Retire` has counted them for the sale.
                    self.units_mut().sold_without_buyer -= quantity;
                    self.inventory.totals.sold -= quantity;
                }
                self.sell(self.find_buyer(buyer).as_ref(), quantity, at_ms)
            }
            (Move { to, units, .. }, Some(position)) => self.move_order(position, *to, units),
            (Amend { edit, at_ms, units, .. }, Some(position)) => self.amend(position, edit, *at_ms, units),
            (RememberEdit { edit, .. }, Some(position)) => {
                let quantity = self.log.units(position).map_or(0, |(_, quantity)| quantity);
                self.log.edit(position, quantity, Some(edit));
            }
            (ForgetOrder(_) | ForgetRestock(_), Some(position)) => self.forget(position),
            (Move { .. } | Amend { .. } | RememberEdit { .. } | ForgetOrder(_) | ForgetRestock(_), None) => {}
            (ForgetBuyer(id), _) => self.buyers.forget(&self.log, id),
            (Configure(settings), _) => self.configure(Settings::clone(settings)),
            (&ConfigureMore { late_ms, max_queue }, _) => {
                (self.settings.late_ms, self.settings.max_queue) = (late_ms, max_queue);
            }
            (&Restock { id, delta, at_ms }, _) => {
                self.inventory.total = self.inventory.total.saturating_add_signed(delta);
                self.remember_restock(id, delta, at_ms);
            }
            (&RememberRestock { id, delta, at_ms }, _) => self.remember_restock(id, delta, at_ms),
            (&SetStock { total, lost, count }, _) => {
                (self.inventory.total, self.inventory.lost) = (total, lost);
                self.extras.get_or_insert_default().count = count;
            }
            (&OpenDraw(seed), _) => {
                let draw = self::Draw { seed, entries_from: self.log.end_cursor(), entries_until: None };
                self.extras.get_or_insert_default().queue.get_or_insert_default().draw = Some(draw);
            }
            (SaleEffect::Draw, _) => {
                if let Some(draw) =
                    self.extras.as_mut().and_then(|extras| extras.queue.as_mut()?.draw.as_mut())
                {
                    draw.entries_until = Some(self.log.end_cursor());
                }
            }
            (&NameUnits(kind), _) => {
                self.extras.get_or_insert_default().units = Some(Box::new(Units::new(kind)))
            }
            (&AddUnits { id, names }, _) => {
                self.units_mut().add_row(id, names);
                self.inventory.total += names.count();
            }
            (Retire(retirement, units), _) => self.retire(*retirement, units),
            (&SetPeriod(period), _) => self.buyers.set_period(period),
            (&SetPeriodUse { buyer, used }, _) => {
                let buyer = self.buyers.find(&self.log, buyer);
                self.buyers.set_period_use(&self.log, &buyer, used);
            }
            (&SkipTo(number), _) => self.log.skip_to(number),
            (Defer(event), _) => _ = self.backlog_mut().push(event),
            (StreamUnreachable, _) => self.backlog_mut().is_stream_unreachable = true,
            (Enqueue(event), _) => {
                self.apply_unchecked(&Defer(*event), None);
                self.apply_unchecked(&StreamUnreachable, None);
            }
            (&Dequeue(count), _) if count < self.waiting_events() => self.backlog_mut().pop(count),
            (Dequeue(_), _) => self.extras.iter_mut().for_each(|extras| extras.backlog = None),
        }
    }

    fn backlog_mut(&mut self) -> &mut Backlog {
        self.extras.get_or_insert_default().backlog.get_or_insert_default()
    }

    /// For a copy, whose events would be mistaken for the original's. Every server makes its own copy, so
    /// this needs no effect.
    pub fn drop_stream(&mut self) {
        self.settings.stream = Box::default();
        self.extras.iter_mut().for_each(|extras| extras.backlog = None);
    }

    pub(crate) fn find_buyer<'a>(&self, id: Option<&'a [u8]>) -> Option<Lookup<'a>> {
        id.map(|id| self.buyers.find(&self.log, id))
    }

    /// Sets the settings that format 1 has.
    fn configure(&mut self, settings: Settings) {
        if settings.retain_ms != 0 {
            // What may be forgotten depends on the settings, so a new pass is due.
            self.extras.get_or_insert_default().sweep = Sweep { oldest_ms: 0, ..Sweep::default() };
        }
        let Settings { late_ms, max_queue, .. } = self.settings;
        self.settings = Settings { late_ms, max_queue, ..settings };
    }

    /// Something that `RETAIN` may forget has changed.
    #[inline]
    pub(crate) fn note_change(&mut self, at_ms: u64) {
        if self.settings.retain_ms != 0 {
            self.extras.get_or_insert_default().sweep.note(at_ms);
        }
    }

    fn remember_restock(&mut self, id: &[u8], delta: i64, at_ms: u64) {
        let position = self.log.append(&NewRecord::restock(id, delta, at_ms));
        let restocks = &mut self.extras.get_or_insert_default().restocks;
        restocks.insert(restocks.search(Hashed::of(id), |_| false).1, position.bits());
        self.note_change(at_ms);
    }

    #[inline]
    pub(crate) fn sell(&mut self, buyer: Option<&Lookup>, quantity: u64, at_ms: u64) {
        self.inventory.totals.sold += quantity;
        if let Some(buyer) = buyer {
            self.buyers.sell(&self.log, buyer, quantity, at_ms);
            self.note_change(at_ms);
        }
    }

    /// `spot` is that of the order's id.
    #[inline(always)]
    pub(crate) fn place(&mut self, order: &Order, spot: Spot, buyer: Option<&Lookup>, units: &[u32]) {
        let has_names = self.units().is_some();
        let position = self.buyers.place(&mut self.log, order, buyer, has_names);
        if has_names {
            self.hand_over(position, None, (order.state, units), false);
        }
        self.orders.insert(spot, position.bits());
        self.inventory.totals.add(order.state, order.quantity);
        if order.quantity != order.ordered {
            self.log.edit(position, order.quantity, None);
        }
        match order.state {
            State::Held => {}
            State::Queued => self.join_queue(order, position),
            _ => self.note_change(order.stamp_ms),
        }
    }

    fn join_queue(&mut self, order: &Order, position: Position) {
        let queue = self.extras.get_or_insert_default().queue.get_or_insert_default();
        queue.list.insert(queue.key(self.log.cursor_of(position), order.buyer), order.quantity as u32);
    }

    fn leave_queue(&mut self, position: Position) {
        let queue = &mut self.extras.get_or_insert_default().queue;
        if let Some(queue) = queue {
            queue.list.remove(queue.key(self.log.cursor_of(position), self.log.get(position).buyer()));
        }
        queue.take_if(|queue| queue.list.len() == 0 && queue.draw.is_none());
    }

    pub(crate) fn move_order(&mut self, position: Position, to: Standing, units: &[u32]) {
        let (_, quantity) = self.log.units(position).expect("only an order moves");
        self.update_order(position, to, quantity, to.mark == Mark::NoRestock, units);
    }

    fn amend(&mut self, position: Position, edit: &Edit, at_ms: u64, units: &[u32]) {
        let order = self.log.order(position).expect("only an order is amended");
        let quantity = order.quantity.saturating_add_signed(edit.delta);
        let to = Standing::new(order.state, order.deadline_ms().unwrap_or(at_ms));
        self.update_order(position, to, quantity, edit.no_restock, units);
        self.log.edit(position, quantity, Some(edit));
    }

    /// Gives a stored order this standing, quantity and units. With `no_restock`, those it gives up are lost.
    #[inline]
    fn update_order(
        &mut self,
        position: Position,
        to: Standing,
        quantity: u64,
        no_restock: bool,
        units: &[u32],
    ) {
        let from = self.log.units(position).expect("only an order is updated");
        if from.0 == State::Queued {
            self.leave_queue(position);
        }
        let has_names = self.units().is_some();
        self.inventory.transfer(from, (to.state, quantity), no_restock && !has_names);
        if has_names {
            self.hand_over(position, Some((from.0, &self.units_of(position))), (to.state, units), no_restock);
        }
        self.buyers.transfer(&self.log, position, from, (to.state, quantity));
        self.log.set_standing(position, to);
        if quantity != from.1 {
            self.log.edit(position, quantity, None);
        }
        if to.state != State::Held {
            self.note_change(to.stamp_ms);
        }
    }

    fn units_mut(&mut self) -> &mut Units {
        self.extras.as_mut().and_then(|extras| extras.units.as_mut()).expect("the sale has named units")
    }

    /// Moves named units to and from the order at `position`, and counts those that are lost.
    #[inline(never)]
    fn hand_over(
        &mut self,
        position: Position,
        from: Option<(State, &[u32])>,
        to: (State, &[u32]),
        no_restock: bool,
    ) {
        let old_slot = self.log.get(position).units_slot();
        let units = self.units_mut();
        let handover = Handover::new(units.kind, from, to, no_restock);
        units.hand_over(&handover, position);
        let slot = units.lists.replace(old_slot, to.1);
        self.log.set_units_slot(position, slot);
        self.inventory.lost += handover.lost_count();
    }

    fn retire(&mut self, retirement: Retirement, units: &[u32]) {
        self.units_mut().retire(units, retirement);
        if retirement == Retirement::Sold {
            self.units_mut().sold_without_buyer += units.len() as u64;
            self.inventory.totals.sold += units.len() as u64;
        } else {
            self.inventory.lost += units.len() as u64;
        }
    }

    /// The units of a sold order stay sold when it is forgotten.
    fn forget_units(&mut self, position: Position) {
        let record = self.log.get(position);
        let (slot, is_sold, listed) =
            (record.units_slot(), record.state() == Some(State::Sold), self.units_of(position));
        let units = self.units_mut();
        if is_sold {
            units.retire(&listed, Retirement::Sold);
        }
        units.lists.replace(slot, &[]);
    }

    /// Forgets an order or a restock.
    pub(crate) fn forget(&mut self, position: Position) {
        let record = self.log.get(position);
        let hash = Hashed::of(record.id());
        if record.state().is_none() {
            self.extras.get_or_insert_default().restocks.remove(hash, position.bits());
        } else {
            self.orders.remove(hash, position.bits());
            if self.units().is_some() {
                self.forget_units(position);
            }
            if let Some(orderless_ms) = self.buyers.detach(&mut self.log, position, self.settings.limit != 0)
            {
                self.note_change(orderless_ms);
            }
        }
        self.log.remove(position);
    }
}
