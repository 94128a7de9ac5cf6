//! A limit that renews: the periods, and how much of the limit a buyer has used in their latest one.

use crate::codec::limits::MAX_UNITS;

/// What `PERIOD` sets. Periods run both ways from `from_ms`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    /// Not 0.
    pub length_ms: u64,
    pub from_ms: u64,
}

impl Period {
    /// The start of the period that contains `time_ms`. A period is known by its start.
    pub fn start_of(self, time_ms: u64) -> u64 {
        time_ms.saturating_sub(self.elapsed_ms(time_ms))
    }

    /// The start of the first period after `time_ms`.
    pub fn renews_ms(self, time_ms: u64) -> u64 {
        time_ms + self.length_ms - self.elapsed_ms(time_ms)
    }

    fn elapsed_ms(self, time_ms: u64) -> u64 {
        (time_ms + self.length_ms - self.from_ms % self.length_ms) % self.length_ms
    }
}

/// A buyer's held, sold and queued units from the latest period in which they bought.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PeriodUse {
    pub start_ms: u64,
    pub units: u64,
}

impl PeriodUse {
    /// Counts that an order of the period `start_ms` goes from `before` units to `after`.
    pub(super) fn updated(self, start_ms: u64, before: u64, after: u64) -> Self {
        if start_ms < self.start_ms {
            return self;
        }
        let counted = if start_ms == self.start_ms { self.units } else { 0 };
        // A damaged snapshot can claim any count.
        Self { start_ms, units: (counted + after).saturating_sub(before).min(MAX_UNITS) }
    }
}
