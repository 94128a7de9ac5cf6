//! The only code that changes a sale. It has no clock and no policy, and checks before it changes.

use super::{Order, Sale, SaleEffect, Settings, State, Totals};
use crate::model::limits::MAX_UNITS;
use crate::model::payload::{Kind, Value};
use crate::model::store::{NewRecord, Position};
use crate::model::wire::{Invalid, Reader, Write, ensure};

impl Value for Sale {
    const NEW: Kind = Kind::NewSale;
    const CHANGES: Kind = Kind::SaleChanges;
    type Effect<'a> = SaleEffect<'a>;

    fn write_origin(&self, out: &mut Vec<u8>) {
        out.number(self.stock);
        self.settings.write(out);
    }

    fn read_origin(input: &mut Reader) -> Result<Self, Invalid> {
        Ok(Self::new(input.units()?, Settings::read(input)?))
    }

    fn history(&self, emit: &mut dyn FnMut(&SaleEffect)) {
        let mut unlisted = self.totals.sold;
        for (_, record) in self.log.records_from(0) {
            if let Some(order) = record.order() {
                unlisted -= Totals::of(order.state, order.quantity).sold;
                emit(&SaleEffect::Place(order));
            } else if let Some(delta) = record.restock_delta() {
                emit(&SaleEffect::RememberRestock { id: record.id(), delta, at_ms: record.stamp_ms() });
            }
        }
        for (_, account) in self.buyers.accounts_from(0) {
            let quantity = account.unlisted(&self.log);
            if quantity != 0 {
                unlisted -= quantity;
                emit(&SaleEffect::Sell { buyer: Some(&account.id), quantity, at_ms: account.unlisted_ms });
            }
        }
        if unlisted != 0 {
            emit(&SaleEffect::Sell { buyer: None, quantity: unlisted, at_ms: 0 });
        }
        self.backlog.events().for_each(|event| emit(&SaleEffect::Queue(event)));
    }

    fn apply(&mut self, effect: &SaleEffect) -> Result<(), Invalid> {
        match *effect {
            SaleEffect::Configure(ref settings) => {
                self.settings.clone_from(settings);
                self.sweep.reconsider();
            }
            SaleEffect::Restock { id, delta, at_ms } => {
                let stock = self.stock.checked_add_signed(delta);
                let stock = stock.filter(|stock| (self.totals.taken()..=MAX_UNITS).contains(stock));
                let stock = stock.ok_or(Invalid("a restock is out of range"))?;
                self.remember_restock(id, delta, at_ms)?;
                self.stock = stock;
            }
            SaleEffect::RememberRestock { id, delta, at_ms } => self.remember_restock(id, delta, at_ms)?,
            SaleEffect::Sell { buyer, quantity, at_ms } => self.sell(buyer, quantity, at_ms)?,
            SaleEffect::Place(ref order) => self.place(order)?,
            SaleEffect::Move { id, state, stamp_ms } => self.move_order(id, state, stamp_ms)?,
            SaleEffect::ForgetOrder(id) => self.forget_order(id)?,
            SaleEffect::ForgetRestock(id) => {
                let position = self.find(&self.restocks, id).ok_or(Invalid("a restock is unknown"))?;
                self.restocks.remove(self.restocks.hash(id), position.bits());
                self.log.remove(position);
            }
            SaleEffect::ForgetBuyer(id) => {
                ensure(self.buyers.forget(&self.log, id), "a buyer cannot be forgotten")?
            }
            SaleEffect::Queue(ref event) => self.backlog.push(event),
            SaleEffect::Dequeue(count) => {
                ensure(count <= self.backlog.len(), "more events are sent than are queued")?;
                (0..count).for_each(|_| self.backlog.pop());
            }
        }
        Ok(())
    }

    fn heap_bytes(&self) -> usize {
        self.settings.stream.len()
            + self.log.heap_bytes()
            + self.orders.heap_bytes()
            + self.restocks.heap_bytes()
            + self.buyers.heap_bytes()
            + self.backlog.heap_bytes()
    }
}

impl Sale {
    fn remember_restock(&mut self, id: &[u8], delta: i64, at_ms: u64) -> Result<(), Invalid> {
        ensure(delta != 0, "a restock is of nothing")?;
        ensure(!self.log.is_full(), "a sale is too large")?;
        ensure(self.find(&self.restocks, id).is_none(), "a restock is there twice")?;
        let position = self.log.append(&NewRecord::restock(id, delta, at_ms));
        self.restocks.insert(self.restocks.hash(id), position.bits());
        self.sweep.note(at_ms);
        Ok(())
    }

    fn sell(&mut self, buyer: Option<&[u8]>, quantity: u64, at_ms: u64) -> Result<(), Invalid> {
        ensure(quantity != 0, "a purchase is of nothing")?;
        ensure(quantity <= self.available(), "more is taken than is in stock")?;
        self.totals.sold += quantity;
        if let Some(id) = buyer {
            self.buyers.sell(&self.log, id, quantity, at_ms);
            self.sweep.note(at_ms);
        }
        Ok(())
    }

    fn place(&mut self, order: &Order) -> Result<(), Invalid> {
        let is_early_cancel = order.state == State::Cancelled && order.buyer.is_none();
        ensure(order.quantity != 0 || is_early_cancel, "a purchase is of nothing")?;
        ensure(
            Totals::of(order.state, order.quantity).taken() <= self.available(),
            "more is taken than is in stock",
        )?;
        ensure(!self.log.is_full(), "a sale is too large")?;
        let hash = self.orders.hash(order.id);
        ensure(self.find_hashed(&self.orders, hash, order.id).is_none(), "an order is there twice")?;
        let position = self.buyers.place(&mut self.log, order);
        self.orders.insert(hash, position.bits());
        self.totals.add(order.state, order.quantity);
        if order.state != State::Held {
            self.sweep.note(order.stamp_ms);
        }
        Ok(())
    }

    fn position_of(&self, id: &[u8]) -> Result<Position, Invalid> {
        self.find(&self.orders, id).ok_or(Invalid("an order is unknown"))
    }

    fn move_order(&mut self, id: &[u8], state: State, stamp_ms: u64) -> Result<(), Invalid> {
        let position = self.position_of(id)?;
        let order = self.log.get(position).order().filter(|order| order.state.may_become(state));
        let order = order.ok_or(Invalid("an order cannot move to that state"))?;
        self.totals.transfer(order.state, state, order.quantity);
        self.buyers.transfer(&self.log, &order, state);
        self.log.set_state(position, state, stamp_ms);
        if state != State::Held {
            self.sweep.note(stamp_ms);
        }
        Ok(())
    }

    fn forget_order(&mut self, id: &[u8]) -> Result<(), Invalid> {
        let position = self.position_of(id)?;
        ensure(self.log.get(position).deadline_ms().is_none(), "a held order cannot be forgotten")?;
        if let Some(unlisted_ms) = self.buyers.detach(&mut self.log, position, self.settings.limit != 0) {
            self.sweep.note(unlisted_ms);
        }
        self.orders.remove(self.orders.hash(id), position.bits());
        self.log.remove(position);
        Ok(())
    }
}
