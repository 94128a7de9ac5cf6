//! When to look for what `RETAIN` lets a sale forget, and how far the search has come.
//!
//! A pass walks the log from its oldest record, and then the accounts, a batch at a time. Its progress
//! is no part of the sale's state: only the primary sweeps, and it replicates what it forgot.

use crate::codec::limits::NEVER;

#[derive(Clone)]
pub struct Sweep {
    /// No later than the last change of anything that the next pass may forget.
    pub oldest_ms: u64,
    /// When the last pass ended.
    pub ended_ms: u64,
    /// `None` between passes.
    pub progress: Option<Progress>,
}

#[derive(Clone, Copy)]
pub enum Progress {
    Log(u64),
    Accounts(usize),
}

impl Default for Sweep {
    fn default() -> Self {
        Self { oldest_ms: NEVER, ended_ms: 0, progress: None }
    }
}

impl Sweep {
    /// Something that may be forgotten changed at this time.
    pub fn note(&mut self, changed_ms: u64) {
        self.oldest_ms = self.oldest_ms.min(changed_ms);
    }

    pub fn due_ms(&self, retain_ms: u64, now_ms: u64) -> u64 {
        let due_ms = self.oldest_ms.saturating_add(retain_ms);
        if self.progress.is_some() {
            0
        } else if now_ms < self.ended_ms {
            // The clock has stepped back, so a rest that began at `ended_ms` could last for years.
            due_ms
        } else {
            // Passes are spaced out, because each walks again over whatever it had to keep.
            due_ms.max(self.ended_ms + (retain_ms / 8).clamp(50, 60_000))
        }
    }
}
