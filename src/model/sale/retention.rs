//! Finding what `RETAIN` lets a sale forget.
//!
//! A pass walks the log from its oldest record, and then the accounts, a batch at a time. Its progress
//! is no part of the sale's state: only the primary sweeps, and it replicates what it forgot.

use super::{Sale, SaleEffect};
use crate::model::limits::NEVER;
use crate::model::payload::Effect;

const SWEEP_BATCH: usize = 512;

#[derive(Clone)]
pub(super) struct Sweep {
    /// No later than the last change of anything that the next pass may forget.
    oldest_ms: u64,
    /// Passes are spaced out, because each walks again over whatever it had to keep.
    rest_until_ms: u64,
    place: Option<Place>,
}

#[derive(Clone, Copy)]
enum Place {
    Log(u64),
    Accounts(usize),
}

impl Default for Sweep {
    fn default() -> Self {
        Self { oldest_ms: NEVER, rest_until_ms: 0, place: None }
    }
}

impl Sweep {
    /// Something that may be forgotten changed at this time.
    pub fn note(&mut self, changed_ms: u64) {
        self.oldest_ms = self.oldest_ms.min(changed_ms);
    }

    /// Starts afresh, under new settings.
    pub fn reconsider(&mut self) {
        *self = Self { oldest_ms: 0, ..Self::default() };
    }

    pub fn due_ms(&self, retain_ms: u64) -> u64 {
        match self.place {
            _ if retain_ms == 0 => NEVER,
            Some(_) => 0,
            None => self.oldest_ms.saturating_add(retain_ms).max(self.rest_until_ms),
        }
    }
}

impl Sale {
    /// The next batch of things to forget, encoded because their ids belong to the sale.
    pub fn sweep(&mut self, now_ms: u64) -> Vec<u8> {
        let (mut effects, retain_ms) = (Vec::new(), self.settings.retain_ms);
        if self.sweep.due_ms(retain_ms) > now_ms {
            return effects;
        }
        if self.sweep.place.is_none() {
            self.sweep.oldest_ms = NEVER;
        }
        self.sweep.place = match self.sweep.place.unwrap_or(Place::Log(0)) {
            Place::Log(cursor) => self.sweep_log(cursor, now_ms, &mut effects),
            Place::Accounts(start) => self.sweep_accounts(start, now_ms, &mut effects),
        };
        self.sweep.rest_until_ms = now_ms + (retain_ms / 8).clamp(50, 60_000);
        effects
    }

    fn sweep_log(&mut self, cursor: u64, now_ms: u64, effects: &mut Vec<u8>) -> Option<Place> {
        let retain_ms = self.settings.retain_ms;
        for (seen, (at, record)) in self.log.records_from(cursor).enumerate() {
            if seen == SWEEP_BATCH {
                return Some(Place::Log(at));
            }
            // What follows a young record is young too. One from the future, after a clock step, tells nothing.
            let created_ms = record.created_ms();
            if (created_ms..created_ms + retain_ms).contains(&now_ms) {
                self.sweep.note(created_ms);
                break;
            }
            if record.is_removed() || record.deadline_ms().is_some() {
                continue;
            }
            match record.state() {
                _ if now_ms < record.stamp_ms() + retain_ms => self.sweep.note(record.stamp_ms()),
                Some(_) => SaleEffect::ForgetOrder(record.id()).write(effects),
                None => SaleEffect::ForgetRestock(record.id()).write(effects),
            }
        }
        // A limit needs its buyers' totals for good.
        (self.settings.limit == 0).then_some(Place::Accounts(0))
    }

    fn sweep_accounts(&mut self, start: usize, now_ms: u64, effects: &mut Vec<u8>) -> Option<Place> {
        for (seen, (number, account)) in self.buyers.accounts_from(start).enumerate() {
            if seen == SWEEP_BATCH {
                return Some(Place::Accounts(number));
            }
            if !account.is_without_orders() {
                continue;
            }
            if now_ms < account.unlisted_ms + self.settings.retain_ms {
                self.sweep.note(account.unlisted_ms);
            } else {
                SaleEffect::ForgetBuyer(&account.id).write(effects);
            }
        }
        None
    }
}
