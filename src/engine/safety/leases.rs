//! Leases that may still run although their locks are gone, through a crash or an eviction.
//!
//! The state file cannot hold every name. Each lease raises two entries of a table, chosen by the hash of
//! its name, so the lower of the two is a time by which every lease on that name has ended.

use std::collections::{BTreeMap, BTreeSet};

use super::state_file::{
    ALL_LOCKS_STOPPED_MS, HIGHEST_FENCE, LEASE_ENDS, LONGEST_TTL_MS, SOME_LOCKS_STOPPED_MS, StateFile,
};
use crate::codec::limits::MAX_DURATION_MS;

const EVICTIONS_CLEARED_PER_CRON: usize = 4096;

fn entries_of(hash: u64) -> [usize; 2] {
    [hash as u32, (hash >> 32) as u32].map(|half| half as usize % LEASE_ENDS.len)
}

#[derive(Default)]
pub struct Leases {
    /// The table as it was at start-up, while a lease that was lost may still run.
    forgotten: Vec<u64>,
    some_stopped_ms: u64,
    all_stopped_ms: u64,
    /// By the hash of each evicted lock's name, when its lease ends.
    evicted: BTreeMap<u64, u64>,
    evicted_by_end: BTreeSet<(u64, u64)>,
}

impl Leases {
    #[inline(always)]
    pub fn record(file: &mut StateFile, hash: u64, fence: u64, now_ms: u64, end_ms: u64) {
        let (mut numbers, ttl_ms) = (file.numbers(), end_ms.saturating_sub(now_ms));
        entries_of(hash).into_iter().for_each(|entry| numbers.raise(LEASE_ENDS.at(entry), end_ms));
        numbers.raise(HIGHEST_FENCE, fence);
        if ttl_ms > numbers.get(LONGEST_TTL_MS) {
            // With some room, so that leases which keep growing cause few syncs.
            file.set_and_sync(LONGEST_TTL_MS, ttl_ms + ttl_ms / 4);
        }
    }

    /// Goes on with the stops of the last run, and starts one if that run has lost leases.
    pub fn start(&mut self, file: &mut StateFile, now_ms: u64, has_lost_leases: bool) {
        let mut file = file.numbers();
        // No lease is that long, so such a number comes from damage.
        let believed = |end_ms: u64| if end_ms <= now_ms + 2 * MAX_DURATION_MS { end_ms } else { 0 };
        let table: Vec<_> = LEASE_ENDS.fields().map(|field| believed(file.get(field))).collect();
        LEASE_ENDS.fields().zip(&table).for_each(|(field, &end_ms)| file.set(field, end_ms));
        let last_end_ms = table.iter().copied().max().unwrap_or(0);
        self.some_stopped_ms =
            if has_lost_leases { last_end_ms } else { believed(file.get(SOME_LOCKS_STOPPED_MS)) };
        self.all_stopped_ms = believed(file.get(ALL_LOCKS_STOPPED_MS));
        file.set(SOME_LOCKS_STOPPED_MS, self.some_stopped_ms);
        file.set(ALL_LOCKS_STOPPED_MS, self.all_stopped_ms);
        file.set(LONGEST_TTL_MS, last_end_ms.saturating_sub(now_ms));
        self.forgotten = if now_ms < self.some_stopped_ms { table } else { Vec::new() };
        self.clear_ended(now_ms);
    }

    /// For leases on names that are unknown. They end by `end_ms`, or else within the longest `ttl` granted.
    pub fn stop_all(&mut self, file: &mut StateFile, now_ms: u64, end_ms: Option<u64>) {
        let end_ms = end_ms.unwrap_or(now_ms + file.get(LONGEST_TTL_MS).min(MAX_DURATION_MS));
        file.numbers().raise(ALL_LOCKS_STOPPED_MS, end_ms);
        self.all_stopped_ms = file.get(ALL_LOCKS_STOPPED_MS);
    }

    /// Makes the state file agree with these stops.
    pub fn save(&self, file: &mut StateFile) {
        file.set_and_sync(SOME_LOCKS_STOPPED_MS, self.some_stopped_ms);
        file.set_and_sync(ALL_LOCKS_STOPPED_MS, self.all_stopped_ms);
    }

    pub fn end_stops(&mut self) {
        (self.forgotten, self.some_stopped_ms, self.all_stopped_ms) = (Vec::new(), 0, 0);
    }

    /// When the last lease that was lost ends, or 0 once it has.
    #[inline(always)]
    pub fn stopped_until_ms(&self) -> u64 {
        self.some_stopped_ms.max(self.all_stopped_ms)
    }

    /// When any lease on this name that was lost has ended.
    pub fn forgotten_end_ms(&self, hash: u64) -> u64 {
        let [first, second] = entries_of(hash).map(|entry| self.forgotten.get(entry).copied().unwrap_or(0));
        first.min(second).min(self.some_stopped_ms).max(self.all_stopped_ms)
    }

    /// A time by which every lease on this name has ended.
    pub fn recorded_end_ms(file: &mut StateFile, hash: u64) -> u64 {
        let [first, second] = entries_of(hash).map(|entry| file.get(LEASE_ENDS.at(entry)));
        first.min(second)
    }

    pub fn note_eviction(&mut self, hash: u64, end_ms: u64) {
        if let Some(earlier_ms) = self.evicted.insert(hash, end_ms) {
            self.evicted_by_end.remove(&(earlier_ms, hash));
        }
        self.evicted_by_end.insert((end_ms, hash));
    }

    #[inline(always)]
    pub fn has_evictions(&self) -> bool {
        !self.evicted.is_empty()
    }

    pub fn evicted_end_ms(&self, hash: u64) -> u64 {
        self.evicted.get(&hash).copied().unwrap_or(0)
    }

    pub fn clear_ended(&mut self, now_ms: u64) {
        if self.stopped_until_ms() < now_ms {
            self.end_stops();
        }
        for _ in 0..EVICTIONS_CLEARED_PER_CRON {
            let Some(&(_, hash)) = self.evicted_by_end.first().filter(|(end_ms, _)| *end_ms < now_ms) else {
                break;
            };
            self.evicted_by_end.pop_first();
            self.evicted.remove(&hash);
        }
    }
}
