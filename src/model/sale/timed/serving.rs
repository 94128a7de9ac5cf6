//! Making the draw, giving queued orders their units, and emptying the queue at `END`.

use super::pace::{Budget, STEP};
use crate::codec::limits::NEVER;
use crate::model::sale::changes::Notice;
use crate::model::sale::effect::SaleEffect;
use crate::model::sale::order::{SALES_HOLD, Standing, State};
use crate::model::sale::state::Sale;
use crate::model::sale::store::position::Position;
use crate::model::sale::writer::SaleWriter;

impl Sale {
    /// The first queued order that wants at most `units`: its cursor, and how many it wants.
    fn first_queued_up_to(&self, units: u64) -> Option<(u64, u64)> {
        self.queue()?.list.first_up_to(units).map(|(key, quantity)| (key.arrival, quantity))
    }

    /// The cursor of the next order, if what is available covers it. The next is the first that the
    /// sale could still serve, should every hold end unpaid.
    fn servable(&self) -> Option<u64> {
        self.queue().filter(|queue| queue.list.has_any_up_to(self.available()))?;
        let (cursor, quantity) = self.first_queued_up_to(self.inventory.available_without_holds())?;
        (quantity <= self.available()).then_some(cursor)
    }

    pub(crate) fn queue_due_ms(&self) -> u64 {
        let settings = &self.settings;
        if self.awaits_draw() || (!settings.paused && self.servable().is_some()) {
            settings.start_ms
        } else if self.queue_len() != 0 && settings.end_ms != 0 {
            settings.end_ms
        } else {
            NEVER
        }
    }
}

impl SaleWriter<'_> {
    /// Comes before any other change, so that nothing can slip in between `START` and the draw.
    #[inline]
    pub(crate) fn draw_if_due(&mut self) {
        if self.sale.awaits_draw() && self.now_ms >= self.sale.settings.start_ms && !self.is_stopped {
            self.commit(&SaleEffect::Draw, Notice::Draw);
        }
    }

    /// Makes the draw if it is due, and serves the queue as far as the units and the budget go.
    #[inline(always)]
    pub(crate) fn serve(&mut self, budget: &mut Budget) {
        if self.sale.queue().is_some() && !self.is_stopped {
            self.serve_queue(budget);
        }
    }

    #[inline(never)]
    fn serve_queue(&mut self, budget: &mut Budget) {
        self.draw_if_due();
        while budget.serves != 0
            && self.sale.settings.closed_status(self.now_ms).is_none()
            && let Some(position) = self.sale.servable().and_then(|cursor| self.sale.log.position_at(cursor))
        {
            self.give_units(position);
            budget.serves -= 1;
        }
    }

    fn give_units(&mut self, position: Position) {
        let hold_ms = match self.sale.log.get(position).stamp_ms() {
            SALES_HOLD => self.sale.settings.hold_ms,
            own_ms => own_ms,
        };
        self.move_order(position, Standing::served(hold_ms, self.now_ms));
    }

    /// After `END` no order waits for units to gather: each is served if it fits, and otherwise expires.
    pub(crate) fn empty_some_of_queue(&mut self) {
        for _ in 0..STEP {
            let Some((cursor, quantity)) = self.sale.first_queued_up_to(u64::MAX) else { return };
            let Some(position) = self.sale.log.position_at(cursor) else { return };
            if !self.sale.settings.paused && quantity <= self.sale.available() {
                self.give_units(position);
            } else {
                self.move_order(position, Standing::new(State::Expired, self.now_ms));
            }
        }
    }
}
