//! A sale as a snapshot, and as the target of stored and replicated effects.

use std::mem;

use super::encode::SaleEffect;
use super::validate::RecordId;
use crate::codec::limits::{MAX_ORDER_UNITS, MAX_RECORD_NUMBER};
use crate::codec::payload::{Effect, Kind, Persistent};
use crate::codec::wire::{Invalid, Reader, Write};
use crate::model::sale::queue::Queue;
use crate::model::sale::settings::Settings;
use crate::model::sale::state::{Extras, Sale};
use crate::model::sale::totals::{Inventory, StockCount, Totals};
use crate::model::sale::units::lists::UnitList;
use crate::model::sale::units::owners::Retirement;
use crate::model::sale::units::table::Units;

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
                emit(&SaleEffect::Place(order, self.units_of(found.position)));
                self.log.edits(found.position).for_each(|edit| emit(&SaleEffect::RememberEdit { id, edit }));
            } else if let Some(delta) = found.record.restock_delta() {
                emit(&SaleEffect::RememberRestock { id, delta, at_ms: found.record.stamp_ms() });
            }
        }
        skip_to(self.log.next_number(), emit);
        steps.for_each(|(_, step)| emit(&step));
        sold
    }

    /// What the buyers' stored orders do not tell. Gives the sold units that it accounts for.
    fn buyers_history(&self, emit: &mut dyn FnMut(&SaleEffect)) -> u64 {
        let (buyers, log, mut sold) = (&self.buyers, &self.log, 0);
        for (number, account) in buyers.accounts_from(0) {
            let (buyer, quantity, used) = (&*account.id, account.orderless(log), buyers.account_use(number));
            if quantity != 0 {
                sold += quantity;
                emit(&SaleEffect::Sell { buyer: Some(buyer), quantity, at_ms: account.orderless_ms() });
            }
            if self.period().is_some()
                && (quantity != 0 || used != buyers.use_shown_by(log, account.orders(log)))
            {
                emit(&SaleEffect::SetPeriodUse { buyer, used });
            }
        }
        sold
    }
}

/// The rows, and the units that no stored order accounts for.
fn units_history(units: &Units, emit: &mut dyn FnMut(&SaleEffect)) {
    emit(&SaleEffect::NameUnits(units.kind));
    for (id, row) in units.rows() {
        let names = units.names_of(row);
        emit(&SaleEffect::AddUnits { id, names: names.list().expect("a row has units") });
    }
    for first in (0..units.len()).step_by(MAX_ORDER_UNITS as usize) {
        let mut lists = <[UnitList; Retirement::ALL.len()]>::default();
        for unit in (first..units.len()).take(MAX_ORDER_UNITS as usize) {
            units.retirement_of(unit).inspect(|&retirement| lists[retirement as usize].push(unit));
        }
        let retired = Retirement::ALL.into_iter().zip(lists).filter(|(_, list)| !list.is_empty());
        retired.for_each(|(retirement, list)| emit(&SaleEffect::Retire(retirement, list)));
    }
}

impl Persistent for Sale {
    const NEW: Kind = Kind::NewSale;
    const CHANGES: Kind = Kind::SaleChanges;
    type Effect<'a> = SaleEffect<'a>;

    fn write_origin(&self, out: &mut Vec<u8>) {
        out.number(if self.units().is_some() { 0 } else { self.stock() });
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
        self.period().inspect(|&period| emit(&SaleEffect::SetPeriod(period)));
        self.units().inspect(|units| units_history(units, emit));
        let orderless = self.totals().sold - self.log_history(emit) - self.buyers_history(emit);
        let has_names = self.units().is_some();
        if orderless != 0 && !has_names {
            emit(&SaleEffect::Sell { buyer: None, quantity: orderless, at_ms: 0 });
        }
        let (total, lost, count) = (self.inventory.total, self.lost(), self.count());
        if count != StockCount::default() || (!has_names && (total, lost) != (self.stock(), 0)) {
            emit(&SaleEffect::SetStock { total, lost, count });
        }
        self.backlog().for_each(|event| emit(&SaleEffect::Defer(event)));
        if self.backlog_len() != 0 {
            emit(&SaleEffect::StreamUnreachable);
        }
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
            let record_id = RecordId::of(&effect).filter(|_| !matches!(effect, SaleEffect::Place(..)));
            self.apply_unchecked(&effect, record_id.and_then(|record_id| self.locate(record_id)));
        }
        Ok(())
    }

    fn heap_bytes(&self) -> usize {
        let of_extras = |extras: &Extras| size_of::<Extras>() + extras.restocks.heap_bytes();
        self.settings.stream.len()
            + self.log.heap_bytes()
            + self.orders.heap_bytes()
            + self.buyers.heap_bytes()
            + self.waiting().map_or(0, |backlog| size_of_val(backlog) + backlog.heap_bytes())
            + self.units().map_or(0, Units::heap_bytes)
            + self.queue().map_or(0, |queue| size_of::<Queue>() + queue.list.heap_bytes())
            + self.extras.as_deref().map_or(0, of_extras)
    }
}
