//! The work that falls due with time, and the share of it that writes do when the timer cannot keep up.

use super::pace::{Budget, STEP};
use super::state::Sale;
use super::writer::SaleWriter;

/// A background step that comes this long after a hold's deadline shows that the server is flooded.
const LATE_STEP_MS: u64 = 50;

impl Sale {
    /// When `do_due_work` next has something to do, or `NEVER`. Ask again if the clock steps back.
    #[inline]
    pub fn next_due_ms(&self, now_ms: u64) -> u64 {
        let due_ms = self.log.earliest_deadline_ms().min(self.sweep_due_ms(now_ms));
        if self.queue.is_some() { due_ms.min(self.queue_due_ms()) } else { due_ms }
    }
}

impl SaleWriter<'_> {
    /// One short step of each kind of work that is due.
    pub fn do_due_work(&mut self) {
        let now_ms = self.now_ms;
        let is_late = self.sale.has_overdue(now_ms.saturating_sub(LATE_STEP_MS));
        self.draw_if_due();
        self.expire_some(STEP);
        if !self.sale.settings.has_ended(now_ms) {
            self.serve(&mut Budget::for_lines(1));
        } else if !self.sale.has_overdue(now_ms) {
            // Only now, so that no order expires for want of units that overdue holds still have.
            self.empty_some_of_queue();
        }
        self.forget_some(2 * STEP);
        self.sale.pace.is_behind =
            is_late || self.sale.has_overdue(now_ms) || self.sale.sweep_due_ms(now_ms) <= now_ms;
    }

    /// For a write that has stored something, and so made work for later. However many such writes come
    /// between two turns of the timer, they clear more than they make.
    #[inline]
    pub(super) fn help_if_behind(&mut self, budget: &Budget) {
        if self.sale.pace.is_behind {
            self.help(budget);
        }
    }

    #[cold]
    fn help(&mut self, budget: &Budget) {
        if self.sale.has_overdue(self.now_ms) {
            self.expire_on_the_way(budget);
        }
        let step = self.sale.pace.step(budget, self.now_ms);
        let work = self.forget_some(step);
        self.sale.pace.count(work);
    }

    pub(super) fn expire_on_the_way(&mut self, budget: &Budget) {
        let step = self.sale.pace.step(budget, self.now_ms);
        let expired = self.expire_some(step);
        self.sale.pace.count(expired);
    }
}
