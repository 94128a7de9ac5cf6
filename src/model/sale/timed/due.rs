//! The work that falls due with time, and the share of it that writes do when the timer cannot keep up.

use super::pace::{Budget, Pace, STEP};
use crate::model::sale::state::Sale;
use crate::model::sale::writer::SaleWriter;

impl Sale {
    /// When `do_due_work` next has something to do, or `NEVER`.
    #[inline]
    pub fn next_due_ms(&self, now_ms: u64) -> u64 {
        let due_ms = self.log.earliest_deadline_ms().min(self.sweep_due_ms(now_ms));
        if self.queue().is_some() { due_ms.min(self.queue_due_ms()) } else { due_ms }
    }

    /// A sale with one page has too few orders to need one, and is spared the memory.
    fn pace(&mut self) -> Option<&mut Pace> {
        (self.extras.is_some() || self.log.page_count() > 1)
            .then(|| &mut self.extras.get_or_insert_default().pace)
    }
}

impl SaleWriter<'_> {
    /// One short step of each kind of work that is due.
    pub fn do_due_work(&mut self) {
        if self.is_stopped {
            return;
        }
        let now_ms = self.now_ms;
        self.draw_if_due();
        self.expire_some(STEP);
        if !self.sale.settings.has_ended(now_ms) {
            self.serve(&mut Budget::for_lines(1));
        } else if !self.sale.has_overdue(now_ms) {
            // Only now, so that no order expires for want of units that overdue holds still have.
            self.empty_some_of_queue();
        }
        self.forget_some(2 * STEP);
    }

    /// For a write that has stored something, and so made work for later. However many such writes come
    /// between two turns of the timer, they clear more than they make.
    #[inline]
    pub(crate) fn catch_up_if_behind(&mut self, budget: &Budget) {
        if self.is_timer_behind {
            self.catch_up(budget);
        }
    }

    #[cold]
    fn catch_up(&mut self, budget: &Budget) {
        if self.sale.has_overdue(self.now_ms) {
            self.expire_within_budget(budget);
        }
        self.work_within_budget(Self::forget_some, budget);
    }

    pub(crate) fn expire_within_budget(&mut self, budget: &Budget) {
        self.work_within_budget(Self::expire_some, budget);
    }

    /// `work` takes the most that it may do, and tells how much it did.
    fn work_within_budget(&mut self, work: fn(&mut Self, usize) -> usize, budget: &Budget) {
        let step = self.sale.pace().map_or(budget.step, |pace| pace.step(budget, self.now_ms));
        let done = work(self, step);
        if let Some(pace) = self.sale.pace() {
            pace.count(done);
        }
    }
}
