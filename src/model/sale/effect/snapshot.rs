//! A sale as a snapshot, and as the target of stored and replicated effects.

use std::mem;

use super::encode::SaleEffect;
use super::validate::RecordId;
use crate::codec::limits::MAX_RECORD_NUMBER;
use crate::codec::payload::{Effect, Kind, Persistent};
use crate::codec::wire::{Invalid, Reader, Write};
use crate::model::sale::queue::Queue;
use crate::model::sale::settings::Settings;
use crate::model::sale::state::{Extras, Sale};
use crate::model::sale::totals::{Inventory, StockCount, Totals};

impl Sale {
    /// A sale as its origin describes it: with only the settings that format 1 has.
    pub(crate) fn from_origin(stock: u64, settings: Settings) -> Self {
        Self { inventory: Inventory { total: stock, ..Inventory::default() }, settings, ..Self::default() }
    }

    /// The log's records, and the two steps of a draw at their places among them. Gives the sold units.
    fn log_history(&self, emit: &mut dyn FnMut(&SaleEffect)) -> u64 {
        let steps = self.draw().into_iter().flat_map(|draw| {
            let made = draw.entries_until.map(|cursor| (cursor, SaleEffect::Draw));
            [(draw.entries_from, SaleEffect::OpenDraw(draw.seed))].into_iter().chain(made)
        });
        let (mut steps, mut sold) = (steps.peekable(), 0);
        let mut next_number = 1;
        let mut skip_to = |number: u64, emit: &mut dyn FnMut(&SaleEffect)| {
            if mem::replace(&mut next_number, number + 1) != number {
                emit(&SaleEffect::SkipTo(number.min(MAX_RECORD_NUMBER)));
            }
        };
        for (number, found) in self.log.numbered_from(0).filter(|(_, found)| !found.record.is_removed()) {
            skip_to(number, emit);
            while let Some((_, step)) = steps.next_if(|(cursor, _)| *cursor <= found.cursor) {
                emit(&step);
            }
            let id = found.record.id();
            if let Some(order) = self.log.order(found.position) {
                sold += Totals::of((order.state, order.quantity)).sold;
                emit(&SaleEffect::Place(order));
                self.log.edits(found.position).for_each(|edit| emit(&SaleEffect::RememberEdit { id, edit }));
            } else if let Some(delta) = found.record.restock_delta() {
                emit(&SaleEffect::RememberRestock { id, delta, at_ms: found.record.stamp_ms() });
            }
        }
        skip_to(self.log.next_number(), emit);
        steps.for_each(|(_, step)| emit(&step));
        sold
    }
}

impl Persistent for Sale {
    const NEW: Kind = Kind::NewSale;
    const CHANGES: Kind = Kind::SaleChanges;
    type Effect<'a> = SaleEffect<'a>;

    fn write_origin(&self, out: &mut Vec<u8>) {
        out.number(self.stock());
        self.settings.write(out);
    }

    fn read_origin(input: &mut Reader) -> Result<Self, Invalid> {
        Ok(Self::from_origin(input.units()?, Settings::read(input)?))
    }

    fn history(&self, emit: &mut dyn FnMut(&SaleEffect)) {
        let Settings { late_ms, max_queue, .. } = self.settings;
        if (late_ms, max_queue) != (0, 0) {
            emit(&SaleEffect::ConfigureMore { late_ms, max_queue });
        }
        let mut orderless = self.totals().sold - self.log_history(emit);
        for (_, account) in self.buyers.accounts_from(0) {
            let quantity = account.orderless(&self.log);
            if quantity != 0 {
                orderless -= quantity;
                emit(&SaleEffect::Sell { buyer: Some(&account.id), quantity, at_ms: account.orderless_ms() });
            }
        }
        if orderless != 0 {
            emit(&SaleEffect::Sell { buyer: None, quantity: orderless, at_ms: 0 });
        }
        let (total, lost, count) = (self.inventory.total, self.lost(), self.count());
        if (total, lost, count) != (self.stock(), 0, StockCount::default()) {
            emit(&SaleEffect::SetStock { total, lost, count });
        }
        self.backlog().for_each(|event| emit(&SaleEffect::Enqueue(event)));
    }

    fn apply(&mut self, effect: &SaleEffect) -> Result<(), Invalid> {
        let found = RecordId::of(effect).and_then(|record_id| self.locate(record_id));
        self.check(effect, found).map(|()| self.apply_unchecked(effect, found))
    }

    fn replay_all_or_none(&mut self, mut effects: Reader) -> Result<(), Invalid> {
        if effects.is_empty() {
            return Ok(());
        }
        let mut rest = effects;
        let first = SaleEffect::read(&mut rest)?;
        if rest.is_empty() {
            return self.apply(&first);
        }
        self.check_all(effects)?;
        while !effects.is_empty() {
            let effect = SaleEffect::read(&mut effects)?;
            // A new order is known not to be there.
            let record_id = RecordId::of(&effect).filter(|_| !matches!(effect, SaleEffect::Place(_)));
            self.apply_unchecked(&effect, record_id.and_then(|record_id| self.locate(record_id)));
        }
        Ok(())
    }

    fn heap_bytes(&self) -> usize {
        let of_extras = |extras: &Extras| {
            size_of::<Extras>() + extras.restocks.heap_bytes() + extras.backlog.heap_bytes()
        };
        self.settings.stream.len()
            + self.log.heap_bytes()
            + self.orders.heap_bytes()
            + self.buyers.heap_bytes()
            + self.queue().map_or(0, |queue| size_of::<Queue>() + queue.list.heap_bytes())
            + self.extras.as_deref().map_or(0, of_extras)
    }
}
