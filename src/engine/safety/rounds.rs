//! Rounds: the writes of one turn of the event loop, which become safe together. They count from 1.

use std::collections::VecDeque;

struct Closed {
    number: u64,
    /// How far replicas must have read.
    offset: u64,
    closed_us: u64,
}

#[derive(Default)]
pub struct Rounds {
    /// Whether the next round has a write.
    pub is_open: bool,
    last_closed: u64,
    unsafe_rounds: VecDeque<Closed>,
    /// Every round up to this one is safe.
    pub safe: u64,
    /// Every round up to this one is safe, or has waited too long.
    pub ended: u64,
    /// The last round before a demotion. It and those before it count as failed, whatever `safe` becomes.
    pub abandoned: u64,
}

impl Rounds {
    /// The round that a write joins now.
    #[inline]
    pub fn current(&self) -> u64 {
        self.last_closed + 1
    }

    /// Whether a closed round may still become safe in time.
    pub fn is_waiting(&self) -> bool {
        self.ended < self.last_closed
    }

    pub fn are_all_safe(&self) -> bool {
        self.unsafe_rounds.is_empty()
    }

    /// The replication stream is at `offset`, and has every write so far.
    pub fn close(&mut self, offset: u64, closed_us: u64) {
        (self.is_open, self.last_closed) = (false, self.current());
        self.unsafe_rounds.push_back(Closed { number: self.last_closed, offset, closed_us });
    }

    /// The replicas that count have read up to `offset`.
    pub fn acknowledge(&mut self, offset: u64) {
        while let Some(round) = self.unsafe_rounds.front().filter(|round| round.offset <= offset) {
            (self.safe, self.ended) = (round.number, self.ended.max(round.number));
            self.unsafe_rounds.pop_front();
        }
    }

    /// Gives up on the rounds that closed by `closed_us`. Only their events still wait, so one stands for all.
    pub fn time_out(&mut self, closed_us: u64) {
        let count = self.unsafe_rounds.partition_point(|round| round.closed_us <= closed_us);
        if let Some(last) = count.checked_sub(1) {
            self.ended = self.ended.max(self.unsafe_rounds[last].number);
            self.unsafe_rounds.drain(..last);
        }
    }

    /// After a demotion, no offset can make these rounds safe.
    pub fn abandon(&mut self) {
        self.abandoned = self.current();
        (self.is_open, self.last_closed) = (false, self.abandoned);
        // Events that are left in sales once this server is a primary again came from its own primary.
        (self.safe, self.ended) = (self.abandoned, self.abandoned);
        self.unsafe_rounds.clear();
    }
}
