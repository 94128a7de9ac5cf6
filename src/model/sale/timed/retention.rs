//! Forgetting what has been unchanged for as long as `RETAIN` says.

use smallvec::SmallVec;

use super::pace::STEP;
use super::sweep::Progress;
use crate::codec::limits::NEVER;
use crate::model::sale::changes::Notice;
use crate::model::sale::effect::SaleEffect;
use crate::model::sale::order::State;
use crate::model::sale::state::Sale;
use crate::model::sale::store::page::Located;
use crate::model::sale::store::position::Position;
use crate::model::sale::writer::SaleWriter;

/// Passing over something that stays costs about this many times less than forgetting it.
const LOOKS_FOR_EACH: usize = 8;

impl Sale {
    #[inline]
    pub(crate) fn sweep_due_ms(&self, now_ms: u64) -> u64 {
        match (&self.extras, self.settings.retain_ms) {
            (Some(extras), retain_ms @ 1..) => extras.sweep.due_ms(retain_ms, now_ms),
            _ => NEVER,
        }
    }
}

impl SaleWriter<'_> {
    /// If a pass is due, takes it on until `most` things are forgotten. Tells how much work that was,
    /// counted in things forgotten.
    pub(crate) fn forget_some(&mut self, most: usize) -> usize {
        if self.sale.sweep_due_ms(self.now_ms) > self.now_ms {
            return 0;
        }
        let sweep = &mut self.sale.extras.get_or_insert_default().sweep;
        if sweep.progress.is_none() {
            sweep.oldest_ms = NEVER;
        }
        let mut progress = sweep.progress.or(Some(Progress::Log(0)));
        let mut looks_left = most * LOOKS_FOR_EACH;
        if let Some(Progress::Log(cursor)) = progress {
            progress = self.sweep_log(cursor, &mut looks_left);
        }
        if let Some(Progress::Accounts(start)) = progress {
            progress = self.sweep_accounts(start, &mut looks_left);
        }
        let sweep = &mut self.sale.extras.get_or_insert_default().sweep;
        (sweep.progress, sweep.ended_ms) = (progress, self.now_ms);
        most - looks_left / LOOKS_FOR_EACH
    }

    fn sweep_log(&mut self, cursor: u64, looks_left: &mut usize) -> Option<Progress> {
        let (now_ms, retain_ms) = (self.now_ms, self.sale.settings.retain_ms);
        let (mut old, mut oldest_kept_ms) = (SmallVec::<[Position; 2 * STEP]>::new(), NEVER);
        // A limit that never renews needs its buyers' totals for good.
        let mut next =
            (self.sale.settings.limit == 0 || self.sale.period().is_some()).then_some(Progress::Accounts(0));
        for Located { cursor, position, record } in self.sale.log.resume(cursor) {
            if *looks_left == 0 {
                next = Some(Progress::Log(cursor));
                break;
            }
            *looks_left -= 1;
            // What follows a young record is young too. One from the future, after a clock step, tells nothing.
            let created_ms = record.created_ms();
            if !record.is_removed() && (created_ms..created_ms + retain_ms).contains(&now_ms) {
                oldest_kept_ms = oldest_kept_ms.min(created_ms);
                break;
            }
            if record.is_removed() || record.state().is_some_and(State::is_pending) {
                continue;
            }
            if now_ms < record.stamp_ms() + retain_ms {
                oldest_kept_ms = oldest_kept_ms.min(record.stamp_ms());
            } else {
                old.push(position);
                *looks_left = looks_left.saturating_sub(LOOKS_FOR_EACH - 1);
            }
        }
        self.sale.note_change(oldest_kept_ms);
        old.into_iter().for_each(|position| self.forget(position));
        next
    }

    fn sweep_accounts(&mut self, start: usize, looks_left: &mut usize) -> Option<Progress> {
        let (mut old, mut oldest_kept_ms, mut next) = (Vec::new(), NEVER, None);
        for (number, account) in self.sale.buyers.accounts_from(start) {
            if *looks_left == 0 {
                next = Some(Progress::Accounts(number));
                break;
            }
            *looks_left -= 1;
            if !account.is_without_orders() {
                continue;
            }
            // A buyer who has used some of this period counts as changed just late enough to outlast it.
            let (retain_ms, used) = (self.sale.settings.retain_ms, self.sale.buyers.account_use(number));
            let period = self.sale.period().filter(|_| used.units != 0);
            let renews_ms = period.map_or(0, |period| period.renews_ms(used.start_ms));
            let changed_ms = account.orderless_ms().max(renews_ms.saturating_sub(retain_ms));
            if self.now_ms < changed_ms + retain_ms {
                oldest_kept_ms = oldest_kept_ms.min(changed_ms);
            } else {
                old.push(account.id.clone());
                *looks_left = looks_left.saturating_sub(LOOKS_FOR_EACH - 1);
            }
        }
        self.sale.note_change(oldest_kept_ms);
        old.iter().for_each(|id| self.commit(&SaleEffect::ForgetBuyer(id), Notice::Forget));
        next
    }
}
