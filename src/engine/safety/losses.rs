//! Whether sales have lost writes: all of them through a restart, or single ones through eviction.

use super::state_file::{EVICTED_NAMES, EVICTED_SALES, Field, LOSSES, StateFile};

/// A restart has lost writes. Catching up with a primary repairs that.
pub const BY_RESTART: u64 = 1;
/// This server, as a replica, refused a write. Only a full copy repairs that.
pub const BY_REFUSAL: u64 = 2;
/// A replica was in step at the time, and so has what was lost.
pub const REPLICA_HAS_THEM: u64 = 4;

/// The state file has the same, so that it lasts through further restarts.
#[derive(Default)]
pub struct Losses {
    flags: u64,
    pub evicted_sales: u64,
}

/// The four bits that stand for a name in the filter.
fn bits_of(hash: u64) -> [(Field, u64); 4] {
    let step = (hash >> 32) | 1;
    [0, 1, 2, 3].map(|nth| {
        let bit = hash.wrapping_add(nth * step);
        (EVICTED_NAMES.at((bit / 64) as usize), 1 << (bit % 64))
    })
}

impl Losses {
    pub fn read(file: &mut StateFile) -> Self {
        let flags = file.get(LOSSES) & (BY_RESTART | BY_REFUSAL | REPLICA_HAS_THEM);
        Self { flags, evicted_sales: file.get(EVICTED_SALES) }
    }

    #[inline(always)]
    pub fn has(&self, flags: u64) -> bool {
        self.flags & flags != 0
    }

    #[inline(always)]
    pub fn are_sales_lost(&self) -> bool {
        self.has(BY_RESTART | BY_REFUSAL)
    }

    pub fn set(&mut self, file: &mut StateFile, flags: u64, is_on: bool) {
        self.flags = if is_on { self.flags | flags } else { self.flags & !flags };
        self.save(file);
    }

    pub fn note_eviction(&mut self, file: &mut StateFile, hash: u64) {
        let mut file = file.numbers();
        if self.evicted_sales == 0 {
            EVICTED_NAMES.fields().for_each(|field| file.set(field, 0));
        }
        bits_of(hash).into_iter().for_each(|(field, bit)| file.set(field, file.get(field) | bit));
        self.evicted_sales = self.evicted_sales.saturating_add(1);
        file.set(EVICTED_SALES, self.evicted_sales);
    }

    /// True for every evicted name, and rarely for another.
    pub fn was_evicted(&self, file: &mut StateFile, hash: u64) -> bool {
        let file = file.numbers();
        self.evicted_sales != 0 && bits_of(hash).into_iter().all(|(field, bit)| file.get(field) & bit != 0)
    }

    pub fn save(&self, file: &mut StateFile) {
        file.set_and_sync(LOSSES, self.flags);
        file.set_and_sync(EVICTED_SALES, self.evicted_sales);
    }
}
